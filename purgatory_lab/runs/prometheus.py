"""A run's metrics, as jmx_exporter with its stock Kafka rules would give them."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Metric, generate_latest, start_http_server

from purgatory_lab.runs.metrics import TIMINGS
from purgatory_lab.runs.run import Run
from purgatory_lab.runs.trace import Kind

_QUANTILES = {"0.50": "p50", "0.99": "p99", "0.999": "p999"}

Sample = tuple[str, dict[str, str], float]


class _Collector:
    def __init__(self, observe: Callable[[], Run]) -> None:
        self._observe = observe

    def collect(self) -> list[Metric]:
        families: dict[str, Metric] = {}
        for name, labels, value in _samples(self._observe()):
            family = families.setdefault(name, Metric(name, "From Purgatory Lab", "unknown"))
            family.add_sample(name, labels, value)
        return list(families.values())


def prometheus_text(run: Run) -> bytes:
    return generate_latest(_registry(lambda: run))


@contextlib.contextmanager
def serve_metrics(observe: Callable[[], Run], host: str, port: int) -> Iterator[str]:
    """Serve them over HTTP, and give the address."""
    server, thread = start_http_server(port, host, _registry(observe))
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics"
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


def _registry(observe: Callable[[], Run]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Collector(observe))
    return registry


def _samples(run: Run) -> Iterator[Sample]:
    report, settings, totals = run.report(), run.settings, run.totals()
    requests = "kafka_network_requestmetrics"
    for kind, figures in report["requests"].items():
        label = {"request": kind}
        errors: Counter[str] = Counter()
        for (answered, error), count in totals.answers.items():
            if answered.startswith(kind):  # Fetch is both of its halves
                errors[error.name] += count
        yield f"{requests}_requests_total", label, errors.total()
        for name, count in errors.items():
            yield f"{requests}_errors_total", label | {"error": name}, count
        for timing in TIMINGS:
            yield f"{requests}_{timing.lower()}_count", label, errors.total()
            for quantile, stat in _QUANTILES.items():
                # With no samples Kafka reports 0, and leaves it to the count to say so.
                yield (
                    f"{requests}_{timing.lower()}",
                    label | {"quantile": quantile},
                    figures[timing][stat] or 0,
                )
    for name, gauges in report["purgatories"].items():
        for gauge in ("PurgatorySize", "NumDelayedOperations"):
            metric = f"kafka_server_delayedoperationpurgatory_{gauge.lower()}"
            yield metric, {"delayedOperation": name}, gauges[gauge]["last"]
    for who in ("consumer", "follower"):
        expired = totals.expired[Kind(f"Fetch{who.title()}")]
        yield "kafka_server_delayedfetchmetrics_expires_total", {"fetcherType": who}, expired
    yield (
        "kafka_server_delayedproducemetrics_expires_total",
        {},
        report["purgatories"]["Produce"]["expired"],
    )
    yield (
        "kafka_server_kafkarequesthandlerpool_requesthandleravgidle_percent",
        {},
        run.handler_idle(),
    )
    yield "kafka_network_requestchannel_requestqueuesize", {}, run.trace.request_queue.last
    yield "kafka_server_brokertopicmetrics_bytesout_total", {}, totals.bytes_out
    for name, size in (
        ("underreplicatedpartitions", settings.replication_factor),
        ("underminisrpartitioncount", settings.min_insync_replicas),
    ):
        yield f"kafka_server_replicamanager_{name}", {}, run.partitions_with_isr_below(size)
