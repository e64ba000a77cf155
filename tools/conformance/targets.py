"""Two brokers with one interface: a real three-node KRaft cluster, and ours."""

import contextlib
import io
import itertools
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from kafka import KafkaAdminClient
from kafka.admin import NewTopic

from purgatory_lab.oncall.readers.formats import read_dump
from purgatory_lab.oncall.snapshot import Snapshot
from purgatory_lab.runs.prometheus import prometheus_text
from purgatory_lab.server import Server
from tools.conformance import jars
from tools.conformance.proxy import FollowerProxy
from tools.raw_client import RawClient, batch, produce_frame

LAG_LIMIT_MS = 4000
SEGMENT_BYTES = 1024 * 1024
RECORD = batch(bytes(930))  # 1,000 bytes in the log
MBEANS = (
    "kafka.network:type=RequestMetrics,request=Produce,*",
    "kafka.network:type=RequestMetrics,request=Fetch*,*",
    "kafka.server:type=Delayed*,*",
    "kafka.server:type=ReplicaManager,name=Under*",
    "kafka.server:type=KafkaRequestHandlerPool,*",
    "kafka.server:type=BrokerTopicMetrics,name=BytesOutPerSec",
)
FORMAT_STORAGE = ("kafka.tools.StorageTool", "format", "-t", "PurgatoryLabConformanQ", "-c")

_PATIENCE_S = 180
_LOGGING = """\
appender.file.type = File
appender.file.name = file
appender.file.fileName = ${sys:course.log}
appender.file.layout.type = PatternLayout
appender.file.layout.pattern = [%d] %p %m (%c)%n
rootLogger.level = WARN
rootLogger.appenderRef.file.ref = file
logger.requests.name = kafka.request.logger
logger.requests.level = ${sys:course.requests}
"""


class Target(Protocol):
    @property
    def port(self) -> int: ...

    def new_topic(self, partitions: int = 1, replicas: int = 3, min_isr: int = 1) -> str:
        """Led by the broker at `port`. Each partition has one committed record, at offset 0."""

    def set_follower_lag(self, lag_ms: float) -> None: ...

    def scrape(self) -> bytes: ...


def metrics(target: Target) -> Snapshot:
    return read_dump(io.BytesIO(target.scrape()), "scrape").snapshots[0]


def _warm_up(port: int, topic: str, partitions: int) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    with contextlib.closing(RawClient(port)) as client:
        client.create(topic)
        for partition in range(partitions):
            while (
                code := client.send(produce_frame(RECORD, topic, partition=partition))
                .produced()
                .error_code
            ):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{topic} still gives error {code}")
                time.sleep(0.1)


class Ours:
    """What `purgatory-lab serve` runs. Its settings are for all topics, so each gets a server."""

    def __init__(self) -> None:
        self._server = Server()

    @property
    def port(self) -> int:
        return int(self._server.port)

    def new_topic(self, partitions: int = 1, replicas: int = 3, min_isr: int = 1) -> str:
        self._server.close()
        shape = {
            "partitions": partitions,
            "replication.factor": replicas,
            "min.insync.replicas": min_isr,
        }
        self._server = Server(
            shape | {"replica.lag.time.max.ms": LAG_LIMIT_MS, "log.segment.bytes": SEGMENT_BYTES}
        )
        _warm_up(self.port, "t", partitions)
        return "t"

    def set_follower_lag(self, lag_ms: float) -> None:
        self._server.set_follower_lag(lag_ms)

    def scrape(self) -> bytes:
        return prometheus_text(self._server.observe())

    def close(self) -> None:
        self._server.close()


