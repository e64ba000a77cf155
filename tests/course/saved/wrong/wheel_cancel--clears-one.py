from purgatory_lab.course import part_of
from purgatory_lab.timers.wheel import Entry


class WheelCancel(part_of.WheelTimer):
    def cancel(self, entry: Entry) -> bool:
        """Take the entry out of its ring, with no search, and return True.

        An operation's `force_complete` leads here. `entry.prev` and `entry.next` are its
        neighbours. Both are None exactly when it is in no bucket, because it has fired or been
        cancelled: then change nothing, and return False. `self.size` counts the pending entries.
        """
        if entry.next is None:
            return False
        entry.prev.next, entry.next.prev = entry.next, entry.prev
        entry.next = None
        self.size -= 1
        return True


# It is told: How does an entry show that it is in no bucket?
