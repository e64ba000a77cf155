"""Turns what a user gave, as names and values or as files, into Settings."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from purgatory_lab.runs.decoding import decoded, is_binary
from purgatory_lab.runs.settings import (
    ALIASES,
    BROKER_NAMES,
    RULES,
    UNUSED,
    Settings,
    SettingsError,
)
from purgatory_lab.runs.spellings import (
    ANYONE,
    Row,
    Section,
    Spelling,
    owners_of,
    rightful_owner,
    spelled,
)
from purgatory_lab.runs.written_values import plain_value

MAX_FILE_BYTES = 1024 * 1024

_KEY = re.compile(r"[A-Za-z_][\w.\-/]{0,199}", re.ASCII)


@dataclass(frozen=True)
class Reading:
    """How one given key was understood."""

    key: str
    read_as: str
    role: str
    value: Any
    source: str


class _Found(NamedTuple):
    row: Row
    spelling: Spelling
    value: Any

    def __str__(self) -> str:
        return f"{self.value} at line {self.row.line} ({(self.row.path or self.row.key)[-200:]})"


class SettingsReader:
    """Collects settings. One that is `set` wins over any file, and a later file over an earlier,
    except that a broker's default never replaces a topic's own value."""

    def __init__(self, *, is_for_a_broker: bool = False) -> None:
        self.readings: dict[str, Reading] = {}
        # Keys only: a real file's values include passwords.
        self.ignored: dict[str, str | None] = {}  # each with the setting it may be a slip for
        self.remarks: list[str] = []
        self._aliases = ALIASES | BROKER_NAMES if is_for_a_broker else ALIASES
        self._owners: dict[str, str] = {}  # of the readings that come from files

    def set(self, key: str, value: object, source: str = "--set") -> None:
        name = self._aliases.get(key, key)
        if name in UNUSED:
            UNUSED[name].parse(key, value)
            self.ignored[key] = None
            return
        if name not in RULES:
            raise SettingsError(
                f"unknown setting {key[:80]!r}. The nearest known name is {_nearest(key, 0)}."
            )
        reading = Reading(key, name, RULES[name].role, RULES[name].parse(key, value), source)
        earlier = self.readings[name] if self._is_set(name) else reading
        if earlier.key != key and earlier.value != reading.value:
            raise SettingsError(f"{earlier.key} and {key} are one setting, with two values.")
        self.readings[name] = reading
        self._owners.pop(name, None)

    def read_file(self, path: Path) -> None:
        from purgatory_lab.runs.settings_yaml import sections_of  # a browser has no PyYAML

        text = _read_text(path)
        try:
            found = self._find_all(sections_of(text, path.name), path)
            for name, candidates in found.items():
                if not self._is_set(name):
                    self._take(candidates, path)
        except SettingsError as error:
            raise SettingsError(f"{path}: {error}") from None
        if not found:
            self.remarks.append(
                f"Nothing was read from {path}: it has no setting that the model uses."
            )

    def settings(self) -> Settings:
        values = {name.replace(".", "_"): reading.value for name, reading in self.readings.items()}
        return Settings(**values)

    def _is_set(self, name: str) -> bool:
        return name in self.readings and name not in self._owners

    def _find_all(self, sections: list[Section], path: Path) -> dict[str, list[_Found]]:
        rows = [row for section in sections for row in section.rows]
        defined = {row.path or row.key: row.value for row in rows}
        found: dict[str, list[_Found]] = {}
        for section in filter(lambda section: section.rows, sections):
            own = list(self._find(section, defined, path))
            ranks = {f.spelling.name: f.spelling.rank for f in sorted(own, key=_rank)}
            last = {each.row.key: each for each in own}
            for each in own:
                winner = last[each.row.key] if section.last_wins else each
                if winner.value != each.value:
                    self.remarks.append(f"{path}: {winner} replaces {each}, as it does in Kafka.")
                elif _rank(each) == ranks[each.spelling.name]:
                    found.setdefault(each.spelling.name, []).append(each)
        if rows and not any(_may_be_a_setting(row.key) for row in rows):
            raise SettingsError("it has no Kafka settings, or is not a text file.")
        return found

    def _find(
        self, section: Section, defined: Mapping[str, str | None], path: Path
    ) -> Iterator[_Found]:
        owners = owners_of(section)
        for row in section.rows:
            spelling, place = spelled(row.key, owners), f"{path}, line {row.line}"
            if spelling is None:
                self._ignore(row, path)
                if owners and row.value and (owner := rightful_owner(row.key)):
                    self.remarks.append(
                        f"{place}: {row.key} is not read, because it configures no {owner} there."
                    )
            elif self._is_set(spelling.name):
                yield _Found(row, spelling, None)
            elif (text := plain_value(row.key, row.value, defined)) is None:
                self.remarks.append(
                    f"{place}: {row.key} has no value here. Give it one with "
                    f"--set {spelling.name}=VALUE."
                )
            elif (spelling.owner, text) != ("topic", "-1"):  # which asks for the broker's default
                try:
                    yield _Found(row, spelling, RULES[spelling.name].parse(row.key, text))
                except SettingsError as error:
                    raise SettingsError(f"line {row.line}: {error}") from None

    def _take(self, candidates: list[_Found], path: Path) -> None:
        first, *others = [f for f in candidates if f.spelling.owner == "topic"] or candidates
        name, owner, _ = first.spelling
        for other in others:
            if other.value != first.value:
                raise SettingsError(
                    f"{name} is {first}, but {other}. A run has one broker, one topic and one "
                    f"kind of each client, so choose with --set {name}=VALUE."
                )
        if self._owners.get(name) != "topic" or owner not in ("broker", "controller"):
            role = RULES[name].role
            self.readings[name] = Reading(first.row.key, name, role, first.value, path.name)
            self._owners[name] = owner

    def _ignore(self, row: Row, path: Path) -> None:
        key = row.key
        if not row.is_listed or key in self.ignored:
            return
        if _KEY.fullmatch(key) and (row.value or "." in key):
            self.ignored[key] = None if spelled(key, ANYONE) else _nearest(key, 0.9)
        else:
            # Perhaps the rest of a secret whose backslash was lost, so it is not shown.
            self.ignored[f"(a line of {path.name} that is no setting)"] = _nearest(key, 0.9)


def settings_from(given: Mapping[str, object], *, is_for_a_broker: bool = False) -> Settings:
    reader = SettingsReader(is_for_a_broker=is_for_a_broker)
    for key, value in given.items():
        reader.set(str(key), value)
    return reader.settings()


def _may_be_a_setting(key: str) -> bool:
    return bool(
        (re.search("[._]", key) and _KEY.fullmatch(key)) or spelled(key, (*ANYONE, "topic"))
    )


def _rank(found: _Found) -> int:
    return found.spelling.rank


def _nearest(key: str, cutoff: float) -> str | None:
    words = re.sub("[_-]", ".", key[:80].lower())
    matches = difflib.get_close_matches(words, [*RULES, *ALIASES], 1, cutoff)
    return ALIASES.get(matches[0], matches[0]) if matches else None


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise SettingsError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes for a file.")
    text = "".join(decoded([data]))
    if is_binary(text):
        raise SettingsError(f"{path} is not a text file. Save it as UTF-8.")
    return "\n".join([*text.splitlines(), ""])
