from purgatory_lab.course import part_of
from purgatory_lab.timers.wheel import Entry


class WheelAdd(part_of.WheelTimer):
    def place(self, entry: Entry) -> None:
        if entry.deadline_ms <= self.now_ms:
            self.due.append(entry)
            return
        level, tick_ms = (0, 1)
        while not self.fits(entry.deadline_ms, tick_ms):
            level += 1
            tick_ms *= self.slots
        slot, expiry_ms = self.locate(entry.deadline_ms, tick_ms)
        bucket = self.bucket(level, slot)
        if len(list(bucket)) == 0 and bucket.expiry_ms != expiry_ms:
            self.enqueue(bucket, expiry_ms)
        bucket.append(entry)


# It is told: What does the bucket's expiry_ms tell you?
