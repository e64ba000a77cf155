"""What every Python in the browser does first, be it a notebook's kernel or the checker's."""

import importlib.util
import sys
from typing import Any

import course

from purgatory_lab.browser import no_compiler, threads


class _NumpyWhenWanted:
    """It is a sixth of the whole download, and the first chapters can do without it."""

    def find_spec(self, name: str, *_: Any) -> Any:
        if name != "numpy":
            return None
        sys.meta_path.remove(self)
        try:
            threads.wait_for(course.unpack("numpy.zip"))
        except Exception:
            sys.meta_path.append(self)
            raise
        importlib.invalidate_caches()
        return importlib.util.find_spec(name)


def prepare() -> None:
    threads.install()
    no_compiler.install()
    sys.meta_path.append(_NumpyWhenWanted())
