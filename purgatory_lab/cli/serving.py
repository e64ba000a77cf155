"""`purgatory-lab serve`."""

import contextlib
import errno
import ipaddress
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from purgatory_lab.cli.options import Folder, Mine, Pairs, chosen_parts, read_settings
from purgatory_lab.cli.terminal import complain
from purgatory_lab.course.errors import CourseError
from purgatory_lab.sim import SettingsError

if TYPE_CHECKING:
    from purgatory_lab.server import Server

_USED_FROM_A_RUN = ("partitions", "replication.factor", "follower.lag.ms", "handler.mode")
_UNUSED_OF_A_BROKER = ("num.network.threads", "queued.max.requests")
_FILES_WANTED = 8192


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 9092,
    pairs: Pairs = None,
    mine: Mine = False,
    blocking: Annotated[
        bool, typer.Option("--blocking", help="A waiting request keeps its handler.")
    ] = False,
    metrics_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve Prometheus text there.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    folder: Folder = None,
) -> None:
    """Run the broker on TCP, for real Kafka clients. Type `lag MS` to slow its last follower."""
    from purgatory_lab.runs.prometheus import serve_metrics
    from purgatory_lab.server import Server

    reader = read_settings([], pairs or [], is_for_a_broker=True)
    settings = {name: reading.value for name, reading in reader.readings.items()}
    if blocking:
        settings["handler.mode"] = "block"
    unused = [
        r.key
        for r in reader.readings.values()
        if r.read_as in _UNUSED_OF_A_BROKER
        or (r.role != "broker" and r.read_as not in _USED_FROM_A_RUN)
    ]
    if unused := [*unused, *reader.ignored]:
        complain(f"Ignored, because a server does not use them: {', '.join(unused)}")
    parts = chosen_parts(mine, folder)
    allow_many_connections()
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, signal.default_int_handler)
        with _naming_the_port(host, port):
            server = stack.enter_context(Server(settings, parts, port=port, host=host))
        metrics_url = None
        if metrics_port is not None:
            with _naming_the_port(host, metrics_port):
                metrics_url = stack.enter_context(
                    serve_metrics(server.observe, server.host, metrics_port)
                )
        if not ipaddress.ip_address(server.host).is_loopback:
            complain(
                "warning: there is no authentication. Anyone who can reach this can read and write."
            )
        print(f"listening on {server.address}", flush=True)
        if metrics_url:
            print(f"metrics at {metrics_url}", flush=True)
        print(
            f"Records are kept in memory only. Past {server.budget.records_bytes // 2**20} MiB, "
            "the oldest records are dropped.\nType `lag 200` to slow the last follower. "
            "Ctrl-C stops.",
            flush=True,
        )
        if sys.platform != "win32":
            signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # in the background, a read just fails
        threading.Thread(target=_read_commands, args=(server,), daemon=True).start()
        while not threading.Event().wait(0.2):  # on Windows, Ctrl-C ends no untimed wait
            continue


@contextlib.contextmanager
def _naming_the_port(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CourseError(f"port {port} is in use. Choose another, or 0 for any.") from None
        raise CourseError(f"cannot listen on {host}, port {port}: {error.strerror}.") from None


def allow_many_connections() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _FILES_WANTED if hard == resource.RLIM_INFINITY else min(_FILES_WANTED, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _read_commands(server: "Server") -> None:
    # Unbuffered, because Python cannot exit while a thread is inside sys.stdin.
    with contextlib.suppress(OSError):
        while typed := os.read(0, 1024):
            for line in filter(str.strip, typed.decode(errors="replace").splitlines()):
                word, _, value = line.strip().partition(" ")
                try:
                    if word != "lag":
                        raise SettingsError("the one command is `lag MS`.")
                    server.set_follower_lag(value)
                    print(f"follower.lag.ms is {server.follower_lag_ms}", flush=True)
                except SettingsError as error:
                    complain(f"error: {error}")
