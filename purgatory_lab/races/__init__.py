"""The race finder: runs threaded code one line at a time, in every order up to a bound."""

from purgatory_lab.races.asserting import assert_no_race
from purgatory_lab.races.schedule import Race, Schedule
from purgatory_lab.races.scheduler import step
from purgatory_lab.races.search import Exploration, explore, replay

__all__ = ["Exploration", "Race", "Schedule", "assert_no_race", "explore", "replay", "step"]