class Kafka:
    """Node 0 is the controller, and leads every partition. Everything listens on loopback."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self._folder, self._names = folder, itertools.count()
        ports = free_ports(9)
        self.port, self.jmx_port, self._metrics_port, self._controller_port = ports[0], *ports[6:]
        self.request_log = folder / "0.log"
        self._proxy = stack.enter_context(FollowerProxy(ports[3]))
        threading.Thread(target=self._proxy.serve_forever, daemon=True).start()
        stack.callback(self._proxy.shutdown)
        (folder / "log4j2.properties").write_text(_LOGGING, encoding="utf-8")
        (folder / "exporter.yml").write_text(
            f"includeObjectNames: {list(MBEANS)}", encoding="utf-8"
        )
        files = [self._configure(node, ports[node], ports[3 + node]) for node in range(3)]
        for formatting in [
            subprocess.Popen(jars.java(*FORMAT_STORAGE, file), stdout=subprocess.DEVNULL)
            for file in files
        ]:
            if formatting.wait():
                raise RuntimeError("Kafka could not format its storage")
        for node, file in enumerate(files):
            command = jars.java("kafka.Kafka", file, options=self._options(node))
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
        for port in ports[:3]:
            self._await_broker(port)
        self._admin = KafkaAdminClient(bootstrap_servers=f"127.0.0.1:{self.port}")
        stack.callback(self._admin.close)

    def new_topic(self, partitions: int = 1, replicas: int = 3, min_isr: int = 1) -> str:
        name = f"topic-{next(self._names)}"
        assignment = {partition: list(range(replicas)) for partition in range(partitions)}
        config = {"min.insync.replicas": str(min_isr), "segment.bytes": str(SEGMENT_BYTES)}
        self._admin.create_topics(
            [NewTopic(name, replica_assignments=assignment, topic_configs=config)]
        )
        _warm_up(self.port, name, partitions)
        return name

    def set_follower_lag(self, lag_ms: float) -> None:
        self._proxy.lag_ms = lag_ms

    def scrape(self) -> bytes:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self._metrics_port}/metrics") as response:
            return bytes(response.read())

    def _configure(self, node: int, client_port: int, peer_port: int) -> Path:
        controller = f",CONTROLLER://127.0.0.1:{self._controller_port}" if node == 0 else ""
        client = f"CLIENT://127.0.0.1:{client_port}"
        seen_by_peers = self._proxy.port if node == 0 else peer_port
        settings = {
            "process.roles": "broker,controller" if node == 0 else "broker",
            "controller.quorum.voters": f"0@127.0.0.1:{self._controller_port}",
            "listeners": f"{client},PEER://127.0.0.1:{peer_port}{controller}",
            "advertised.listeners": f"{client},PEER://127.0.0.1:{seen_by_peers}",
            "replica.lag.time.max.ms": LAG_LIMIT_MS,
        }
        return write_settings(self._folder, node, settings)

    def _options(self, node: int) -> tuple[str, ...]:
        logging = (
            f"-Dlog4j2.configurationFile={self._folder / 'log4j2.properties'}",
            f"-Dcourse.log={self._folder / f'{node}.log'}",
            f"-Dcourse.requests={'WARN' if node else 'DEBUG'}",
        )
        jmx = {
            "host": "127.0.0.1",
            "port": self.jmx_port,
            "rmi.port": self.jmx_port,
            "ssl": "false",
            "authenticate": "false",
        }
        watched = (
            f"-javaagent:{jars.exporter()}=127.0.0.1:{self._metrics_port}:exporter.yml",
            "-Djava.rmi.server.hostname=127.0.0.1",
            *(f"-Dcom.sun.management.jmxremote.{name}={value}" for name, value in jmx.items()),
        )
        return logging if node else logging + watched

    def _await_broker(self, port: int) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError), contextlib.closing(RawClient(port)) as client:
                if len(client.call("Metadata", topics=[]).brokers) == 3:
                    return
            time.sleep(0.5)
        raise TimeoutError(f"Kafka did not start:\n{self.request_log.read_text('utf-8')[-2000:]}")


@contextlib.contextmanager
def real_kafka() -> Iterator[Kafka]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        yield Kafka(Path(folder), stack)


def write_settings(folder: Path, node: int, own: Mapping[str, object]) -> Path:
    settings = {
        "node.id": node,
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "PEER",
        "listener.security.protocol.map": "CLIENT:PLAINTEXT,PEER:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "log.dirs": (folder / f"data-{node}").as_posix(),
        "auto.create.topics.enable": "false",
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "log.cleaner.enable": "false",
        **own,
    }
    path = folder / f"{node}.properties"
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()), "utf-8")
    return path


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]
