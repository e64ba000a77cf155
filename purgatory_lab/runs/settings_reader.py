"""Turns what a user gave, as names and values or as files, into Settings."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from purgatory_lab.runs.decoding import decoded, is_binary
from purgatory_lab.runs.settings import ALIASES, RULES, UNUSED, Settings, SettingsError
from purgatory_lab.runs.settings_files import rows_of
from purgatory_lab.runs.spellings import plain_number, role_of_file, spelled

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


class SettingsReader:
    """Collects settings from several sources. A later one wins."""

    def __init__(self) -> None:
        self.readings: dict[str, Reading] = {}
        # Keys only: a real file's values include passwords.
        self.ignored: dict[str, str | None] = {}  # each with the setting it may be a slip for
        self.remarks: list[str] = []

    def set(self, key: str, value: object, source: str = "--set") -> None:
        name = ALIASES.get(key, key)
        if name in UNUSED:
            UNUSED[name].parse(key, value)
            self.ignored[key] = None
        elif name in RULES:
            rule = RULES[name]
            self.readings[name] = Reading(key, name, rule.role, rule.parse(key, value), source)
        else:
            raise SettingsError(
                f"unknown setting {key[:80]!r}. The nearest known name is {_nearest(key, 0)}."
            )

    def read_file(self, path: Path) -> None:
        text = _read_text(path)
        try:
            count = self._read_rows(text, path)
        except SettingsError as error:
            raise SettingsError(f"{path}: {error}") from None
        if not count:
            self.remarks.append(
                f"Nothing was read from {path}: it has no setting that the model uses."
            )

    def _read_rows(self, text: str, path: Path) -> int:
        rows, found = rows_of(text, path.suffix), dict[str, tuple[bool, Reading]]()
        role = role_of_file(row.key for row in rows)
        for key, value, own_role, is_listed in rows:
            name, is_specific = spelled(key, own_role or role)
            if name:
                rule, earlier = RULES[name], found.get(name)
                reading = Reading(
                    key, name, rule.role, rule.parse(key, plain_number(key, value)), path.name
                )
                if earlier and earlier[0] == is_specific and earlier[1].value != reading.value:
                    self.remarks.append(f"{path} gives {name} several values. The last is used.")
                if not earlier or earlier[0] <= is_specific:
                    found[name] = is_specific, reading
            elif not is_listed:
                continue
            elif _KEY.fullmatch(key) and (value or "." in key):
                self.ignored[key] = None if key in RULES else _nearest(key, 0.9)
            else:
                # Perhaps the rest of a secret whose backslash was lost, so it is not shown.
                self.ignored[f"(a line of {path.name} that is no setting)"] = _nearest(key, 0.9)
        is_prose = not any(re.search("[._]", row.key) and _KEY.fullmatch(row.key) for row in rows)
        if rows and not found and is_prose:
            raise SettingsError("it has no Kafka settings, or is not a text file.")
        self.readings |= {name: reading for name, (_, reading) in found.items()}
        return len(found)

    def settings(self) -> Settings:
        values = {name.replace(".", "_"): reading.value for name, reading in self.readings.items()}
        return Settings(**values)


def settings_from(given: Mapping[str, object]) -> Settings:
    reader = SettingsReader()
    for key, value in given.items():
        reader.set(str(key), value)
    return reader.settings()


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
