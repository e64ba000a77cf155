class TimeoutPath:
    def _won(self):
        return self.force_complete()

    def run(self) -> None:
        if self._won():
            self.on_expiration()
