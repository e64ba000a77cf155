"""The two ways out that no lesson teaches: an operation is withdrawn, or a purgatory is dropped."""

import warnings
import weakref
from typing import Any

from purgatory_lab.purgatory.guards import CANCEL, TIMEOUT


def withdraw(operation: Any, timer: Any) -> bool:
    """The operation has lost one key. Stop its timeout, unless that or an event has won."""
    if operation.is_completed:
        return False
    with operation.lock:  # so that no try is under way
        operation.keys_left = getattr(operation, "keys_left", 1) - 1
        with timer.wakeup:
            if operation.is_completed or getattr(operation, "claimed_by", None) is TIMEOUT:
                return False
            operation.claimed_by = CANCEL
    operation.cancel()
    return True


def start_reaper(purgatory: Any) -> None:
    """Its thread holds the purgatory weakly, or a purgatory could never be dropped."""
    advance_clock = weakref.WeakMethod(purgatory.advance_clock)
    purgatory.reaper.advance_clock = lambda: (method := advance_clock()) and method()
    purgatory.reaper.start(f"ExpirationReaper-{purgatory.name}")


def wind_down(purgatory: Any) -> None:
    """Nobody holds the purgatory any more. If it is still open, warn, and let its reaper run
    until the last timeout has fired."""
    reaper = getattr(purgatory, "reaper", None)
    if reaper is None or reaper.thread is None or reaper.stopping:
        return

    def advance_until_empty() -> None:
        purgatory.advance_clock()
        if not purgatory.num_delayed:
            reaper.stop()

    reaper.advance_clock = advance_until_empty
    warnings.warn(f"the {purgatory.name} purgatory was never closed", ResourceWarning, stacklevel=3)
