"""Holds `explain` to the right readings of some dumps: `python -m tools.check_readings DIR FILE`.

FILE is TOML, with a table for each dump in DIR.
"""

import math
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from purgatory_lab.oncall.readers.formats import read_dump
from purgatory_lab.oncall.report import document


def mismatches(path: Path, expected: dict[str, Any]) -> Iterator[str]:
    with path.open("rb") as stream:
        found = document([read_dump(stream, path.name)])
    readings = {"{metric} {of} {stat}".format(**row): row["value"] for row in found["readings"]}
    for name, value in expected["readings"].items():
        if not math.isclose(readings.get(name, math.nan), value, abs_tol=0.005):
            yield f"{name} is {readings.get(name)}, not {value}"
    for name in expected.get("missing", ()):
        if name not in found["missing"] or any(key.startswith(name) for key in readings):
            yield f"{name} should be missing"
    if alarms := [row["text"] for row in found["findings"] if row["severity"] != "ok"]:
        yield f"a healthy broker got {alarms}"
    text = " ".join(row["text"] for row in found["findings"])
    yield from (f"no finding says {words!r}" for words in expected["says"] if words not in text)


def main(folder: str, table: str) -> int:
    expected = tomllib.loads(Path(table).read_text(encoding="utf-8"))
    names = {path.name for path in Path(folder).iterdir() if path.suffix != ".md"} | set(expected)
    faults = [
        f"{name}: {fault}"
        for name in sorted(names)
        for fault in (
            mismatches(Path(folder, name), expected[name])
            if name in expected
            else ["no readings are listed"]
        )
    ]
    print(*faults, f"{len(names)} dumps, {len(faults)} wrong readings.", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
