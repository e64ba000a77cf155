"""Three real brokers, to which a failover story's steps can be done. Node 3 is their controller."""

import contextlib
import itertools
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient
from kafka.admin import NewTopic

from purgatory_lab.broker import Error
from purgatory_lab.failover import History
from purgatory_lab.failover.settings import Settings
from tools.conformance import jars
from tools.conformance.proxy import FollowerProxy
from tools.conformance.targets import FORMAT_STORAGE, free_ports, write_settings
from tools.raw_client import RawClient, batch, fetch_frame, produce_frame, values_in

_CONTROLLER = 3
_SESSION_MS = 3000
_PATIENCE_S = 180


class Brokers:
    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self._folder, self._names = folder, itertools.count()
        *ports, voter_port = free_ports(7)
        self._ports, self._proxies = ports[:3], [FollowerProxy(port) for port in ports[3:]]
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._running: set[int] = set()
        common = {
            "controller.quorum.voters": f"{_CONTROLLER}@127.0.0.1:{voter_port}",
            "broker.session.timeout.ms": _SESSION_MS,
            "broker.heartbeat.interval.ms": 300,
            "auto.leader.rebalance.enable": "false",
            "initial.broker.registration.timeout.ms": 1000 * _PATIENCE_S,
        }
        listener = f"CONTROLLER://127.0.0.1:{voter_port}"
        own = {"process.roles": "controller", "listeners": listener}
        write_settings(folder, _CONTROLLER, common | own)
        for node, proxy in enumerate(self._proxies):
            threading.Thread(target=stack.enter_context(proxy).serve_forever, daemon=True).start()
            stack.callback(proxy.shutdown)
            listeners = f"CLIENT://127.0.0.1:{ports[node]},PEER://127.0.0.1:"
            own = {
                "process.roles": "broker",
                "listeners": f"{listeners}{proxy.leader_port}",
                "advertised.listeners": f"{listeners}{proxy.port}",
            }
            write_settings(folder, node, common | own)
        for node in (_CONTROLLER, 0, 1, 2):
            stack.callback(self._kill, node)
            self._start(node)

    def play(self, steps: Sequence[str], settings: Settings) -> History:
        """The steps must end every fault that they begin."""
        self._topic, self._history = f"story-{next(self._names)}", History(settings)
        self._answers: list[threading.Thread] = []
        config = {
            "retention.ms": "-1",  # the records are dated 1970
            "min.insync.replicas": str(settings.min_insync_replicas),
            "unclean.leader.election.enable": str(settings.unclean_leader_election_enable).lower(),
        }
        address = f"127.0.0.1:{self._ports[0]}"
        with contextlib.closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
            topic = NewTopic(self._topic, replica_assignments={0: [0, 1, 2]}, topic_configs=config)
            admin.create_topics([topic])
        self._await_full_isr()
        for step in steps:
            self._do(*step.split()[:2])
        self._await_full_isr()
        for thread in self._answers:
            thread.join()
        with contextlib.closing(RawClient(self._ports[self._partition().leader_id])) as client:
            fetched = client.send(fetch_frame(0, self._topic, wait_ms=2000)).fetched()
        if fetched.error_code:
            raise RuntimeError(f"the log could not be read: {fetched}")
        self._history.log = [*map(int, values_in(fetched.records or b""))]
        return self._history

    def _do(self, kind: str, target: str = "") -> None:
        if kind == "Send":
            self._send()
        elif kind == "Wait":  # for a commit, or for the controller to give up on a broker
            time.sleep(1 if int(target) < 900 else 2 * _SESSION_MS / 1000)
        elif kind in ("Cut", "Mend"):
            for leader, follower in itertools.permutations(map(int, target.split("-"))):
                held = self._proxies[leader].held
                (held.add if kind == "Cut" else held.discard)(follower)
        elif kind == "Restart":
            self._start(int(target))
        elif kind in ("Pause", "Resume"):
            is_paused, node = kind == "Pause", int(target)
            self._processes[node].send_signal(signal.SIGSTOP if is_paused else signal.SIGCONT)
            self._running ^= {node}
        else:
            self._kill(int(target))
            if kind == "Wipe":
                shutil.rmtree(self._folder / f"data-{target}")

    def _send(self) -> None:
        record, told = len(self._answers) + 1, self._history.told
        client = RawClient(self._ports[self._partition().leader_id])
        client.send(produce_frame(batch(b"%d" % record), self._topic, self._history.settings.acks))

        def await_answer() -> None:
            with contextlib.closing(client):
                try:
                    told[record] = Error(client.produced().error_code)
                except ConnectionError:
                    told[record] = Error.NETWORK_EXCEPTION

        self._answers.append(threading.Thread(target=await_answer))
        self._answers[-1].start()
        time.sleep(0.5)  # for it to be appended

    def _start(self, node: int) -> None:
        file = self._folder / f"{node}.properties"
        if not (self._folder / f"data-{node}").exists():
            subprocess.run(jars.java(*FORMAT_STORAGE, file), stdout=subprocess.DEVNULL, check=True)
        self._processes[node] = subprocess.Popen(
            jars.java("kafka.Kafka", file), cwd=self._folder, stdout=subprocess.DEVNULL
        )
        if node != _CONTROLLER:
            _await(lambda: node in (each.node_id for each in self._metadata(node).brokers))
            self._running.add(node)

    def _kill(self, node: int) -> None:
        self._running.discard(node)
        if process := self._processes.pop(node, None):
            process.kill()
            process.wait()

    def _metadata(self, node: int, *topics: str) -> Any:
        with contextlib.closing(RawClient(self._ports[node])) as client:
            return client.call("Metadata", topics=[{"name": name} for name in topics])

    def _partition(self) -> Any:
        return self._metadata(min(self._running), self._topic).topics[0].partitions[0]

    def _await_full_isr(self) -> None:
        _await(lambda: len(self._partition().isr_nodes) == 3)
        time.sleep(2)  # for the followers to fetch


def _await(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, IndexError):
            if holds():
                return
        time.sleep(0.3)
    raise TimeoutError("Kafka did not settle")
