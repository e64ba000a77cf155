import heapq

BITS = 6


class _Entry:
    __slots__ = ("deadline", "home", "task")

    def __init__(self, deadline, task):
        self.deadline, self.task, self.home = deadline, task, None


class WheelTimer:
    def __init__(self):
        self._now = 0
        self._size = 0
        self._due = {}
        self._buckets = {}  # by the time at which they come due
        self._times = []

    def _place(self, entry):
        if entry.deadline <= self._now:
            home = self._due
        else:
            shift = ((entry.deadline ^ self._now).bit_length() - 1) // BITS * BITS
            when = entry.deadline >> shift << shift
            when = min(when, ((self._now >> 30) + 1) << 30)  # five levels, then an overflow slot
            if when not in self._buckets:
                self._buckets[when] = {}
                heapq.heappush(self._times, when)
            home = self._buckets[when]
        home[entry] = None
        entry.home = home

    def add(self, deadline_ms, task):
        entry = _Entry(deadline_ms, task)
        self._place(entry)
        self._size += 1
        return entry

    def cancel(self, handle):
        if handle.home is None:
            return False
        del handle.home[handle]
        handle.home = handle.task = None
        self._size -= 1
        return True

    def advance(self, now_ms):
        while self._times and self._times[0] <= now_ms:
            self._now = heapq.heappop(self._times)
            for entry in self._buckets.pop(self._now):
                self._place(entry)
        self._now = now_ms
        fired, self._due = self._due, {}
        for entry in fired:
            entry.home = None
        self._size -= len(fired)
        return [entry.task for entry in fired]

    def next_wake_ms(self):
        if not self._size:
            return None
        if self._due:
            return self._now
        return self._times[0]

    def __len__(self):
        return self._size


# It is told: It may be early, but each wake-up should bring the timer much closer.
