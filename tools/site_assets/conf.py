"""Sphinx's settings, for the pages and for the slides."""

project = "Purgatory Lab"
extensions = ["myst_nb", "sphinx_revealjs"]
exclude_patterns = [".doctrees"]
myst_heading_anchors = 3

nb_execution_mode = "off"
nb_code_prompt_show = "Make your prediction, then show the result"
nb_code_prompt_hide = "Hide the result"

html_theme = "furo"
html_title = project
html_show_copyright = False
html_copy_source = False
html_static_path = ["static"]
html_css_files = ["pages.css"]
html_js_files = [("sliders.js", {"defer": "defer"})]

revealjs_style_theme = "white"
revealjs_static_path = ["static"]
revealjs_css_files = ["slides.css"]
revealjs_script_conf = {"width": 1280, "height": 720, "hash": True, "transition": "none"}
