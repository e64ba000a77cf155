"""Runs the scenarios on both brokers."""

import contextlib
import re

from tools.conformance import jars
from tools.conformance.scenarios import SCENARIOS, outcomes
from tools.conformance.targets import Ours, real_kafka

PAGE = jars.HERE.parents[1] / "docs" / "conformance.md"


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
    print(table)
    return theirs == ours
