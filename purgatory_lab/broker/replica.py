"""One broker's copy of a partition, as it is on disk. It outlasts crashes and leaders."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from purgatory_lab.broker.log import Batch

AskLeader = Callable[[int], tuple[int, int]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Record(Batch):
    id: int
    epoch: int  # of the leader that first appended it


class Replica:
    def __init__(self) -> None:
        self.records: list[Record] = []
        self.high_watermark = 0  # the latest that this broker has heard of

    @property
    def epochs(self) -> list[int]:
        """The epoch of the record at each offset. They never go down."""
        return [record.epoch for record in self.records]

    def end_of(self, epoch: int) -> tuple[int, int]:
        """The latest epoch, up to that one, of which this log has records, and the offset at
        which those records end. It is (-1, 0) if there is none."""
        end = bisect_right(self.epochs, epoch)
        return self.records[end - 1].epoch if end else -1, end

    def cut_at(self, ask_leader: AskLeader) -> int:
        """How many records to keep: those that the leader's log has too."""
        epoch, end = self.end_of(max(self.epochs, default=-1))
        while end > 0:
            leaders_epoch, leaders_end = ask_leader(epoch)
            if leaders_epoch == epoch:
                return min(end, leaders_end)
            epoch, end = self.end_of(leaders_epoch)  # the leader has nothing of the later ones
        return 0

    def follow(self, ask_leader: AskLeader) -> list[Record]:
        """Cut the log, before fetching from a new leader. Returns the records that are dropped."""
        end = self.cut_at(ask_leader)
        if not isinstance(end, int) or not 0 <= end <= len(self.records):
            raise ValueError(f"cut_at gave {end!r}, and the log ends at {len(self.records)}")
        self.records, dropped = self.records[:end], self.records[end:]
        self.high_watermark = min(self.high_watermark, end)
        return dropped
