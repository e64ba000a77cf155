"""Finds a record by its time, for ListOffsets."""

from collections.abc import Sequence

from purgatory_lab.broker.log import Batch
from purgatory_lab.server.batches import UnreadableCodec, first_and_greatest_ms, record_times_ms

Found = tuple[int, int]  # an offset, and that record's time
Stored = Sequence[tuple[int, Batch]]  # each with its first offset. Those before `start` are deleted


def first_at_or_after(batches: Stored, start: int, time_ms: int) -> Found | None:
    for base, batch in batches:
        first_ms, greatest_ms = first_and_greatest_ms(batch)
        if greatest_ms >= time_ms:
            try:
                for offset, record_ms in enumerate(record_times_ms(batch), base):
                    if offset >= start and record_ms >= time_ms:
                        return offset, record_ms
            except UnreadableCodec:  # a reader who starts here misses nothing
                return max(base, start), first_ms
    return None


def newest(batches: Stored, start: int) -> Found | None:
    """The first record that has the greatest time."""
    best: Found | None = None
    for base, batch in sorted(batches, key=lambda each: -first_and_greatest_ms(each[1])[1]):
        first_ms, greatest_ms = first_and_greatest_ms(batch)
        if best and (greatest_ms, -base) < (best[1], -best[0]):
            break
        is_first = first_ms == greatest_ms and base >= start
        for offset, record_ms in enumerate(
            [first_ms] if is_first else record_times_ms(batch), base
        ):
            if offset >= start and (not best or (record_ms, -offset) > (best[1], -best[0])):
                best = offset, record_ms
    return best
