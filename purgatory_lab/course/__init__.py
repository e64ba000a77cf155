"""What a lesson imports. `%load_ext purgatory_lab.course` adds `%%exercise` and `%hint`."""

from typing import Any

from purgatory_lab.course.mine import my_answer, my_parts
from purgatory_lab.course.symptoms import show_symptom

__all__ = ["my_answer", "my_parts", "show_symptom"]


def load_ipython_extension(shell: Any) -> None:
    from purgatory_lab.course.magics import register

    register(shell)
