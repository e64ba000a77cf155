"""Runs the scenarios on both brokers, and Kafka's own console clients on ours."""

import contextlib
import re
import subprocess

from purgatory_lab.server import Server
from tools.conformance import jars
from tools.conformance.scenarios import SCENARIOS, outcomes
from tools.conformance.targets import Ours, real_kafka

PAGE = jars.HERE.parents[1] / "docs" / "conformance.md"


def console_clients_work() -> bool:
    lines = "one\ntwo\nthree\n"
    with Server() as server:
        topic = ("--bootstrap-server", server.address, "--topic", "console")
        producer = jars.java("org.apache.kafka.tools.ConsoleProducer", *topic)
        subprocess.run(producer, input=lines, text=True, check=True, timeout=120)
        how = ("--from-beginning", "--max-messages", 3)
        consumer = jars.java("org.apache.kafka.tools.consumer.ConsoleConsumer", *topic, *how)
        return subprocess.check_output(consumer, text=True, timeout=120) == lines


def main() -> bool:
    """It also rewrites the table in the docs."""
    with real_kafka() as kafka:
        theirs = list(outcomes(kafka))
    with contextlib.closing(Ours()) as course:
        ours = list(outcomes(course))
    rows = [f"| Scenario | Kafka {jars.VERSION} | Ours |", "|---|---|---|"]
    for function, real, mine in zip(SCENARIOS, theirs, ours, strict=True):
        rows.append(f"| {function.__doc__} | {real} | {'The same' if real == mine else mine} |")
    table = "\n".join(rows) + "\n"
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(re.sub(r"\| Scenario \|.*\n(\|.*\n)*", lambda _: table, page), encoding="utf-8")
    works = console_clients_work()
    print(f"{table}\nKafka's console producer and consumer {'work' if works else 'FAIL'} on ours.")
    return works and theirs == ours
