import heapq

SLOTS = 32


class Entry:
    __slots__ = ("bucket", "deadline", "task")

    def __init__(self, deadline, task):
        self.deadline, self.task, self.bucket = deadline, task, None


class WheelTimer:
    def __init__(self):
        self.now = 0
        self.size = 0
        self.due = []
        self.buckets = {}  # expiry -> entries
        self.expiries = []

    def _place(self, entry):
        if entry.deadline <= self.now:
            bucket = self.due
            bucket.append(entry)
        else:
            tick = 1
            while entry.deadline // tick >= self.now // tick + SLOTS:
                tick *= SLOTS
            expiry = entry.deadline // tick * tick
            if expiry not in self.buckets:
                self.buckets[expiry] = {}
                heapq.heappush(self.expiries, expiry)
            bucket = self.buckets[expiry]
            bucket[entry] = None
        entry.bucket = bucket

    def add(self, deadline_ms, task):
        entry = Entry(deadline_ms, task)
        self._place(entry)
        self.size += 1
        return entry

    def cancel(self, handle):
        if handle.bucket is None:
            return False
        if handle.bucket is self.due:
            self.due.remove(handle)
        else:
            del handle.bucket[handle]
        handle.bucket = handle.task = None
        self.size -= 1
        return True

    def advance(self, now_ms):
        self.now = now_ms
        while self.expiries and self.expiries[0] <= now_ms:
            for entry in self.buckets.pop(heapq.heappop(self.expiries)):
                self._place(entry)
        fired = sorted(self.due, key=lambda entry: entry.deadline)
        self.due = []
        for entry in fired:
            entry.bucket = None
        self.size -= len(fired)
        return [entry.task for entry in fired]

    def next_wake_ms(self):
        if not self.size:
            return None
        return self.now if self.due else self.expiries[0]

    def __len__(self):
        return self.size


# It is told: among the due
