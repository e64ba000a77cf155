"""The requests that make and describe topics."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from purgatory_lab.broker import Error, ReplicaManager, TopicPartition
from purgatory_lab.runs.settings import BROKER_NAMES, RULES, Settings, SettingsError
from purgatory_lab.server.apis import ApiCall, Fields
from purgatory_lab.server.store import MAX_PARTITIONS, MAX_REPLICAS, Store

_MIN_ISR = "min.insync.replicas"
_OUR_NAMES = {
    name: name
    for name, rule in RULES.items()
    if rule.role == "broker" and name not in BROKER_NAMES.values()
} | BROKER_NAMES
_TOPIC, _BROKER = 2, 4  # kinds of resource
_OF_THE_TOPIC, _OF_THE_BROKER = 1, 4  # where a value comes from


class TopicApis:
    def __init__(self, settings: Settings, broker: ReplicaManager, store: Store) -> None:
        self._settings, self._broker, self._store = settings, broker, store

    def table(self) -> Mapping[str, Callable[[ApiCall], None]]:
        return {
            "Metadata": self._metadata,
            "CreateTopics": self._create_topics,
            "DescribeConfigs": self._describe_configs,
        }

    def _metadata(self, call: ApiCall) -> None:
        asked, version = call.body.topics, call.envelope.version
        everything = asked is None or (not asked and version == 0)
        names = list(self._store.topics) if everything else dict.fromkeys(t.name for t in asked)
        topics = []
        for name in names:
            error = Error.UNKNOWN_TOPIC_OR_PARTITION
            if version < 4 or call.body.allow_auto_topic_creation:
                error = self._store.create_topic(name)
            partitions = list(map(self._describe, self._store.topics.get(name, ())))
            code = (Error.NONE if partitions else error).value
            topics.append({"error_code": code, "name": name, "partitions": partitions})
        host, port = call.address
        brokers = [{"node_id": 0, "host": host, "port": port}]
        call.reply(brokers=brokers, cluster_id="purgatory-lab", controller_id=0, topics=topics)

    def _describe(self, key: TopicPartition) -> Fields:
        partition = self._broker.partition(key)
        with partition.lock:
            return {
                "partition_index": key.partition,
                "leader_id": 0,
                "replica_nodes": [0, *partition.followers],
                "isr_nodes": sorted(partition.isr),
            }

    def _create_topics(self, call: ApiCall) -> None:
        counts, results = Counter(topic.name for topic in call.body.topics), {}
        for topic in call.body.topics:
            error, why = Error.INVALID_REQUEST, "The request names this topic twice."
            if counts[topic.name] == 1:
                error, why = self._create(topic, call.body.validate_only)
            results[topic.name] = {"error_code": error.value, "error_message": why}
        call.reply(topics=[{"name": name, **result} for name, result in results.items()])

    def _create(self, topic: Any, only_validate: bool) -> tuple[Error, str]:
        """-1 asks for the server's own number."""
        configs = {config.name: config.value for config in topic.configs}
        if topic.assignments:
            return Error.INVALID_REPLICA_ASSIGNMENT, "This server places the replicas itself."
        if topic.num_partitions not in (-1, *range(1, MAX_PARTITIONS + 1)):
            return Error.INVALID_PARTITIONS, f"A topic has from 1 to {MAX_PARTITIONS} partitions."
        if topic.replication_factor not in (-1, *range(1, MAX_REPLICAS + 1)):
            return Error.INVALID_REPLICATION_FACTOR, f"It can be from 1 to {MAX_REPLICAS}."
        if configs.keys() - {_MIN_ISR}:
            return Error.INVALID_CONFIG, f"The one setting that a topic has here is {_MIN_ISR}."
        try:
            min_isr = RULES[_MIN_ISR].parse(_MIN_ISR, configs[_MIN_ISR]) if configs else 0
        except SettingsError as problem:
            return Error.INVALID_CONFIG, str(problem)
        counts = max(0, topic.num_partitions), max(0, topic.replication_factor), min_isr
        error = self._store.create_topic(topic.name, *counts, only_validate=only_validate)
        return error, "" if error is Error.NONE else f"Topic {topic.name[:300]!r}: {error.name}."

    def _describe_configs(self, call: ApiCall) -> None:
        # Once each. A small request could otherwise ask for a vast reply.
        asked = {(each.resource_type, each.resource_name): each for each in call.body.resources}
        call.reply(results=[self._configs_of(resource) for resource in asked.values()])

    def _configs_of(self, resource: Any) -> Fields:
        kind, name = resource.resource_type, resource.resource_name
        values: dict[str, tuple[object, int]] = {}
        error = Error.NONE
        if kind == _BROKER and name in ("", "0"):
            values = {
                k: (self._settings.get(ours), _OF_THE_BROKER) for k, ours in _OUR_NAMES.items()
            }
        elif kind != _TOPIC:
            error = Error.INVALID_REQUEST
        elif name not in self._store.topics:
            error = Error.UNKNOWN_TOPIC_OR_PARTITION
        else:
            own = self._store.min_isrs.get(name)
            shared = self._settings.min_insync_replicas, _OF_THE_BROKER
            values = {_MIN_ISR: (own, _OF_THE_TOPIC) if own else shared}
        configs = [
            {"name": key, "value": str(value), "read_only": True, "config_source": source}
            for key, (value, source) in values.items()
            if not resource.configuration_keys or key in resource.configuration_keys
        ]
        found = {"resource_type": kind, "resource_name": name, "configs": configs}
        return {"error_code": error.value, **found}
