"""The broker and the simulation ask nothing of a purgatory but what contract.py lists."""

import math

from purgatory_lab.broker import Parts
from purgatory_lab.sim import simulate
from tests.course.test_parts import TROUBLED


class OneList:
    """It has no watcher lists, no timer and no reaper, and unlinks an operation as it completes."""

    def __init__(self, name, *, clock, timer, purge_interval):
        self.name, self.expired = name, 0
        self._clock, self._waiting = clock, {}

    def try_complete_else_watch(self, operation, keys):
        if operation.try_complete():
            return True
        self._waiting[operation] = math.ceil(self._clock.now_ms + operation.timeout_ms), set(keys)
        operation.timed_by = self
        return False

    def cancel(self, operation):
        self._waiting.pop(operation, None)

    def check_and_complete(self, key):
        watching = [operation for operation, (_, keys) in self._waiting.items() if key in keys]
        return sum(
            not operation.is_completed and operation.try_complete() for operation in watching
        )

    def advance_clock(self):
        while self._waiting and self.next_wake_ms() <= self._clock.now_ms:
            self.expired += 1
            min(self._waiting, key=lambda operation: self._waiting[operation][0]).run()

    def next_wake_ms(self):
        return min((deadline_ms for deadline_ms, _ in self._waiting.values()), default=None)

    @property
    def watched(self):
        return sum(len(keys) for _, keys in self._waiting.values())

    @property
    def num_delayed(self):
        return len(self._waiting)


def test_a_purgatory_with_other_insides_gives_the_same_run():
    ours, other = (simulate(TROUBLED, parts).report() for parts in (None, Parts(purgatory=OneList)))
    for report in (ours, other):
        for gauges in report["purgatories"].values():
            del gauges["PurgatorySize"]  # only ours has dead entries
    assert other == ours
    assert all(ours["purgatories"][name]["expired"] for name in ("Fetch", "Produce", "Rebalance"))
