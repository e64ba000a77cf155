import threading

from purgatory_lab.races import Race


class BoxOffice:
    def __init__(self, seats: int) -> None:
        self.free = seats
        self.holders: set[str] = set()
        self.lock = threading.Lock()

    def has_ticket(self, name: str) -> bool:
        with self.lock:
            return name in self.holders

    def buy(self, name: str) -> bool:
        with self.lock:
            if self.free == 0 or name in self.holders:
                return False
            self.free -= 1
            self.holders.add(name)
            return True

    def refund(self, name: str) -> bool:
        if not self.has_ticket(name):
            return False
        with self.lock:
            self.holders.discard(name)
            self.free += 1
            return True


def scenario(kind: type[BoxOffice]) -> Race:
    """Return a Race that goes wrong on this BoxOffice, in some order of its threads.

    The check calls it afresh for every order, so make the box office here, with `kind(seats)`.
    It also passes a mended class as `kind`. On that one, no order may go wrong.
    """
    raise NotImplementedError  # about 7 lines
