"""The end of chapter 2: the learner writes the scenario, for code that is no purgatory."""

import threading

from purgatory_lab.course.checker.judge import Judge, Wrong
from purgatory_lab.course.exercise import exercise, on_its_own
from purgatory_lab.races import Race, assert_no_race
from purgatory_lab.races.asserting import NotAVerdict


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
    office = kind(1)
    office.buy("row A")

    def verdict() -> None:
        assert office.free + len(office.holders) == 1, f"{office.free} seats are free, of 1"

    def click() -> None:
        office.refund("row A")

    return Race({"first click": click, "second click": click}, verdict)


class _Mended(BoxOffice):
    def refund(self, name: str) -> bool:
        with self.lock:
            is_held = name in self.holders
            self.holders.discard(name)
            self.free += is_held
            return is_held


@exercise(
    "A race in other code",
    on_its_own(scenario),
    hints=[
        "Every read and write is under the lock. Which method lets go of it between looking and "
        "acting? What could another thread do in that gap?",
        "Do the set-up before the threads start: somebody must hold a ticket. Then what must be "
        "true of the free seats and the holders, whichever thread wins?",
    ],
)
def check_find_a_race(judge: Judge) -> None:
    def failure(kind: type[BoxOffice]) -> str:
        def watched() -> Race:
            judge.monitor.begin_schedule()
            race: Race = judge.answer(kind)
            return race

        try:
            assert_no_race(watched, [kind])
        except AssertionError as error:
            if error.__cause__:
                raise error.__cause__ from None
            return str(error)
        except NotAVerdict as error:
            raise Wrong(f"{error}.", ask="What must be true, whichever thread won?") from None
        except ValueError as error:
            raise Wrong(f"{error}. Do the threads use a box office made with `kind`?") from None
        return ""

    judge.scenario("Your scenario is called once.")
    race = judge.answer(BoxOffice)
    is_a_race = isinstance(race, Race) and len(race.threads) > 1
    judge.require(is_a_race, "a Race of two or more threads", repr(race)[:100])
    ask = "Give each thread as a function, such as a lambda. Do not call it yourself."
    judge.require(all(map(callable, race.threads.values())), "functions", repr(race.threads), ask)

    judge.scenario("Your scenario runs on a mended box office, in every order.")
    if alarm := failure(_Mended):
        ask = "That is a false alarm. Does your verdict hold whichever thread goes first?"
        raise Wrong(alarm, ask=ask)

    judge.scenario("Your scenario runs on the BoxOffice as it was given, in every order.")
    ask = "Do the threads meet in the method that has the gap? Would your verdict see the damage?"
    judge.require(found := failure(BoxOffice), "an order that goes wrong", "none does", ask)
    judge.remark = f" Your scenario finds this:\n\n{found}"
