"""Turns what a user gave, as names and values or as .properties files, into Settings."""

import codecs
import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import javaproperties

from purgatory_lab.runs.settings import ALIASES, RULES, UNUSED, Settings, SettingsError

MAX_FILE_BYTES = 1024 * 1024

_KEY = re.compile(r"[A-Za-z_][\w.\-/]{0,199}", re.ASCII)
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
            pairs = javaproperties.loads(text)
        except javaproperties.InvalidUEscapeError:
            raise SettingsError(
                f"{path}: \\u must be followed by four hex digits. In a Windows path, "
                "write / or double each backslash."
            ) from None
        keys = [key for key in pairs if _KEY.fullmatch(key)]
        if pairs and not any("." in key or key in RULES for key in keys):
            raise SettingsError(f"{path} has no Kafka settings: expected lines of key=value.")
        for key, value in pairs.items():
            if ALIASES.get(key, key) in RULES:
                try:
                    self.set(key, value, path.name)
                except SettingsError as error:
                    raise SettingsError(f"{path}: {error}") from None
            elif _KEY.fullmatch(key) and (value or "." in key):
                self.ignored[key] = _nearest(key, 0.9)
            else:
                # Perhaps the rest of a secret whose backslash was lost, so it is not shown.
                self.ignored[f"(a line of {path.name} that is no setting)"] = _nearest(key, 0.9)

    def settings(self) -> Settings:
        values = {name.replace(".", "_"): reading.value for name, reading in self.readings.items()}
        return Settings(**values)


def settings_from(given: Mapping[str, object]) -> Settings:
    reader = SettingsReader()
    for key, value in given.items():
        reader.set(str(key), value)
    return reader.settings()


def _nearest(key: str, cutoff: float) -> str | None:
    spelled = re.sub("[_-]", ".", key[:80].lower())
    matches = difflib.get_close_matches(spelled, [*RULES, *ALIASES], 1, cutoff)
    return ALIASES.get(matches[0], matches[0]) if matches else None


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise SettingsError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes for a file.")
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.removeprefix(codecs.BOM_UTF8).decode("latin-1")  # as Java reads it
    if "\0" in text:
        raise SettingsError(f"{path} is not a text file. Save it as UTF-8.")
    # Marks turn up mid-file where files were joined, and odd spaces where lines were pasted.
    return re.sub("[\u00a0\u202f]", " ", re.sub("[\ufeff\u200b]", "", text))
