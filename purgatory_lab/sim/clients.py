"""The load: producers, consumers and followers. Each connection carries one request at a time."""

import itertools
import math
import random
from collections import deque
from functools import partial

from purgatory_lab.broker.log import Batch
from purgatory_lab.broker.messages import (
    Error,
    FetchPartition,
    FetchRequest,
    ProduceRequest,
    Response,
    TopicPartition,
)
from purgatory_lab.runs.fetching import first_follower_fetch, next_fetch
from purgatory_lab.runs.trace import RequestTrace
from purgatory_lab.sim.cluster import Cluster
from purgatory_lab.sim.network import Connection


class Producers:
    """Produces arrive at random, and queue here when every connection is waiting for an answer."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        settings = cluster.settings
        self._random = random.Random(str(settings.seed))
        self._keys = itertools.cycle(cluster.keys)
        self._batch = Batch(settings.produce_bytes)
        self._free = deque(
            cluster.network.connect(f"producer {n}") for n in range(settings.producers)
        )
        self._backlog: deque[float] = deque()
        self._sent: dict[TopicPartition, list[RequestTrace]] = {key: [] for key in cluster.keys}
        if settings.producers and settings.produce_rate:
            self._await_next()

    def delivery_ms(self, deliveries: list["Delivery"]) -> list[float]:
        """For each batch that reached a consumer, how long after it was created."""
        stored = (Error.NONE, Error.REQUEST_TIMED_OUT, Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND)
        in_log = {
            key: sorted(
                (r for r in sent if r.error in stored and not math.isnan(r.waiting_ms)),
                key=lambda request: request.waiting_ms,
            )
            for key, sent in self._sent.items()
        }
        return [
            at_ms - request.created_ms
            for key, first, stop, at_ms in deliveries
            for request in in_log[key][first:stop]
        ]

    def _await_next(self) -> None:
        gap_ms = -math.log(1 - self._random.random()) * 1000 / self._cluster.settings.produce_rate
        if gap_ms <= self._cluster.settings.duration_ms:
            # Rounded, because the last bit of a logarithm differs between platforms.
            self._cluster.loop.after(round(gap_ms, 6), self._arrive)

    def _arrive(self) -> None:
        self._backlog.append(self._cluster.loop.now_ms)
        self._send()
        self._await_next()

    def _send(self) -> None:
        cluster, settings = self._cluster, self._cluster.settings
        if self._backlog and self._free:
            connection, key = self._free.popleft(), next(self._keys)
            request = ProduceRequest({key: self._batch}, settings.acks, settings.request_timeout_ms)
            trace = cluster.network.send(connection, request, partial(self._answered, connection))
            trace.created_ms = self._backlog.popleft()
            self._sent[key].append(trace)
        cluster.trace.client_backlog.set(cluster.loop.now_ms, len(self._backlog))

    def _answered(self, connection: Connection, response: Response) -> None:
        self._free.append(connection)
        self._send()


Delivery = tuple[TopicPartition, int, int, float]  # first offset, end offset, time of arrival


class Fetcher:
    """A consumer or a follower: it asks again as soon as it is answered, or after `lag_ms`
    if the answer held records."""

    def __init__(self, cluster: Cluster, name: str, first: FetchRequest, lag_ms: float = 0) -> None:
        self._cluster = cluster
        self._connection = cluster.network.connect(name)
        self._lag_ms = lag_ms
        self.deliveries: list[Delivery] = []
        self._fetch(first)

    def _fetch(self, request: FetchRequest | None) -> None:
        if request:
            self._cluster.network.send(self._connection, request, partial(self._answered, request))

    def _answered(self, request: FetchRequest, response: Response) -> None:
        following, served = next_fetch(request, response)
        if request.replica_id is None:
            self.deliveries += [(*span, self._cluster.loop.now_ms) for span in served]
        if served and self._lag_ms:
            self._cluster.loop.after(self._lag_ms, self._fetch, following)
        else:
            self._fetch(following)


def start_followers(cluster: Cluster) -> None:
    s = cluster.settings
    for replica_id in range(1, s.replication_factor):
        request = first_follower_fetch(s, cluster.keys, replica_id)
        lag_ms = s.follower_lag_ms if replica_id == s.replication_factor - 1 else 0
        Fetcher(cluster, f"follower {replica_id}", request, lag_ms)


def start_consumers(cluster: Cluster) -> list[Fetcher]:
    s = cluster.settings
    wanted = [FetchPartition(key, 0, s.max_partition_fetch_bytes, 0) for key in cluster.keys]
    request = FetchRequest(wanted, s.fetch_min_bytes, s.fetch_max_wait_ms, s.fetch_max_bytes)
    return [Fetcher(cluster, f"consumer {n}", request) for n in range(s.consumers)]
