"""What a lesson imports. `%load_ext purgatory_lab.course` adds the notebook magics."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from purgatory_lab.course.notebook import (
        as_built,
        follow,
        my_answer,
        my_parts,
        open_failure,
        show_symptom,
    )

__all__ = ["as_built", "follow", "my_answer", "my_parts", "open_failure", "show_symptom"]


def __getattr__(name: str) -> Any:
    """On demand, because every check imports this package, and needs none of them."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.notebook"), name)


def load_ipython_extension(shell: Any) -> None:
    from purgatory_lab.course.notebook.magics import register

    register(shell)
