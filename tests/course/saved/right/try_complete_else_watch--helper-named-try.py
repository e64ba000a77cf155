class TryCompleteElseWatch:
    def _try(self, op, keys):
        with op.lock:
            if self.attempt(op):
                return True
            self.watch(op, keys)
            return self.attempt(op)

    def try_complete_else_watch(self, op, keys):
        if not keys:
            raise ValueError("no keys")
        if self._try(op, keys):
            return True
        self.timer.add(op)
        if op.is_completed:
            op.cancel()
        return False
