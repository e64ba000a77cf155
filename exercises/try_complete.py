from collections.abc import Callable

from purgatory_lab.course import part_of


class AckWait(part_of.DelayedOperation):
    """A write that waits until every follower has copied it. Mixed into a DelayedOperation."""

    def __init__(
        self, required_offset: int, offsets: dict[str, int], respond: Callable[[list[str]], None]
    ) -> None:
        super().__init__(timeout_ms=30_000)
        self.required_offset = required_offset  # a follower at or past this has the write
        self.offsets = offsets  # each follower's progress: the broker's own, kept up to date
        self.respond = respond

    def try_complete(self) -> bool:
        """Unless some follower lacks the write, complete the operation.

        It is called any number of times, by one thread at a time, whether or not anything has
        changed. Return True only if this very call completed the operation.
        """
        raise NotImplementedError  # about 3 lines

    def on_complete(self) -> None:
        """Call `self.respond` with a list of the followers that lack the write.

        It is called once, by event or by timeout. An empty list means success.
        """
        raise NotImplementedError  # about 2 lines
