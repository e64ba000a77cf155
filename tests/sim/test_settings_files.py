"""Settings as people hold them."""

from pathlib import Path

import pytest

from purgatory_lab.runs.settings import SettingsError
from purgatory_lab.runs.settings_reader import SettingsReader

FILES = Path(__file__).with_name("settings")
BROKER = {"min.insync.replicas": 2, "replica.fetch.min.bytes": 65536}
SPRING = {"acks": 1, "fetch.min.bytes": 2**20, "fetch.max.wait.ms": 10_000}

# fmt: off
SAVED = {
    "server.properties": {"partitions": 12, "replication.factor": 1, "min.insync.replicas": 1, "broker.fetch.max.bytes": 57671680},
    "spring-application.properties": SPRING,
    "librdkafka.properties": {"acks": 1, "max.partition.fetch.bytes": 4096},
    "client-log-two-blocks.log": {"acks": -1, "request.timeout.ms": 2000, "fetch.max.wait.ms": 500, "fetch.min.bytes": 1},
    "kafka-configs-describe.txt": BROKER,
    "docker-compose.yml": BROKER | {"group.initial.rebalance.delay.ms": 0},
    "quiet-follower-min-bytes.properties": {"replica.fetch.min.bytes": 65536, "produce.rate": 2},
}
TYPED = {
    "spring:\n  kafka:\n    producer: {acks: 1}\n    consumer:\n      fetchMinSize: 1MB\n      properties:\n        fetch.max.wait.ms: 10000\n": SPRING,
    "SPRING_KAFKA_PRODUCER_ACKS=1\nSPRING_KAFKA_CONSUMER_FETCHMINSIZE=1MB\nSPRING_KAFKA_CONSUMER_FETCH_MAX_WAIT=PT10S": SPRING,
    "export KAFKA_CFG_MIN_INSYNC_REPLICAS='2'\ndocker run -e KAFKA_REPLICA_FETCH_MIN_BYTES=65536 \\\n -e KAFKA_REQUEST_TIMEOUT_MS=5 kafka": BROKER,
    "environment:\n  - KAFKA_MIN_INSYNC_REPLICAS=2\n  - KAFKA_REPLICA_FETCH_MIN_BYTES=65536\n": BROKER,
    "env:\n  - {name: KAFKA_MIN_INSYNC_REPLICAS, value: '2'}\ndata:\n  server.properties: |\n    replica.fetch.min.bytes=65536\n": BROKER,
    "spec:\n  kafka:\n    config: {default.replication.factor: 1, fetch.max.bytes: 2000}\n": {"replication.factor": 1, "broker.fetch.max.bytes": 2000},
    "key.converter=x\nsession.timeout.ms=9\nproducer.override.acks=1\nconsumer.request.timeout.ms=7\n": {"acks": 1},
    "group.id=g\nrequest.timeout.ms=7\nfetch.max.bytes=9\n": {"fetch.max.bytes": 9},
    "spring.kafka.producer.properties[request.timeout.ms]=7\nspring.kafka.properties.request.timeout.ms=8\n": {"request.timeout.ms": 7},
}
# fmt: on


def read(path):
    reader = SettingsReader()
    reader.read_file(path)
    return {name: reading.value for name, reading in reader.readings.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "latin-1"])
@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_cluster_that_is_in_it(tmp_path, name, encoding):
    text = "# café\n" + (FILES / name).read_text(encoding="utf-8")
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read(tmp_path / name) == SAVED[name]


@pytest.mark.parametrize("text", TYPED, ids=lambda text: text[:24])
def test_other_spellings(tmp_path, text):
    (tmp_path / "pasted").write_text(text, encoding="utf-8")
    assert read(tmp_path / "pasted") == TYPED[text]


@pytest.mark.parametrize("text", ["", "ssl.key.password=hunter2\n"])
def test_a_file_from_which_nothing_is_read_is_remarked_on(tmp_path, cli, text):
    (tmp_path / "a.properties").write_text(text, encoding="utf-8")
    done = cli("simulate", tmp_path / "a.properties", "--set", "duration.ms=10")
    assert "Nothing was read" in done.stderr and "hunter2" not in done.stdout + done.stderr


def test_bad_yaml_is_named_by_its_line_and_never_quoted(tmp_path):
    (tmp_path / "a.yml").write_text("a: 1\npassword: hunter2: x\n", encoding="utf-8")
    with pytest.raises(SettingsError, match="not valid YAML, at line 2") as raised:
        read(tmp_path / "a.yml")
    assert "hunter2" not in str(raised.value) and raised.value.__suppress_context__
