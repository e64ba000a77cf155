"""The tables in docs/conformance.md."""

import re
from collections.abc import Sequence

from tools.conformance import jars

PAGE = jars.HERE.parents[1] / "docs" / "conformance.md"


def write_table(heading: str, rows: Sequence[tuple[object, str, str]]) -> bool:
    """A row has its name, Kafka's outcome and ours. Returns whether they are the same in all."""
    lines = [f"| {heading} | Kafka {jars.VERSION} | Ours |", "|---|---|---|"]
    for name, real, ours in rows:
        lines.append(f"| {name} | {real} | {'The same' if real == ours else ours} |")
    table, page = "\n".join(lines) + "\n", PAGE.read_text(encoding="utf-8")
    page = re.sub(rf"\| {heading} \|.*\n(\|.*\n)*", lambda _: table, page)
    PAGE.write_text(page, encoding="utf-8")
    print(table)
    return all(real == ours for _, real, ours in rows)
