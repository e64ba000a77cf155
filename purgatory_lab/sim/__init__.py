"""The broker in virtual time, with its handler pool, connections, clients and followers."""

from purgatory_lab.sim.run import Run, simulate
from purgatory_lab.sim.settings import SettingsError

__all__ = ["Run", "SettingsError", "simulate"]
