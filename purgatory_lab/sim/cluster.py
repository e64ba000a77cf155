"""One broker in virtual time: its network, its background threads, and the trace it leaves."""

import math
from collections.abc import Callable
from functools import partial
from typing import cast

from purgatory_lab.broker.messages import ProduceRequest, Response, TopicPartition
from purgatory_lab.broker.parts import Parts
from purgatory_lab.purgatory import Purgatory
from purgatory_lab.purgatory.reaper import MAX_SLEEP_MS
from purgatory_lab.runs.events import BrokerClock, EventLoop
from purgatory_lab.runs.log_watch import LogWatch
from purgatory_lab.runs.releases import Releases
from purgatory_lab.runs.settings import Settings, isr_check_period_ms
from purgatory_lab.runs.trace import (
    IsrChange,
    PurgatoryTrace,
    Trace,
)
from purgatory_lab.sim.backlog import InRuns
from purgatory_lab.sim.network import InFlight, Network

TOPIC = "orders"

_STALL_PERIOD_MS = 1000
_MOST_REAPS_AT_ONCE = 10_000


class Cluster:
    def __init__(self, settings: Settings, parts: Parts) -> None:
        self.settings = settings
        self.loop = EventLoop()
        self.trace = Trace()
        self.network = Network(settings, self.loop, self.trace, self._handle)
        self.broker = parts.new_broker(BrokerClock(self.loop), settings)
        self.broker.produce_purgatory = cast(Purgatory, InRuns(self.broker))
        self.broker.on_isr_change = self._record_isr
        self.keys = [TopicPartition(TOPIC, number) for number in range(settings.partitions)]
        for key in self.keys:
            self.broker.create_partition(key, range(settings.replication_factor))
        self._purgatories: list[Purgatory] = []
        self._alarms_ms: dict[str, float] = {}
        self._reaps = 0.0, 0  # the last one's time, and how many came before it at that time
        self._logs = LogWatch(self.broker, lambda: self.loop.now_ms, self.keys[0])
        self._releases = Releases(self.broker, self._logs)
        self.track(self.broker.fetch_purgatory)
        self.track(self.broker.produce_purgatory)
        self.loop.after(isr_check_period_ms(settings), self._check_isrs)
        if settings.disk_stall_ms:
            self.loop.after(_STALL_PERIOD_MS / 2, self._stall_disk)

    def finish(self) -> Trace:
        self.trace.logs = self._logs.states()
        return self.trace

    def track(self, purgatory: Purgatory) -> None:
        """Give the purgatory a reaper, and record its gauges."""
        self._purgatories.append(purgatory)
        self.trace.purgatories[purgatory.name] = PurgatoryTrace()
        self._set_alarm(purgatory, MAX_SLEEP_MS)

    def act(self, action: Callable[[], None]) -> None:
        """Do something to the broker that is neither a produce nor a fetch."""
        action()
        self._read_gauges()
        self._reset_alarms()

    def stall_log(self, key: TopicPartition, duration_ms: float) -> None:
        """A slow disk: produces to the partition hold their handlers until it recovers."""
        self.network.log_busy_until_ms[key] = self.loop.now_ms + duration_ms

    def _stall_disk(self) -> None:
        for key in self.keys:
            self.stall_log(key, self.settings.disk_stall_ms)
        self.loop.after(_STALL_PERIOD_MS, self._stall_disk)

    def _handle(self, call: InFlight) -> None:
        self._releases.handle(call.request, call.trace, partial(self._respond, call))
        self._read_gauges()
        if call.trace.release is None:  # parked, perhaps with an earlier deadline than any other
            is_produce = isinstance(call.request, ProduceRequest)
            purgatory = self.broker.produce_purgatory if is_produce else self.broker.fetch_purgatory
            self._set_alarm(purgatory, self._alarms_ms[purgatory.name])

    def _respond(self, call: InFlight, response: Response) -> None:
        self._releases.note_answer(call.trace, call.request, response)
        self.network.respond(call, response)

    def _read_gauges(self) -> None:
        # A blocked handler waits on the same conditions, so the purgatory stands in for its
        # condition variable. The broker being modelled has no purgatory to report on.
        if self.settings.handler_mode == "park":
            for purgatory in self._purgatories:
                gauges = self.trace.purgatories[purgatory.name]
                gauges.watched.set(self.loop.now_ms, purgatory.watched)
                gauges.num_delayed.set(self.loop.now_ms, purgatory.num_delayed)

    def _set_alarm(self, purgatory: Purgatory, latest_ms: float) -> None:
        """The reaper, without its thread: it wakes when the timer asks, or at `latest_ms`."""
        wake_ms = purgatory.next_wake_ms()
        alarm_ms = max(self.loop.now_ms, min(latest_ms, math.inf if wake_ms is None else wake_ms))
        if alarm_ms != self._alarms_ms.get(purgatory.name):
            self._alarms_ms[purgatory.name] = alarm_ms
            self.loop.at(alarm_ms, self._reap, purgatory, alarm_ms)

    def _reap(self, purgatory: Purgatory, alarm_ms: float) -> None:
        if alarm_ms != self._alarms_ms[purgatory.name]:  # an earlier alarm replaced this one
            return
        del self._alarms_ms[purgatory.name]
        purgatory.advance_clock()
        self._refuse_to_stand_still(purgatory)
        self._read_gauges()
        if self.settings.handler_mode == "park":
            produce = purgatory is self.broker.produce_purgatory  # Kafka counts its partitions
            expired = self.broker.expired_produces.total() if produce else purgatory.expired
            self.trace.purgatories[purgatory.name].expired = expired
        self._set_alarm(purgatory, self.loop.now_ms + MAX_SLEEP_MS)
        self._reset_alarms()  # a callback may have parked something elsewhere

    def _refuse_to_stand_still(self, purgatory: Purgatory) -> None:
        """A draft's timer can ask for the same moment for ever."""
        at_ms, count = self._reaps
        self._reaps = self.loop.now_ms, count + 1 if at_ms == self.loop.now_ms else 0
        if count > _MOST_REAPS_AT_ONCE:
            raise RuntimeError(f"the {purgatory.name} timer keeps asking to be woken at {at_ms} ms")

    def _reset_alarms(self) -> None:
        set_by_handle = (self.broker.produce_purgatory, self.broker.fetch_purgatory)
        for purgatory in self._purgatories:
            if purgatory not in set_by_handle:
                self._set_alarm(purgatory, self._alarms_ms[purgatory.name])

    def _check_isrs(self) -> None:
        self._releases.shrink_isrs()
        self._read_gauges()
        self.loop.after(isr_check_period_ms(self.settings), self._check_isrs)

    def _record_isr(self, key: TopicPartition, isr: list[int]) -> None:
        self.trace.isr_changes.append(IsrChange(round(self.loop.now_ms, 3), key.partition, isr))
