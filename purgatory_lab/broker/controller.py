"""The cluster's record of one partition: who leads it, and who could without losing a record."""

from collections.abc import Sequence


class Controller:
    def __init__(self, replicas: Sequence[int], min_isr: int, allows_unclean: bool) -> None:
        self.replicas = list(replicas)  # in order of preference
        self.min_isr = min(min_isr, len(replicas))
        self.allows_unclean = allows_unclean
        self.alive = set(replicas)  # as far as the controller knows
        self.isr = set(replicas)
        self.eligible: set[int] = set()
        self.leader: int | None = replicas[0]
        self.last_leader = replicas[0]
        self.epoch = 0

    def set_isr(self, isr: set[int]) -> None:
        """While the ISR is too small nothing is committed, so who leaves it misses nothing."""
        is_too_small = len(isr) < self.min_isr
        self.eligible = (self.eligible | self.isr) - isr if is_too_small else set()
        self.isr = set(isr)

    def give_up_on(self, broker: int) -> None:
        """It has been silent for too long."""
        self.alive.discard(broker)
        self.set_isr(self.isr - {broker})
        self._elect()

    def welcome(self, broker: int, has_lost_its_log: bool = False) -> None:
        """One that was given up on is back."""
        self.alive.add(broker)
        if has_lost_its_log:
            self.eligible.discard(broker)
        if not self.isr and not self.eligible:  # no whole copy is known, and waiting cannot help
            self.eligible = {self.last_leader}
        self._elect()

    def choose_leader(self) -> int | None:
        """The live replica that has the best claim to the committed records, if any may lead."""
        last_resort = self.alive if self.allows_unclean else set()
        for group in (self.isr, self.eligible, last_resort):
            for replica in self.replicas:
                if replica in group and replica in self.alive:
                    return replica
        return None

    def _elect(self) -> None:
        if self.leader in self.alive:
            return
        self.leader = leader = self.choose_leader()
        if leader is None:
            return
        if leader not in self.alive:
            raise ValueError(f"choose_leader gave {leader!r}, which is not a live broker")
        self.last_leader = leader
        self.epoch += 1
        if leader in self.eligible:
            self.set_isr({leader})
        elif leader not in self.isr:  # unclean: from now on, its log is the truth
            self.isr, self.eligible = {leader}, set()
