import itertools


class WheelTimer:
    def __init__(self):
        self.slots = {}  # deadline -> {handle: task}
        self.where = {}
        self.ids = itertools.count()

    def add(self, deadline_ms, task):
        handle = next(self.ids)
        self.slots.setdefault(deadline_ms, {})[handle] = task
        self.where[handle] = deadline_ms
        return handle

    def cancel(self, handle):
        if handle not in self.where:
            return False
        deadline = self.where.pop(handle)
        del self.slots[deadline][handle]
        if not self.slots[deadline]:
            del self.slots[deadline]
        return True

    def advance(self, now_ms):
        due = []
        while self.slots and (first := min(self.slots)) <= now_ms:
            for handle, task in self.slots.pop(first).items():
                del self.where[handle]
                due.append(task)
        return due

    def next_wake_ms(self):
        return min(self.slots, default=None)

    def __len__(self):
        return len(self.where)


# It is told: Does one of the four look at timers that are not due? A built-in's work counts
