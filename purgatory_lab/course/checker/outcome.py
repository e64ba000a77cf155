"""What is known once a check's worker has ended, and the limits at which it is ended."""

from typing import Any, NamedTuple

MAX_MEMORY_BYTES = 1024**3
MAX_CHECK_S = 180


class Outcome(NamedTuple):
    state: dict[str, Any]  # all that it reported: see worker.py
    stacks: str  # where it was, as faulthandler writes that
    stopped_for: str  # "silence", "memory" or "time", if it had to be stopped
    was_killed: bool = False  # by a signal
