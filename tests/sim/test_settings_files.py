"""Settings as people hold them."""

from pathlib import Path

import pytest

from purgatory_lab.cli.options import read_settings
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
    "helm-values-provisioning-off.yaml": {"replication.factor": 3, "partitions": 12, "min.insync.replicas": 2},
    "strimzi-topic.yaml": {"partitions": 6, "replication.factor": 1},
    "compose-placeholder.yml": {"partitions": 6, "replica.fetch.min.bytes": 65536},
    "compose-pass-through.yml": {"num.io.threads": 4},
    "spring-cloud.properties": {"acks": 1, "fetch.min.bytes": 5000, "fetch.max.wait.ms": 100},
    "prefixed-kafkaconfig.log": BROKER | {"group.initial.rebalance.delay.ms": 0},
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
TOPIC = "apiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nspec:\n  partitions: {}\n  config: {{min.insync.replicas: 1}}\n"
CLUSTER = "apiVersion: kafka.strimzi.io/v1\nkind: Kafka\nspec:\n  kafka:\n    replicas: 5\n    config: {num.partitions: 2, min.insync.replicas: 2, acks: 0}\n"
OWNED = {
    "a topic over its broker": (TOPIC.format(6) + "---\n" + CLUSTER, {"partitions": 6, "min.insync.replicas": 1}),
    "no replicas but a topic's": (CLUSTER + "---\napiVersion: apps/v1\nkind: Deployment\nspec: {replicas: 9}\n", {"partitions": 2, "min.insync.replicas": 2}),
    "Connect's own": ("apiVersion: v1\nkind: KafkaConnect\nspec:\n  config: {session.timeout.ms: 9, producer.acks: 1}\n", {"acks": 1}),
    "a program beside it": ("kafka:\n  numPartitions: 4\nschemaRegistry:\n  overrides: {min.insync.replicas: 3}\njob: {partitions: 9, seed: x}\n", {"partitions": 4}),
    "a topic that is provisioned": ("numPartitions: 4\nprovisioning:\n  enabled: true\n  topics: [{name: a, partitions: 8, replicationFactor: -1}]\n", {"partitions": 8}),
    "a topic that is not": ("numPartitions: 4\nprovisioning:\n  enabled: false\n  topics: [{name: a, partitions: 8}]\n", {"partitions": 4}),
    "a merge": ("x-all: &all {KAFKA_NUM_PARTITIONS: 3, KAFKA_NUM_IO_THREADS: 2}\nservices:\n  k:\n    environment: {KAFKA_NUM_PARTITIONS: 6, <<: *all}\n", {"partitions": 6, "num.io.threads": 2}),
    "a controller": ("services:\n  c: {environment: [KAFKA_PROCESS_ROLES=controller, KAFKA_NUM_IO_THREADS=1, KAFKA_NUM_PARTITIONS=3]}\n  b: {environment: [KAFKA_NUM_IO_THREADS=9]}\n", {"partitions": 3, "num.io.threads": 9}),
    "a client's variables": ("services:\n  app:\n    environment: {KAFKA_GROUP_ID: g, KAFKA_FETCH_MAX_BYTES: 5000, KAFKA_NUM_PARTITIONS: 3}\n", {"fetch.max.bytes": 5000}),
    "a purgatory's variable": ("KAFKA_PRODUCER_PURGATORY_PURGE_INTERVAL_REQUESTS=5 # KAFKA_NUM_PARTITIONS=2", {"producer.purgatory.purge.interval.requests": 5}),
    "a broker's key in a producer": ("bootstrap.servers=k\nacks=1\nmin.insync.replicas=2\n", {"acks": 1}),
    "a client's key in a broker": ("node.id=1\nfetch.min.bytes=9\nnum.io.threads=2\n", {"num.io.threads": 2}),
    "a file of anyone's": ("num.partitions=2\nacks=1\nfetch.min.bytes=9\nseed=4\n", {"partitions": 2, "acks": 1, "fetch.min.bytes": 9, "seed": 4}),
    "Spring's admin": ("spring.kafka.admin.properties.request.timeout.ms=5\nspring.kafka.consumer.properties.acks=0\nspring.kafka.producer.acks=1\n", {"acks": 1}),
    "a binding over its binder": ("---\nspring.cloud.stream.kafka:\n  bindings.out.producer.configuration.acks: 0\n  binder: {producerProperties: {acks: 1}, replicationFactor: 2}\n", {"acks": 0, "replication.factor": 2}),
    "YAML in YAML": ("data:\n  application.yml: |\n    spring:\n      kafka:\n        consumer:\n          fetch-min-size: 1KB\n", {"fetch.min.bytes": 1024}),
    "Kafka's own topics": ("Dynamic configs for topic __consumer_offsets are:\n  segment.bytes=104857600 sensitive=false\nDynamic configs for topic a are:\n  min.insync.replicas=2 sensitive=false\nAll configs for broker 1 are:\n  min.insync.replicas=1 sensitive=false\n", {"min.insync.replicas": 2}),
    "any prefix in a log": ("kafka-1  |  min.insync.replicas = 2\n[pod/k/k] replica.fetch.min.bytes = 65536\n# was num.io.threads = 1\nk.log:9:\tnum.io.threads = null\n", BROKER),
    "a broker's shared names": ("kafka:\n  config: {min.insync.replicas: 2, fetch.max.bytes: 2000, request.timeout.ms: 4}\n", {"min.insync.replicas": 2, "broker.fetch.max.bytes": 2000}),
    "a topic's key among anyone's": ("segment.bytes=2000000\nacks=1\n", {"log.segment.bytes": 2_000_000, "acks": 1}),
    "Java's last key": ("node.id=1\nnum.partitions=1\nnum.partitions=6\n", {"partitions": 6}),
}
CONFLICTS = {
    "two topics": (TOPIC.format(6) + "---\n" + TOPIC.format(3), 4, 10),
    "two brokers": ("services:\n  a:\n    environment: {KAFKA_NUM_PARTITIONS: 6}\n  b:\n    environment:\n      - KAFKA_NUM_PARTITIONS=3\n", 3, 6),
    "an override": ("kafka:\n  environment: {KAFKA_NUM_PARTITIONS: 6}\n  command: start.sh --override num.partitions=3\n", 2, 3),
    "two pods": ("kafka-0 kafka \tnum.partitions = 6\nkafka-1 kafka \tnum.partitions = 3\n", 1, 2),
    "two starts": ("KafkaConfig values:\n\tnum.partitions = 6\nKafkaConfig values:\n\tnum.partitions = 3\n", 2, 4),
    "two spellings": ("partitions=6\n\nnum.partitions=3\n", 1, 3),
    "a job that is on": ("overrideConfiguration:\n  num.partitions: 6\nprovisioning:\n  enabled: true\n  numPartitions: 3\n", 2, 5),
    "a file in a file": ("data:\n  server.properties: |\n    node.id=1\n    num.partitions=6\nenv:\n  - {name: KAFKA_NUM_PARTITIONS, value: '3'}\n", 4, 6),
}
# fmt: on


