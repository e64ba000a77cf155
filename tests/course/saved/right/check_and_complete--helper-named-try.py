class CheckAndComplete:
    def _try(self, op):
        with op.lock:
            return not op.is_completed and self.attempt(op)

    def check_and_complete(self, key):
        n = sum([self._try(op) for op in self.watchers.snapshot(key)])
        self.watchers.drop_completed(key)
        return n
