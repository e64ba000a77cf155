"""A producer that never retries, and a consumer. Both know the leader as soon as it is chosen."""

from typing import TYPE_CHECKING

from purgatory_lab.broker import Error, FetchPartition, FetchRequest, ProduceRequest, ProduceResult
from purgatory_lab.broker.messages import FetchResult
from purgatory_lab.broker.replica import Record
from purgatory_lab.failover.history import records
from purgatory_lab.failover.node import KEY, Node, State, records_in
from purgatory_lab.failover.settings import BACK_OFF_MS, REQUEST_TIMEOUT_MS

if TYPE_CHECKING:
    from purgatory_lab.failover.cluster import Cluster


class Clients:
    def __init__(self, cluster: "Cluster") -> None:
        self._cluster, self._history = cluster, cluster.history
        self.sent = 0
        self.waiting: dict[int, Node] = {}  # each record that has no answer yet, and where it went
        self._offset = 0  # the consumer's

    def send(self) -> None:
        cluster, node = self._cluster, self._cluster.leader
        self.sent = record = self.sent + 1
        if node is None or node.state is State.CRASHED:
            cluster.tell(f"The producer has record {record}, and finds no leader.")
            self._history.told[record] = Error.LEADER_NOT_AVAILABLE
            return
        cluster.tell(f"The producer sends record {record} to broker {node.number}.")
        self.waiting[record] = node

        def arrive() -> None:
            arrived_ms = cluster.loop.now_ms

            def respond(result: ProduceResult) -> None:
                if result.error is Error.NONE:
                    self._history.remote_times_ms.append(cluster.loop.now_ms - arrived_ms)
                self._answer(record, result.error)

            batches = {KEY: Record(100, id=record, epoch=node.heard.epoch)}
            node.handle(ProduceRequest(batches, cluster.settings.acks, REQUEST_TIMEOUT_MS), respond)

        cluster.when_able(arrive, node)

    def hang_up(self, node: Node) -> None:
        for record in [record for record, at in self.waiting.items() if at is node]:
            self._answer(record, Error.NETWORK_EXCEPTION)

    def _answer(self, record: int, error: Error) -> None:
        if self.waiting.pop(record, None) is None:
            raise RuntimeError(f"the produce of record {record} was answered twice")
        if self._cluster.settings.acks == 0:
            return
        self._history.told[record] = error
        what = f"is told that record {record} is stored"
        what = what if error is Error.NONE else f"gets {error.name} for record {record}"
        self._cluster.tell(f"The producer {what}.")

    def read_from(self, node: Node) -> None:
        """For as long as that node leads, in this epoch."""
        cluster, partition = self._cluster, node.partition

        def fetch() -> None:
            if node.partition is partition and cluster.leader is node:
                node.handle(FetchRequest([FetchPartition(KEY, self._offset)]), respond)

        def respond(result: FetchResult) -> None:
            if ids := [record.id for record in records_in(result)]:
                self._history.read += ids
                self._offset += len(ids)
                cluster.tell(f"The consumer reads {records(ids)}.", is_routine=True)
            elif result.error is Error.OFFSET_OUT_OF_RANGE:
                self._offset = 0
            cluster.later(0 if ids else BACK_OFF_MS, fetch, node)

        cluster.later(0, fetch, node)
