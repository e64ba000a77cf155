from purgatory_lab.course import part_of


class ForceComplete(part_of.DelayedOperation):
    def force_complete(self) -> bool:
        with self.flag_lock:
            if self.completed_flag:
                return False
            self.completed_flag = True
        try:
            self.on_complete()
        finally:
            self.cancel()
        return True


# It is told: during on_complete
