import threading


def claim(op, guard: threading.Condition | None = None):
    return op


class ForceComplete:
    def force_complete(self) -> bool:
        with self.flag_lock:
            if self.completed_flag:
                return False
            self.completed_flag = True
        self.cancel()
        self.on_complete()
        return True
