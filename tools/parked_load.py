"""How long does a produce take while many fetches wait? `python -m tools.parked_load`

The server is a process of its own. Each connection holds one fetch on a quiet topic.
"""

import statistics
import subprocess
import sys
import time

import psutil

from purgatory_lab.cli.serving import allow_many_connections
from tools.raw_client import RawClient, batch, fetch_frame, produce_frame


def measure(mode: str, connections: int, wait_ms: int, produces: int) -> None:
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
            print(
                f"{mode}: {len(consumers):,} fetches of {wait_ms:,} ms. Threads: {threads}, then "
                f"{psutil.Process(server.pid).num_threads()}. {produces} acks=all produces: median "
                f"{statistics.median(times_ms):,.1f} ms, worst {max(times_ms):,.1f} ms."
            )
        finally:
            server.kill()


if __name__ == "__main__":
    allow_many_connections()
    measure("park", 2000, 60_000, produces=200)
    measure("block", 2000, 500, produces=1)  # with a longer wait, it would take hours
