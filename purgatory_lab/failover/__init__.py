"""Three brokers, one partition and a controller, in virtual time, with faults.

It has no handlers or sockets. `sim` is the model of one leader's timing.
"""

from purgatory_lab.failover.history import History
from purgatory_lab.failover.search import hunt, play, run_with_faults

__all__ = ["History", "hunt", "play", "run_with_faults"]
