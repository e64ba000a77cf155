"""The classes that a broker is made of, and how they are put together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from purgatory_lab.broker.config import BrokerConfig
from purgatory_lab.broker.controller import Controller
from purgatory_lab.broker.coordinator import GroupCoordinator
from purgatory_lab.broker.replica import Replica
from purgatory_lab.broker.replica_manager import ReplicaManager
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.timers import Clock, MonotonicClock, NumbaWheelTimer, Timer


@dataclass(frozen=True, kw_only=True)
class Parts:
    operation: type[DelayedOperation] = DelayedOperation  # type: ignore[type-abstract]
    purgatory: type[DelayedOperationPurgatory] = DelayedOperationPurgatory
    timer: Callable[[], Timer[Any]] = NumbaWheelTimer
    replica_manager: type[ReplicaManager] = ReplicaManager
    coordinator: type[GroupCoordinator] = GroupCoordinator
    controller: type[Controller] = Controller
    replica: type[Replica] = Replica

    def new_purgatory(
        self, name: str, clock: Clock | None = None, purge_interval: int = 1000
    ) -> DelayedOperationPurgatory:
        """On a clock of your own, a callback's error is raised. On a reaper, it is logged."""
        purgatory = self.purgatory(
            name, clock=clock, timer=self.timer, purge_interval=purge_interval
        )
        purgatory.raise_errors = clock is not None
        return purgatory

    def new_broker(self, clock: Clock | None, config: BrokerConfig | None = None) -> ReplicaManager:
        """A broker with no partitions, whose purgatories the caller advances or, with no
        clock, closes."""
        config = config or BrokerConfig()
        return self.replica_manager(
            config,
            clock or MonotonicClock(),
            self.new_purgatory("Produce", clock, config.producer_purgatory_purge_interval_requests),
            self.new_purgatory("Fetch", clock, config.fetch_purgatory_purge_interval_requests),
            self.new_purgatory(
                "DeleteRecords", clock, config.delete_records_purgatory_purge_interval_requests
            ),
        )

    def new_coordinator(
        self, clock: Clock | None, config: BrokerConfig | None = None
    ) -> GroupCoordinator:
        purgatories = (self.new_purgatory(name, clock) for name in ("Rebalance", "Heartbeat"))
        return self.coordinator(config or BrokerConfig(), *purgatories)
