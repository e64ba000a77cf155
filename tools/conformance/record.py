"""Records a real Kafka for the lessons: sweeps of three settings, and dumps of its metrics."""

import contextlib
import gzip
import io
import json
import queue
import subprocess
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

from purgatory_lab.oncall.readers.formats import read_dump
from purgatory_lab.oncall.recordings import (
    FOLDER,
    IDLE_PARTITIONS,
    RECORDED_BROKERS,
    SWEEPS,
    model_median,
    sweep_settings,
)
from purgatory_lab.sim import simulate
from tools.conformance import jars
from tools.conformance.scenarios import Stage, idle_polls
from tools.conformance.targets import LAG_LIMIT_MS, MBEANS, RECORD, Kafka, metrics, real_kafka
from tools.raw_client import RawClient, fetch_frame, produce_frame, values_in

_LOG_LINES_KEPT = 400
_WHOLE_DUMPS = jars.HERE.parents[1] / "tests" / "oncall" / "whole_dumps"


def send_load(kafka: Kafka, given: Mapping[str, float]) -> list[bytes]:
    """Send the produces that a simulation has, at the same times, beside one consumer.

    Returns the request log's lines for that topic.
    """
    run = simulate(given)
    settings, times_ms = (
        run.settings,
        [r.created_ms for r in run.trace.requests if r.kind == "Produce"],
    )
    topic = kafka.new_topic(min_isr=settings.min_insync_replicas)
    free: queue.SimpleQueue[RawClient] = queue.SimpleQueue()
    clients = [RawClient(kafka.port) for _ in range(settings.producers + 1)]
    for client in clients[1:]:
        free.put(client)
    request = produce_frame(RECORD, topic, timeout_ms=settings.request_timeout_ms)

    def produce() -> None:
        client = free.get()
        client.send(request).receive_frame()
        free.put(client)

    def consume() -> None:
        offset = 1
        while time.monotonic() < start + settings.duration_ms / 1000:
            poll = fetch_frame(offset, topic, settings.fetch_min_bytes, settings.fetch_max_wait_ms)
            offset += len(values_in(clients[0].send(poll).fetched().records or b""))

    kafka.set_follower_lag(settings.follower_lag_ms)
    skipped = kafka.request_log.stat().st_size
    with ThreadPoolExecutor(len(clients)) as pool:
        start = time.monotonic()
        work = [pool.submit(consume)]
        for at_ms in times_ms:
            time.sleep(max(0, start + at_ms / 1000 - time.monotonic()))
            work.append(pool.submit(produce))
        time.sleep(max(0, start + settings.duration_ms / 1000 - time.monotonic()))
        lines = kafka.request_log.read_bytes()[skipped:].splitlines(keepends=True)
        for future in work:
            future.result()
    for client in clients:
        client.close()
    # The controller shares this log, and its followers fetch too.
    return [
        line for line in lines if b'"listener":"CONTROLLER"' not in line and line.endswith(b"\n")
    ]


def sweeps() -> bool:
    recording: dict[str, object] = {
        "kafka": jars.VERSION,
        "command": "make conformance ARGS=sweeps",
    }
    hits = []
    with real_kafka() as kafka:
        with contextlib.ExitStack() as stack:
            stage = Stage(kafka, stack)
            stage.set_up(partitions=IDLE_PARTITIONS, replicas=1)
            recording["idle polls"] = list(
                idle_polls(stage, IDLE_PARTITIONS, every=100, total=2400)
            )
        send_load(kafka, {"duration.ms": 8000, "produce.rate": 200})  # for the JVM to warm up
        for name, sweep in SWEEPS.items():
            points = []
            for value in sweep.values:
                lines = send_load(kafka, sweep_settings(name, value))
                kafka.set_follower_lag(0)
                median = (
                    read_dump(io.BytesIO(b"".join(lines)), "log")
                    .snapshots[0]
                    .get("RemoteTimeMs", sweep.kind, "p50")
                )
                assert median is not None
                gauges = {
                    f"{key.of} {key.metric}": size
                    for key, size in metrics(kafka).values.items()
                    if key.stat == "value" and key.of in ("Fetch", "Produce")
                }
                points.append({"value": value, "RemoteTimeMs": median, "gauges afterwards": gauges})
                model = model_median(name, value)
                hits.append(abs(model - median) <= max(5, median / 10))
                print(
                    f"{name}={value}: Kafka {median}, ours {model}{'' if hits[-1] else ', a miss'}",
                    flush=True,
                )
            recording[name] = points
    (FOLDER / "sweeps.json").write_text(json.dumps(recording) + "\n", encoding="utf-8")
    print(f"{sum(hits)} of {len(hits)} points are within 10% or 5 ms.")
    return sum(hits) >= 0.9 * len(hits)


def _jmx_tool(kafka: Kafka, form: str, mbeans: Iterable[str]) -> bytes:
    url = f"service:jmx:rmi:///jndi/rmi://127.0.0.1:{kafka.jmx_port}/jmxrmi"
    options = ["--jmx-url", url, "--one-time", "true", "--report-format", form]
    options += [word for mbean in mbeans for word in ("--object-name", mbean)]
    output = subprocess.check_output(jars.java("org.apache.kafka.tools.JmxTool", *options))
    return output.replace(bytes(kafka.request_log.parent), b"/var/lib/kafka")


def dumps() -> bool:
    """Each on a new cluster, since a broker's counters cover its whole life."""
    for name, fault in RECORDED_BROKERS.items():
        with real_kafka() as kafka:
            load = {
                "duration.ms": 15_000,
                "produce.rate": 50,
                "replica.lag.time.max.ms": LAG_LIMIT_MS,
            }
            lines = send_load(kafka, load | fault)
            files = {
                "prom": kafka.scrape(),
                "tsv": _jmx_tool(kafka, "tsv", MBEANS),
                "log": b"".join(lines[-_LOG_LINES_KEPT:]),
            }
            for form in ("original", "properties", "csv", "tsv") * (name == "healthy"):
                whole = gzip.compress(_jmx_tool(kafka, form, ["kafka.*:*"]), mtime=0)
                (_WHOLE_DUMPS / f"{form}.gz").write_bytes(whole)
        for ending, data in files.items():
            (FOLDER / f"{name}.{ending}.gz").write_bytes(gzip.compress(data, mtime=0))
        print(f"Recorded {name}.", flush=True)
    return True
