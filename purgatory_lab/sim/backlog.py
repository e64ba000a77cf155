"""Keeps a long backlog of produces from making a simulation quadratic.

Each rise of the high watermark tries every produce on its key, here as in Kafka. Virtual time
does not charge for that, but real time would. So a long list is filed as short runs, each under a
key of its own, and a check passes over the runs in which nothing can have changed. What is
answered, when, and both gauges come out the same.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

from purgatory_lab.broker import ReplicaManager

RUN_LENGTH = 64


@dataclass(slots=True)
class _Run:
    key: Hashable
    first_offset: int  # the high watermark that its first produce needs
    first_deadline_ms: float
    last_offset: int = 0
    last_deadline_ms: float = 0
    length: int = 0


class InRuns:
    """Stands in front of a broker's produce purgatory. Each produce is to one partition, and all
    have the same timeout, so a key's produces finish in order."""

    def __init__(self, broker: ReplicaManager) -> None:
        self._broker, self._purgatory = broker, broker.produce_purgatory
        self._runs: defaultdict[Any, deque[_Run]] = defaultdict(deque)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._purgatory, name)

    def try_complete_else_watch(self, operation: Any, keys: Collection[Any]) -> bool:
        (key,) = keys
        runs, offset = self._runs[key], self._broker.partition(key).log.end.offset
        deadline_ms = self._broker.clock.now_ms + operation.timeout_ms
        if not runs or runs[-1].length == RUN_LENGTH:
            runs.append(_Run((key, offset) if runs else key, offset, deadline_ms))
        run = runs[-1]
        run.last_offset, run.last_deadline_ms, run.length = offset, deadline_ms, run.length + 1
        return self._purgatory.try_complete_else_watch(operation, [run.key])

    def check_and_complete(self, key: Any) -> int:
        runs, partition = self._runs[key], self._broker.partitions.get(key)
        if not runs:
            return self._purgatory.check_and_complete(key)
        is_led = partition is not None and partition.is_leader
        mark = partition.high_watermark.offset if partition and is_led else float("inf")
        now_ms, completed = self._broker.clock.now_ms, 0
        for run in runs:
            if run is not runs[0] and run.first_offset > mark and run.first_deadline_ms > now_ms:
                break
            completed += self._purgatory.check_and_complete(run.key)
        while runs and (runs[0].last_offset <= mark or runs[0].last_deadline_ms < now_ms):
            runs.popleft()
        return completed
