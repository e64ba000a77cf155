from purgatory_lab.course import part_of


class ForceComplete(part_of.DelayedOperation):
    def force_complete(self) -> bool:
        self.cancel()
        with self.flag_lock:
            if self.completed_flag:
                return False
            self.completed_flag = True
        self.on_complete()
        return True


# It is told: Once it is watched, who tries it? If it completes meanwhile, who cancels its
