"""What each exercise must do. The check for exercise NAME is the function `check_NAME`."""

import importlib
import pkgutil
from collections.abc import Callable

from purgatory_lab.course.checker.judge import Judge


def check_for(name: str) -> Callable[[Judge], None]:
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        check: Callable[[Judge], None] | None = getattr(module, f"check_{name}", None)
        if check:
            return check
    raise LookupError(f"there is no check for {name}")
