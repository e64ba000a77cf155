"""What a consumer group waits for. Each operation uses its group's lock as its own. Not every
caller of a callback holds it, so a callback that looks at the group has to take it."""

from typing import Protocol

from purgatory_lab.broker.group import Group, Member, State
from purgatory_lab.purgatory import DelayedOperation


class Coordinator(Protocol):
    def complete_join(self, group: Group) -> None: ...

    def wait_for_more(self, group: Group, delay_ms: int, budget_ms: int) -> None: ...

    def evict(self, group: Group, member: Member, reason: str) -> None: ...


class GroupOperation(DelayedOperation):
    def __init__(self, timeout_ms: int, coordinator: Coordinator, group: Group) -> None:
        super().__init__(timeout_ms, lock=group.lock)
        self.coordinator = coordinator
        self.group = group

    def on_complete(self) -> None:
        """Unless a subclass says otherwise, there is no request to answer."""


class DelayedJoin(GroupOperation):
    """A rebalance, waiting for every member to join again."""

    def try_complete(self) -> bool:
        return all(m.has_joined for m in self.group.members.values()) and self.force_complete()

    def on_complete(self) -> None:
        self.coordinator.complete_join(self.group)


class InitialDelayedJoin(GroupOperation):
    """A new group's first rebalance. Nobody knows who is still to come, so it only times out."""

    def __init__(
        self, delay_ms: int, coordinator: Coordinator, group: Group, budget_ms: int
    ) -> None:
        super().__init__(delay_ms, coordinator, group)
        self.delay_ms = delay_ms
        self.budget_ms = budget_ms  # how much longer the group may wait after this
        self.arrivals = group.arrivals

    def try_complete(self) -> bool:
        return False

    def on_complete(self) -> None:
        with self.group.lock:
            if self.group.arrivals > self.arrivals and self.budget_ms > 0:
                delay_ms = min(self.delay_ms, self.budget_ms)
                self.coordinator.wait_for_more(self.group, delay_ms, self.budget_ms - delay_ms)
            else:
                self.coordinator.complete_join(self.group)


class DelayedSync(GroupOperation):
    """A new generation, waiting for every member to ask for its assignment."""

    def __init__(self, coordinator: Coordinator, group: Group) -> None:
        super().__init__(group.rebalance_timeout_ms, coordinator, group)
        self.generation = group.generation

    def try_complete(self) -> bool:
        return not self._absentees() and self.force_complete()

    def on_expiration(self) -> None:
        with self.group.lock:
            for member in self._absentees():
                self.coordinator.evict(self.group, member, "never synced")

    def _absentees(self) -> list[Member]:
        group = self.group
        if group.generation != self.generation or group.state in (State.EMPTY, State.JOINING):
            return []
        return [member for member in group.members.values() if member.id in group.unsynced]


class DelayedHeartbeat(GroupOperation):
    """Holds no request. Each heartbeat completes one and parks the next, so it expires only
    when its member has gone silent."""

    def __init__(self, coordinator: Coordinator, group: Group, member: Member) -> None:
        super().__init__(member.request.session_timeout_ms, coordinator, group)
        self.member = member
        self.heartbeats = member.heartbeats

    def try_complete(self) -> bool:
        """Complete if the member has been heard from since, or has left."""
        heard = self.member.heartbeats > self.heartbeats
        gone = self.member.id not in self.group.members
        return (heard or gone) and self.force_complete()

    def on_expiration(self) -> None:
        """Evict the member, if it really has been silent."""
        with self.group.lock:
            # A heartbeat may have come between the deadline and our getting the lock.
            silent = self.member.heartbeats == self.heartbeats
            if silent and not self.member.awaits_reply:
                self.coordinator.evict(self.group, self.member, "session expired")
