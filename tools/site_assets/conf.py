"""Sphinx's settings, for the pages and for the slides."""

project = "Purgatory Lab"
extensions = ["myst_nb", "sphinx_revealjs"]
exclude_patterns = [".doctrees"]
myst_heading_anchors = 3

nb_execution_mode = "off"

html_theme = "furo"
html_title = project
html_show_copyright = False
html_copy_source = False
html_static_path = ["static"]
html_css_files = ["player.css", "pages.css"]
html_js_files = ["player.js", ("stored.js", {"data-runs": "runs/"})]

revealjs_style_theme = "white"
revealjs_static_path = ["static"]
revealjs_css_files = ["player.css", "slides.css"]
revealjs_js_files = ["player.js", "stored.js", "slides.js"]
revealjs_script_plugins = [{"name": "RevealNotes", "src": "revealjs/plugin/notes/notes.js"}]
revealjs_script_conf = {"width": 1280, "height": 720, "hash": True, "transition": "none"}
