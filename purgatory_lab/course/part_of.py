"""Bases for answers, such as `class ForceComplete(part_of.DelayedOperation)`.

To an editor or a type checker, each is the library's class, so `self.` completes. When the code
runs, each is `object`: it is the course that puts an answer in front of the real class.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from purgatory_lab.broker.controller import Controller as Controller
    from purgatory_lab.broker.delayed_delete import DelayedDeleteRecords as DelayedDeleteRecords
    from purgatory_lab.broker.delayed_fetch import DelayedFetch as DelayedFetch
    from purgatory_lab.broker.delayed_group import DelayedHeartbeat as DelayedHeartbeat
    from purgatory_lab.broker.delayed_group import InitialDelayedJoin as InitialDelayedJoin
    from purgatory_lab.broker.delayed_produce import DelayedProduce as DelayedProduce
    from purgatory_lab.broker.partition import Partition as Partition
    from purgatory_lab.broker.replica import Replica as Replica
    from purgatory_lab.broker.replica_manager import ReplicaManager as ReplicaManager
    from purgatory_lab.purgatory import DelayedOperation as DelayedOperation
    from purgatory_lab.purgatory import DelayedOperationPurgatory as DelayedOperationPurgatory
    from purgatory_lab.purgatory.reaper import Reaper as Reaper
    from purgatory_lab.purgatory.system_timer import SystemTimer as SystemTimer
    from purgatory_lab.purgatory.watchers import WatcherLists as WatcherLists
    from purgatory_lab.timers import wheel
    from purgatory_lab.timers.wheel import Bucket as Bucket

    WheelTimer = wheel.WheelTimer[Any]
else:

    def __getattr__(name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return object
