from purgatory_lab.course import part_of


class TimeoutPath(part_of.DelayedOperation):
    def run(self) -> None:
        self.lock.acquire()
        won = self.force_complete()
        self.lock.release()
        if won:
            self.on_expiration()


# It is told: Is each one released, even after an error?
