from purgatory_lab.course import part_of
from purgatory_lab.timers.wheel import Entry


class WheelAdd(part_of.WheelTimer):
    def place(self, entry: Entry) -> None:
        """Append the entry to the right bucket for `entry.deadline_ms`.

        `add` calls it for a new entry, and `advance` for one that cascades. If the deadline is
        at or before `self.now_ms`, the bucket is `self.due`. Otherwise it is on the lowest level
        that fits. Level 0's tick is 1 ms, and each level's is `self.slots` times the last.

            self.fits(deadline_ms, tick_ms), self.locate(deadline_ms, tick_ms)
            self.bucket(level, slot)          has `append`, and `expiry_ms` (at first -1)
            self.enqueue(bucket, expiry_ms)   set its expiry, and queue it

        Buckets are used again, and keep their last `expiry_ms`. `enqueue` does not notice
        repeats, and a bucket must be queued only once for one expiry. Never walk along a ring.
        """
        if entry.deadline_ms <= self.now_ms:
            self.due.append(entry)
            return
        level, tick_ms = 0, 1
        while not self.fits(entry.deadline_ms, tick_ms):
            level += 1
            tick_ms *= self.slots
        slot, expiry_ms = self.locate(entry.deadline_ms, tick_ms)
        bucket = self.bucket(level, slot)
        bucket.append(entry)
        if bucket.expiry_ms != expiry_ms:
            self.enqueue(bucket, expiry_ms)
