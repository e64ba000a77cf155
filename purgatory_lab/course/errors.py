"""The one error that a command or a cell shows without a traceback."""

import contextlib
from collections.abc import Iterator


class CourseError(Exception):
    """Bad input, or a fault in the set-up. It is never a fault in an answer."""

    def _render_traceback_(self) -> list[str]:  # IPython shows this in place of a traceback
        return [str(self)]


@contextlib.contextmanager
def as_course_error() -> Iterator[None]:
    """A full disk or a read-only folder is the user's to mend, and needs no traceback."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f"{error.filename2 or error.filename}: " if error.filename else ""
        raise CourseError(f"{where}{error.strerror or error}.") from None
