"""Makes readings of one moment's series, whatever labels they carry.

A label that is on every series says where they came from, and tells brokers apart. One that is
on only some says something about their figures, and it is not known what.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from purgatory_lab.oncall.snapshot import Key

Labels = tuple[tuple[str, str], ...]


class Series(NamedTuple):
    key: Key
    version: str = ""  # Kafka counts requests apart for each version of the protocol
    broker: str = ""
    name: str = ""  # as the exporter spelled it
    labels: Labels = ()  # those that were not understood
    is_guess: bool = False  # nothing names its statistic, so it is taken for the Count


class Origin(NamedTuple):
    broker: str
    labels: Labels = ()


def by_origin(rows: Mapping[Series, float]) -> dict[Origin, dict[Series, float]]:
    """Each series is left with only the labels that are not its origin's."""
    label_sets = [set(labels) for labels in {series.labels for series in rows}]
    guesses = {series.is_guess for series in rows if series.key.stat != "value"}
    if guesses == {True}:  # then a label that varies may well be the statistic
        shared = {name for name, _ in set.intersection(*label_sets)}
    else:
        shared = set.intersection(*({name for name, _ in each} for each in label_sets))
    found: dict[Origin, dict[Series, float]] = defaultdict(dict)
    for series, value in rows.items():
        origin = Origin(series.broker, tuple(p for p in series.labels if p[0] in shared))
        others = tuple(pair for pair in series.labels if pair[0] not in shared)
        found[origin][series._replace(labels=others)] = value
    return found


def readings(rows: Mapping[Series, float]) -> dict[Key, float]:
    """The parts of a count add up. Of other figures, or of two names for one, the worst is kept."""
    parts: dict[tuple[Key, str], list[float]] = defaultdict(list)
    for series, value in rows.items():
        if not (series.is_guess and (series.labels or value % 1)):
            parts[series.key, series.name].append(value)
    values: dict[Key, float] = {}
    for (key, _), figures in parts.items():
        worst = min if key.metric.endswith("IdlePercent") else max
        adds_up = key.stat == "count" or key.metric.endswith("PerSec")
        value = sum(figures) if adds_up else worst(figures)
        values[key] = worst(value, values.get(key, value))
    return values


def written(labels: Labels) -> str:
    return ", ".join(f'{name[:80]}="{value[:80]}"' for name, value in labels)


def names_of(origins: list[Origin]) -> dict[Origin, str]:
    """The broker's name, and any labels that it takes to tell two of that name apart."""
    names: dict[Origin, str] = {}
    for origin in origins:
        namesakes = [each for each in origins if each.broker == origin.broker]
        own = tuple(p for p in origin.labels if not all(p in each.labels for each in namesakes))
        name = f"{origin.broker[:200]} {written(own)}".strip()
        names[origin] = f"{name} #{len(names) + 1}" if name in names.values() else name
    return names
