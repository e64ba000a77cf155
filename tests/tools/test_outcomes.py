import pytest

from tools.benchmarks.contests import Contest, Outcome
from tools.benchmarks.load import Result

RACE = Contest("A burst", "ours", "theirs")


def test_rivals_that_fired_different_timers_get_no_ratio():
    with pytest.raises(ValueError, match="the same timers"):
        Outcome(RACE, [Result(1, fired=7)], [Result(9, fired=8)])


def test_the_ratio_is_the_median_of_each_rounds_own():
    outcome = Outcome(RACE, list(map(Result, (10, 20, 10))), list(map(Result, (60, 80, 30))))
    assert "4.00 times as fast (3.00 to 6.00)" in outcome.describe()
