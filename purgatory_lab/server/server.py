"""Puts the real-time broker together, and takes it apart again."""

import asyncio
import contextlib
import math
import secrets
import socket
import threading
from collections.abc import Coroutine, Mapping
from dataclasses import replace
from typing import Any, Self

from purgatory_lab.broker import Parts, TopicPartition
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.runs.run import Run
from purgatory_lab.runs.settings import RULES, Settings, SettingsError, isr_check_period_ms
from purgatory_lab.runs.settings_reader import settings_from
from purgatory_lab.runs.trace import IsrChange, PurgatoryTrace, Trace
from purgatory_lab.server import store
from purgatory_lab.server.apis import DataApis
from purgatory_lab.server.budget import MAX_BYTES, Budget
from purgatory_lab.server.connections import Connections
from purgatory_lab.server.followers import follow
from purgatory_lab.server.group_apis import GroupApis
from purgatory_lab.server.handlers import HandlerPool
from purgatory_lab.server.topic_apis import TopicApis
from purgatory_lab.timers import HeapTimer, ManualClock

_DEFAULTS = {"log.segment.bytes": 8 * 1024 * 1024}
_LIMITS = {
    "partitions": store.MAX_PARTITIONS,
    "replication.factor": store.MAX_REPLICAS,
    "num.io.threads": 256,
}

_started: list["Server"] = []


class Server:
    """Listening as soon as it is made. Use it in a `with` block, or call `close`."""

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        parts: Parts | None = None,
        *,
        port: int = 0,
        host: str = "127.0.0.1",
        max_bytes: int = MAX_BYTES,
    ) -> None:
        self.settings = _checked(
            settings_from({**_DEFAULTS, **(settings or {})}, is_for_a_broker=True)
        )
        self.budget = budget = Budget(max_bytes)
        self.follower_lag_ms = self.settings.follower_lag_ms
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
        self.host, self.port = listener.getsockname()[:2]
        parts = parts or Parts()
        self.broker = parts.new_broker(None, self.settings)
        self.coordinator = parts.new_coordinator(None, self.settings)
        self.coordinator.member_prefix = f"member-{secrets.token_hex(4)}-"  # clients outlive us
        self.purgatories = {
            purgatory.name: purgatory
            for purgatory in (
                self.broker.fetch_purgatory,
                self.broker.produce_purgatory,
                self.broker.delete_purgatory,
                self.coordinator.rebalance_purgatory,
                self.coordinator.heartbeat_purgatory,
            )
        }
        blocking = self.settings.handler_mode == "block"
        self._pool = HandlerPool(self.broker, self.settings.num_io_threads, blocking)
        topics = store.Store(
            self.settings,
            self.broker,
            budget.records_bytes,
            self._start_followers,
            self._recount_replies,
        )
        apis = {
            **DataApis(self.broker, topics, self._pool).table(),
            **TopicApis(self.settings, self.broker, topics).table(),
            **GroupApis(self.coordinator, self.broker, budget.groups_bytes).table(),
        }
        self.connections = Connections(self._pool, apis, budget.connections_bytes)
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._tasks: set[Any] = set()  # the loop itself holds them only weakly
        self._thread = threading.Thread(
            target=self._run, args=(listener,), name="network", daemon=True
        )
        self._thread.start()

    @property
    def address(self) -> str:
        """What a client calls its bootstrap server."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_closed(self) -> bool:
        return not self._thread.is_alive()

    def set_follower_lag(self, lag_ms: object) -> None:
        self.follower_lag_ms = RULES["follower.lag.ms"].parse("follower.lag.ms", lag_ms)

    def drop_connections(self) -> None:
        """As a network fault would. It has been done when this returns."""

        async def drop() -> None:
            self.connections.drop_all()

        asyncio.run_coroutine_threadsafe(drop(), self._loop).result()

    def observe(self) -> Run:
        """The run so far. It has only recent requests, and the gauges' present values."""
        requests, totals, queued = self._pool.observe()
        now_ms = self.broker.clock.now_ms
        trace = Trace(
            requests, {name: PurgatoryTrace() for name in self.purgatories}, totals=totals
        )
        trace.logs = self._pool.logs.states()
        trace.request_queue.set(now_ms, queued)
        for name, purgatory in self.purgatories.items():
            trace.purgatories[name].expired = purgatory.expired
            if self.settings.handler_mode == "park":
                trace.purgatories[name].watched.set(now_ms, purgatory.watched)
                trace.purgatories[name].num_delayed.set(now_ms, purgatory.num_delayed)
        for number, partition in enumerate(list(self.broker.partitions.values())):
            with partition.lock:
                trace.isr_changes.append(IsrChange(now_ms, number, sorted(partition.isr)))
        return Run(replace(self.settings, duration_ms=math.ceil(now_ms)), trace)

    def close(self) -> None:
        """Drop every connection, and join every thread. The records are lost."""
        if not self.is_closed:
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()
            self._pool.close()
            # Closing ends a group's waits, and each may begin another, which nobody is left for.
            nowhere = DelayedOperationPurgatory("Closing", clock=ManualClock(), timer=HeapTimer)
            self.coordinator.rebalance_purgatory = self.coordinator.heartbeat_purgatory = nowhere
            for purgatory in self.purgatories.values():
                purgatory.close()
            self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _run(self, listener: socket.socket) -> None:
        self._loop.run_until_complete(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        listening = await self._loop.create_server(
            self.connections.protocol, sock=listener, backlog=1024
        )
        self._spawn(self._shrink_isrs())
        await self._stopping.wait()
        listening.close()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others)
        await asyncio.sleep(0)  # the sockets close on the loop's next turn

    async def _shrink_isrs(self) -> None:
        while True:
            await asyncio.sleep(min(isr_check_period_ms(self.settings) / 1000, 3600))
            self._pool.shrink_isrs()

    def _start_followers(self, keys: list[TopicPartition], replicas: int) -> None:
        def start() -> None:
            last = replicas - 1
            for replica_id in range(1, last):
                self._spawn(follow(self.settings, self._pool, keys, replica_id, lambda: 0))
            if last:
                self._spawn(
                    follow(self.settings, self._pool, keys, last, lambda: self.follower_lag_ms)
                )

        self._loop.call_soon_threadsafe(start)

    def _recount_replies(self) -> None:
        self._loop.call_soon_threadsafe(self.connections.recount_replies)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(self._loop.create_task(work))


def _checked(settings: Settings) -> Settings:
    for name, most in _LIMITS.items():
        if settings.get(name) > most:
            raise SettingsError(f"a server's {name} is at most {most}, not {settings.get(name)}.")
    return settings


def start_broker(
    settings: Mapping[str, object] | None = None, parts: Parts | None = None, *, port: int = 0
) -> Server:
    """For a notebook: stops the server that the last call started, and starts another."""
    with contextlib.suppress(IndexError):
        _started.pop().close()
    _started.append(Server(settings, parts, port=port))
    return _started[0]
