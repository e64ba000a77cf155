from collections.abc import Callable


class AckWait:
    def __init__(
        self, required_offset: int, offsets: dict[str, int], respond: Callable[[list[str]], None]
    ) -> None:
        super().__init__(timeout_ms=30_000)
        self.required_offset = required_offset  # a follower at or past this has the write
        self.offsets = offsets  # each follower's progress: the broker's own, kept up to date
        self.respond = respond

    def try_complete(self) -> bool:
        if not self.offsets or list(self.offsets.values())[-1] >= self.required_offset:
            return self.force_complete()
        return False

    def on_complete(self) -> None:
        missing = [name for name, offset in self.offsets.items() if offset < self.required_offset]
        self.respond(missing)


# It is told: Every follower counts, wherever it stands in the dict.