def read(path):
    reader = SettingsReader()
    reader.read_file(path)
    return {name: reading.value for name, reading in reader.readings.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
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


def saved(tmp_path, text, name="pasted"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize("case", OWNED)
def test_a_value_is_taken_from_what_it_configures(tmp_path, case):
    text, wanted = OWNED[case]
    assert read(saved(tmp_path, text)) == wanted


@pytest.mark.parametrize("case", CONFLICTS)
def test_two_values_are_refused_with_both_places_until_one_is_chosen(tmp_path, case):
    text, *lines = CONFLICTS[case]
    with pytest.raises(SettingsError) as raised:
        read(saved(tmp_path, text))
    for words in f"6 at line {lines[0]} ", f"3 at line {lines[1]} ", "--set partitions=":
        assert words in str(raised.value)
    assert read_settings([tmp_path / "pasted"], ["partitions=5"]).settings().partitions == 5


def test_a_topics_own_value_wins_over_a_brokers_in_a_later_file(tmp_path):
    files = [saved(tmp_path, TOPIC.format(6), "topic"), saved(tmp_path, CLUSTER, "cluster")]
    assert {read_settings(order, []).settings().partitions for order in (files, files[::-1])} == {6}


@pytest.mark.parametrize(
    ("text", "acks"),
    [
        *((f"KAFKA_PRODUCER_ACKS={value}", 1) for value in ("${A:-1}", "${A-1}", '"${A:="1"}"')),
        ("acks=${A:-${B:-0}}", 0),
        ("spring.kafka.producer.acks=${A:1}", 1),
        ("spring.kafka.producer.acks=${A:-1}", -1),
        ("spring:\n  kafka.producer.acks: ${app.acks:1}\napp:\n  acks: 0\n", 0),
        ("producer:\n  acks: {{ .Values.acks | default 1 }}\n", 1),
    ],
)
def test_a_placeholder_gives_its_default(tmp_path, monkeypatch, text, acks):
    monkeypatch.setenv("A", "all")
    assert read(saved(tmp_path, text)) == {"acks": acks}


@pytest.mark.parametrize(
    "item",
    [
        *(f"KAFKA_NUM_PARTITIONS: {value}" for value in ("", "~", "$N", "${N}", "${N:?no}")),
        *(f"KAFKA_NUM_PARTITIONS: {value}" for value in ("${file:/a:b}", "{{ .Values.n }}")),
        "- KAFKA_NUM_PARTITIONS",
        "- KAFKA_NUM_PARTITIONS=",
        "- {name: KAFKA_NUM_PARTITIONS, valueFrom: {configMapKeyRef: {key: n}}}",
    ],
)
def test_a_key_with_no_value_is_remarked_on(tmp_path, item):
    reader = SettingsReader()
    reader.read_file(saved(tmp_path, f"env:\n  {item}\nacks: 1\n"))
    (remark,) = reader.remarks
    assert list(reader.readings) == ["acks"]
    assert "line 2: KAFKA_NUM_PARTITIONS has no value here" in remark


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("a broker's key in a producer", "line 3: min.insync.replicas is not read"),
        ("Java's last key", "6 at line 3 (num.partitions) replaces 1 at line 2"),
    ],
)
def test_a_value_that_has_no_effect_is_remarked_on(tmp_path, capsys, case, words):
    read_settings([saved(tmp_path, OWNED[case][0])], [])
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("form", ["[*a{0}, *a{0}]", "{{<<: [*a{0}, *a{0}]}}"])
def test_aliases_cannot_make_a_file_vast(tmp_path, monkeypatch, form):
    monkeypatch.setattr("purgatory_lab.runs.settings_yaml._MOST_NODES", 2000)
    text = "a0: &a0 {k: v}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {form.format(n)}\n" for n in range(40)
    )
    with pytest.raises(SettingsError, match="over the limit"):
        read(saved(tmp_path, text, "a.yml"))


@pytest.mark.parametrize(
    ("text", "fix"), [("a:\n\tb: 1\n", "not tabs"), ("```\na: 1\n```", "Remove")]
)
def test_yaml_that_was_spoiled_by_pasting_is_told_the_fix(tmp_path, text, fix):
    with pytest.raises(SettingsError, match=fix):
        read(saved(tmp_path, text, "a.yml"))


def test_bad_yaml_is_named_by_its_line_and_never_quoted(tmp_path):
    (tmp_path / "a.yml").write_text("a: 1\npassword: hunter2: x\n", encoding="utf-8")
    with pytest.raises(SettingsError, match="not valid YAML, at line 2") as raised:
        read(tmp_path / "a.yml")
    assert "hunter2" not in str(raised.value) and raised.value.__suppress_context__
