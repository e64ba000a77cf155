from purgatory_lab.course import part_of


class Heartbeat(part_of.DelayedHeartbeat):
    """`self.member.heartbeats` counts the member's heartbeats.

    `self.heartbeats` is what that was when this operation was parked. The member has left if
    `self.member.id` is not in `self.group.members`. `self.group.lock`, which is re-entrant,
    guards all of those.
    """

    def try_complete(self) -> bool:
        """Complete if the member has been heard from since, or has left.

        The purgatory calls it with the group's lock held.
        """
        if self.member.heartbeats > self.heartbeats or self.member.id not in self.group.members:
            return self.force_complete()
        return False

    def on_expiration(self) -> None:
        """Evict the member, if it really has been silent.

        The reaper calls it, holding no lock, and a heartbeat may be arriving at this moment.
        Spare a member whose `awaits_reply` is true: it is we who are keeping it waiting.
        `self.coordinator.evict(self.group, self.member, "session expired")` does the rest.
        """
        if self.member.awaits_reply:
            return
        with self.group.lock:
            if self.member.heartbeats == self.heartbeats:
                self.coordinator.evict(self.group, self.member, "session expired")


# It is told: Has it been silent, and is that its own doing?
