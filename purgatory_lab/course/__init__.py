"""What a lesson imports. `%load_ext purgatory_lab.course` adds the notebook magics."""

from typing import Any

from purgatory_lab.course.failures import open_failure
from purgatory_lab.course.following import follow
from purgatory_lab.course.listing import as_built
from purgatory_lab.course.mine import my_answer, my_parts
from purgatory_lab.course.symptoms import show_symptom

__all__ = ["as_built", "follow", "my_answer", "my_parts", "open_failure", "show_symptom"]


def load_ipython_extension(shell: Any) -> None:
    from purgatory_lab.course.magics import register

    register(shell)
