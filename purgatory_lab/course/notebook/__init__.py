"""The course as a notebook sees it: the magics, the learner's parts, and whose code runs."""

from purgatory_lab.course.notebook.failures import open_failure
from purgatory_lab.course.notebook.following import follow
from purgatory_lab.course.notebook.listing import as_built
from purgatory_lab.course.notebook.mine import my_answer, my_parts
from purgatory_lab.course.notebook.symptoms import show_symptom

__all__ = ["as_built", "follow", "my_answer", "my_parts", "open_failure", "show_symptom"]
