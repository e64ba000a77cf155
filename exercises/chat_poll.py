from collections.abc import Callable

from purgatory_lab import DelayedOperation
from purgatory_lab.purgatory import DelayedOperationPurgatory

Respond = Callable[[list[str]], None]


class Poll(DelayedOperation):
    def __init__(self, messages: list[str], after: int, timeout_ms: int, respond: Respond) -> None:
        super().__init__(timeout_ms)
        self.messages, self.after, self.respond = messages, after, respond

    def try_complete(self) -> bool:
        """Complete if there is news. The client has seen the first `self.after` messages."""
        raise NotImplementedError  # 1 line

    def on_complete(self) -> None:
        """Respond with a new list of the messages after the first `self.after`, perhaps none."""
        raise NotImplementedError  # 1 line


class Chat:
    """Any thread calls these. `self.rooms.setdefault(room, [])` is a room's list of messages,
    and appending to it needs no lock."""

    def __init__(self, purgatory: DelayedOperationPurgatory) -> None:
        self.purgatory = purgatory
        self.rooms: dict[str, list[str]] = {}

    def poll(self, room: str, after: int, timeout_ms: int, respond: Respond) -> None:
        """See that a Poll is answered, now or later. Return without waiting."""
        raise NotImplementedError  # about 2 lines

    def post(self, room: str, message: str) -> None:
        """Add the message, and release those who wait in that room."""
        raise NotImplementedError  # about 2 lines
