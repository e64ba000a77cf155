"""Runs an answer and the reference through the same generated cases, and shrinks a difference.

A case is a function that makes choices, tells its story, and says what it sees. It is known by
the list of its choices, each a number in which 0 is the plainest. So any case can be shrunk in one
way: leave some numbers out, or lower one, and see whether the two still differ.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

_MOST_TRIES = 400  # at shrinking


@dataclass(frozen=True)
class Sight:
    what: str
    value: object
    ask: str
    lines: int  # of the story, so far


class Case:
    """What it chooses must not depend on what the code under test has done."""

    def __init__(self, choices: Sequence[int] = (), dice: random.Random | None = None) -> None:
        self._given, self._dice = choices, dice
        self.choices: list[int] = []
        self.starts: list[int] = []  # where in the choices each step begins
        self.story: list[str] = []
        self.sights: list[Sight] = []
        self.on_sight: Callable[[Sight], None] = self.sights.append

    def _choose(self, count: int, roll: Callable[[random.Random], int]) -> int:
        at = len(self.choices)
        if self._dice:
            self.choices.append(roll(self._dice))
        else:
            self.choices.append(min(self._given[at], count - 1) if at < len(self._given) else 0)
        return self.choices[-1]

    def pick(self, *options: T) -> T:
        return options[self._choose(len(options), lambda dice: dice.randrange(len(options)))]

    def one_in(self, odds: int) -> bool:
        return bool(self._choose(2, lambda dice: dice.randrange(odds) == 0))

    def number(self, low: int, high: int) -> int:
        """Each order of magnitude above `low` is about as likely as the next."""
        span = high - low

        def roll(dice: random.Random) -> int:
            return dice.randint(0, min(span, 2 ** dice.randint(0, span.bit_length() + 1)))

        return low + self._choose(span + 1, roll)

    def some(self, options: Sequence[T], at_least: int = 0) -> list[T]:
        """In any order, and none twice."""
        left, chosen = list(options), list[T]()
        while left and (len(chosen) < at_least or self.pick(False, True, True)):
            chosen.append(left.pop(self.pick(*range(len(left)))))
        return chosen

    def steps(self, usual: int) -> Iterator[int]:
        for number in range(3 * usual):
            self.starts.append(len(self.choices))
            if not self._choose(2, lambda dice: dice.randrange(usual + 1) > 0):
                return
            yield number

    def tell(self, line: str) -> None:
        self.story.append(line)

    def see(self, what: str, value: object, ask: str = "") -> None:
        """`value` must not change afterwards."""
        self.on_sight(Sight(what, value, ask, len(self.story)))


def shrink(case: Case, failing: Callable[[list[int]], Case | None]) -> Case:
    """`failing` runs those choices, and returns their case if the two differ on it."""
    tried: set[tuple[int, ...]] = set()
    has_shrunk = True
    while has_shrunk:
        has_shrunk = False
        for edit in (_without_a_step, _with_a_lower_choice, _without_a_choice):
            at = len(case.choices)
            while (at := min(at, len(case.choices)) - 1) >= 0:
                for choices in edit(case, at):
                    if len(tried) >= _MOST_TRIES:
                        return case
                    if tuple(choices) in tried:
                        continue
                    tried.add(tuple(choices))
                    if (found := failing(choices)) and _size(found) < _size(case):
                        case, has_shrunk = found, True
                        break
    return case


def _size(case: Case) -> tuple[int, list[int]]:
    return len(case.choices), case.choices


def _without_a_step(case: Case, at: int) -> Iterator[list[int]]:
    if at in case.starts[:-1]:
        following = case.starts[case.starts.index(at) + 1]
        yield case.choices[:at] + case.choices[following:]


def _with_a_lower_choice(case: Case, at: int) -> Iterator[list[int]]:
    value = case.choices[at]
    for lower in dict.fromkeys((0, 1, value // 16, value // 2, value - 1)):
        if 0 <= lower < value:
            yield [*case.choices[:at], lower, *case.choices[at + 1 :]]


def _without_a_choice(case: Case, at: int) -> Iterator[list[int]]:
    yield case.choices[:at] + case.choices[at + 2 :]
