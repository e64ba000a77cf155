from collections import Counter
from collections.abc import Hashable
from typing import Any

from purgatory_lab.course import part_of


class Housekeeping(part_of.DelayedOperationPurgatory):
    """Mixed into the purgatory of chapter 6, whose `estimate` and `num_delayed` still work.

    Finished operations must not pile up on any list, and the reaper must not sweep while no more
    than `self.purge_interval` of them have finished. `self.watchers.sizes()` has every key.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.finished: Counter[Hashable] = Counter()
        super().__init__(*args, **kwargs)

    def check_and_complete(self, key: Hashable) -> int:
        completed = super().check_and_complete(key)
        self.finished[key] += completed
        return completed

    def purge_if_due(self) -> None:
        """The reaper calls it after each advance of the clock, holding no lock."""
        for key, count in list(self.finished.items()):
            if count > self.purge_interval:
                self.watchers.drop_completed(key)
                del self.finished[key]
