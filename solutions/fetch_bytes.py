from purgatory_lab.broker import Position
from purgatory_lab.course import part_of


class FetchBytes(part_of.DelayedFetch):
    def bytes_available(self, start: Position, end: Position, max_bytes: int) -> int:
        """How many bytes one partition counts for, up to its limit `max_bytes`.

        `try_complete` calls it. The fetch reads from `start`, and may read as far as `end`. A
        position has an `offset`, a `segment`, and a `byte` counted from that segment's start.

        Either `end` is later in the same segment, or the two have the same offset. In that case
        they may still name different segments.
        """
        if start.offset == end.offset:
            return 0  # around a roll, one offset is both the end of a segment and the next's start
        return min(end.byte - start.byte, max_bytes)
