"""The broker in virtual time, with its handler pool, connections, clients and followers."""

from purgatory_lab.runs.run import Run
from purgatory_lab.runs.settings import SettingsError
from purgatory_lab.sim.simulation import simulate

__all__ = ["Run", "SettingsError", "simulate"]
