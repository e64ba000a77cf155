"""A simulated run's metrics, as jmx_exporter with its stock Kafka rules would give them."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, generate_latest

from purgatory_lab.broker.metrics import TIMINGS
from purgatory_lab.sim import Run

_QUANTILES = {"0.50": "p50", "0.99": "p99", "0.999": "p999"}

Sample = tuple[str, dict[str, str], float]


def prometheus_text(run: Run) -> bytes:
    families: dict[str, Metric] = {}
    for name, labels, value in _samples(run):
        family = families.setdefault(
            name, Metric(name, "From a Purgatory Lab simulation", "unknown")
        )
        family.add_sample(name, labels, value)

    class Families:
        def collect(self) -> list[Metric]:
            return list(families.values())

    registry = CollectorRegistry()
    registry.register(Families())
    return generate_latest(registry)


def _samples(run: Run) -> Iterator[Sample]:
    report, settings = run.report(), run.settings
    requests = "kafka_network_requestmetrics"
    for kind, figures in report["requests"].items():
        label = {"request": kind}
        yield f"{requests}_requests_total", label, figures["count"]
        for error, count in figures["errors"].items():
            yield f"{requests}_errors_total", label | {"error": error}, count
        for timing in TIMINGS:
            yield f"{requests}_{timing.lower()}_count", label, figures["count"]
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
        expired = report["requests"][f"Fetch{who.title()}"]["released"].get("deadline", 0)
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
    sent = sum(request.size_bytes for request in run.trace.finished("FetchConsumer"))
    yield "kafka_server_brokertopicmetrics_bytesout_total", {}, sent
    for name, size in (
        ("underreplicatedpartitions", settings.replication_factor),
        ("underminisrpartitioncount", settings.min_insync_replicas),
    ):
        yield f"kafka_server_replicamanager_{name}", {}, run.partitions_with_isr_below(size)
