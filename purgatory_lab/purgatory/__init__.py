"""Requests that wait as data instead of holding a thread."""

from purgatory_lab.purgatory.contract import Purgatory
from purgatory_lab.purgatory.operation import DelayedOperation
from purgatory_lab.purgatory.purgatory import DelayedOperationPurgatory

__all__ = ["DelayedOperation", "DelayedOperationPurgatory", "Purgatory"]
