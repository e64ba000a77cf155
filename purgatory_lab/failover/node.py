"""One of the three machines. It leads with a real broker, and follows with a plain fetch loop."""

import functools
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from purgatory_lab.broker import (
    BrokerConfig,
    FetchPartition,
    FetchRequest,
    ProduceRequest,
    TopicPartition,
)
from purgatory_lab.broker.messages import FetchResult, Request
from purgatory_lab.broker.partition import Partition
from purgatory_lab.failover.history import records
from purgatory_lab.failover.settings import BACK_OFF_MS, HOP_MS, LAG_LIMIT_MS
from purgatory_lab.runs.events import BrokerClock

if TYPE_CHECKING:
    from purgatory_lab.failover.cluster import Cluster

KEY = TopicPartition("orders", 0)


class State(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    CRASHED = "crashed"


class Notice(NamedTuple):
    """What the controller tells every broker."""

    leader: int | None
    epoch: int
    isr: set[int]

    @property
    def term(self) -> tuple[int | None, int]:
        """It changes with the leadership, and not with the ISR."""
        return self.leader, self.epoch


class _NoAnswer(BaseException):
    """The leader cannot be asked just now. Not an Exception, so that no answer catches it."""


def records_in(result: FetchResult) -> list[Any]:
    return [batch for _, batch in result.records.batches] if result.records else []


class Node:
    def __init__(self, number: int, cluster: "Cluster") -> None:
        self.number, self._cluster = number, cluster
        self.replica = cluster.parts.replica()
        self.has_lost_its_log = False  # and has not told the controller yet
        self.life = 0  # whatever was under way in an earlier life is void
        self.start()

    def start(self) -> None:
        cluster = self._cluster
        config = BrokerConfig(
            min_insync_replicas=cluster.settings.min_insync_replicas,
            replica_lag_time_max_ms=LAG_LIMIT_MS,
        )
        self.broker = cluster.parts.new_broker(BrokerClock(cluster.loop), config)
        self.state, self.life = State.RUNNING, self.life + 1
        self.heard = Notice(None, -1, set())
        self.partition: Partition | None = None  # only while it believes that it leads
        self._shrink_isr()

    def crash(self) -> None:
        self.state, self.life, self.partition = State.CRASHED, self.life + 1, None

    def hear(self, notice: Notice) -> None:
        before, self.heard = self.heard, notice
        if notice.term != before.term:
            if self.partition:
                self._cluster.tell(f"Broker {self.number} hears that it no longer leads.")
                self.partition = None
                self.broker.make_follower(KEY)
            if notice.leader == self.number:
                self._lead()
            elif notice.leader is not None:
                self._in_this_epoch(HOP_MS, self._cut_and_fetch)
        if self.partition and self.partition.set_isr(notice.isr, self._cluster.loop.now_ms):
            self.broker.after_high_watermark_rose(KEY)
        self._write_to_disk()

    # As the leader

    def handle(self, request: Request, respond: Callable[[Any], None]) -> None:
        """`respond` gets the one partition's result."""
        self.broker.handle(request, lambda response: respond(response[KEY]))
        self._write_to_disk()
        if isinstance(request, ProduceRequest):
            wait_ms, purgatory = request.timeout_ms, self.broker.produce_purgatory
        else:
            wait_ms, purgatory = request.max_wait_ms, self.broker.fetch_purgatory
        self._cluster.later(wait_ms, purgatory.advance_clock, self)

    def _lead(self) -> None:
        self.broker.partitions.pop(KEY, None)
        others = [n for n in self._cluster.controller.replicas if n != self.number]
        self.broker.create_partition(KEY, [self.number, *others])
        self.partition = partition = self.broker.partition(KEY)
        for record in self.replica.records:
            partition.log.append(record)
        partition.high_watermark = partition.log.position(self.replica.high_watermark)
        partition.leader_epoch = self.heard.epoch
        partition.may_change_isr = functools.partial(self._propose, len(self.replica.records))
        self._cluster.tell(f"Broker {self.number} takes over.", is_routine=True)
        self._cluster.clients.read_from(self)

    def _propose(self, epoch_start: int, isr: set[int]) -> bool:
        """A follower joins only with all that earlier leaders may have committed."""
        cluster, partition = self._cluster, self.partition
        if not partition or self.heard is not cluster.notice:
            return False
        joiners, leavers = isr - partition.isr, partition.isr - isr
        for n in joiners:
            if n not in cluster.controller.alive or partition.followers[n].end_offset < epoch_start:
                return False
        cluster.controller.set_isr(isr)
        for n in sorted(joiners):
            cluster.tell(f"Broker {n} has caught up, and joins the ISR.", is_routine=True)
        for n in sorted(leavers):
            cluster.tell(f"Broker {n} has fallen behind, and is dropped from the ISR.")
        return True

    def _shrink_isr(self) -> None:
        self.broker.shrink_isrs()
        self._write_to_disk()
        self._cluster.later(LAG_LIMIT_MS / 2, self._shrink_isr, self)

    def _write_to_disk(self) -> None:
        if self.partition:
            self.replica.records = [record for _, record in self.partition.log.batches]  # type: ignore[misc]
            self.replica.high_watermark = self.partition.high_watermark.offset

    # As a follower

    def _in_this_epoch(self, delay_ms: float, action: Callable[[], None], *others: "Node") -> None:
        term = self.heard.term
        self._cluster.later(
            delay_ms, lambda: action() if self.heard.term == term else None, self, *others
        )

    @property
    def _leader(self) -> "Node":
        assert self.heard.leader is not None
        return self._cluster.nodes[self.heard.leader]

    def _ask_leader(self, epoch: int) -> tuple[int, int]:
        leader = self._leader
        if not self._cluster.can_talk(self, leader) or leader.heard.term != self.heard.term:
            raise _NoAnswer
        return leader.replica.end_of(epoch)

    def _cut_and_fetch(self) -> None:
        try:
            dropped = self.replica.follow(self._ask_leader)
        except _NoAnswer:
            self._in_this_epoch(BACK_OFF_MS, self._cut_and_fetch)
            return
        if dropped:
            self._cluster.tell(
                f"Broker {self.number} cuts its log at offset {len(self.replica.records)}, "
                f"and drops {records([record.id for record in dropped])}."
            )
        self._fetch()

    def _fetch(self) -> None:
        leader, term = self._leader, self.heard.term
        wanted = FetchPartition(KEY, len(self.replica.records), leader_epoch=self.heard.epoch)
        request = FetchRequest([wanted], replica_id=self.number)

        def respond(result: FetchResult) -> None:
            if self.heard.term == term and self.life == life:
                hop_ms = self._cluster.hop_ms(self, leader)
                self._in_this_epoch(hop_ms, lambda: self._store(result), leader)

        life, hop_ms = self.life, self._cluster.hop_ms(self, leader)
        self._cluster.later(hop_ms, lambda: leader.handle(request, respond), self, leader)

    def _store(self, result: FetchResult) -> None:
        if result.records is None:
            self._in_this_epoch(BACK_OFF_MS, self._fetch)
            return
        replica, copied = self.replica, records_in(result)
        replica.records += copied
        was, replica.high_watermark = (
            replica.high_watermark,
            min(result.high_watermark, len(replica.records)),
        )
        if copied:
            what = f"copies {records([record.id for record in copied])}"
            self._cluster.tell(f"Broker {self.number} {what}.", is_routine=True)
        elif replica.high_watermark != was:
            what = f"hears that the high watermark is {replica.high_watermark}"
            self._cluster.tell(f"Broker {self.number} {what}.", is_routine=True)
        self._fetch()
