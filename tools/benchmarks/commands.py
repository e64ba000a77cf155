"""What the commands cost: `serve` with many fetches parked, `explain` and `simulate`."""

import gzip
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from purgatory_lab.cli.serving import allow_many_connections
from purgatory_lab.oncall.recordings import recorded_dump
from tools.raw_client import RawClient, batch, fetch_frame, produce_frame


def _serve(mode: str, connections: int, wait_ms: int, produces: int) -> str:
    """The server is a process of its own. Each connection holds one fetch on a quiet topic."""
    command = [
        sys.executable,
        "-m",
        "purgatory_lab",
        "serve",
        "--port=0",
        f"--set=handler.mode={mode}",
    ]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        try:
            port = int(server.stdout.readline().rpartition(":")[2])
            producer = RawClient(port)
            producer.create("t", "quiet")
            threads = psutil.Process(server.pid).num_threads()
            fetch = fetch_frame(topic="quiet", wait_ms=wait_ms)
            consumers = [RawClient(port).send(fetch) for _ in range(connections)]
            time.sleep(1 if mode == "park" else 0.2)  # for the last of them to be read
            producer.socket.settimeout(600)
            times_ms = []
            for _ in range(produces):
                start = time.perf_counter()
                assert producer.send(produce_frame(batch(b"x"))).produced().error_code == 0
                times_ms.append((time.perf_counter() - start) * 1000)
            return (
                f"{mode}: {len(consumers):,} fetches of {wait_ms:,} ms. Threads: {threads}, then "
                f"{psutil.Process(server.pid).num_threads()}. {produces} acks=all produces: median "
                f"{statistics.median(times_ms):,.1f} ms, worst {max(times_ms):,.1f} ms."
            )
        finally:
            server.kill()


def parked_fetches() -> str:
    allow_many_connections()
    return f"{_serve('park', 2000, 60_000, produces=200)} {_serve('block', 200, 500, produces=1)}"


def _elapsed_s(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "purgatory_lab", *arguments], capture_output=True, check=True
    )
    return time.perf_counter() - start


def explain() -> str:
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for name, least_bytes in (("healthy.prom", 1), ("healthy.log", 100_000_000)):
            data, path = gzip.decompress(recorded_dump(name)), Path(folder, name)
            path.write_bytes(data * math.ceil(least_bytes / len(data)))
            elapsed_s = _elapsed_s("explain", str(path))
            times.append(f"{path.stat().st_size / 1e6:.1f} MB of {name}, {elapsed_s:.1f} s")
    return f"explain: {'; '.join(times)}."


def simulate() -> str:
    settings = "partitions=200", "produce.rate=500", "consumers=3", "duration.ms=10000"
    elapsed_s = _elapsed_s("simulate", *(f"--set={setting}" for setting in settings))
    return f"simulate: {elapsed_s:.0f} s for {', '.join(settings)}."
