from purgatory_lab.course import part_of


class WheelSlot(part_of.WheelTimer):
    def fits(self, deadline_ms: int, tick_ms: int) -> bool:
        return deadline_ms // tick_ms < self.now_ms // tick_ms + self.slots

    def locate(self, deadline_ms: int, tick_ms: int) -> tuple[int, int]:
        ticks = int(deadline_ms / tick_ms)
        return (ticks % self.slots, ticks * tick_ms)


# It is told: A float drops the last digits. Divide with //.
