"""Runs the scenarios on both brokers."""

import contextlib

from tools.conformance.page import write_table
from tools.conformance.scenarios import SCENARIOS, outcomes
from tools.conformance.targets import Ours, real_kafka


def main() -> bool:
    """It also rewrites the table in the docs."""
    with real_kafka() as kafka:
        theirs = list(outcomes(kafka))
    with contextlib.closing(Ours()) as course:
        ours = list(outcomes(course))
    names = (function.__doc__ for function in SCENARIOS)
    return write_table("Scenario", [*zip(names, theirs, ours, strict=True)])
