"""A box to paste or upload a real broker's metrics into."""

import base64
import html
import io
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

from purgatory_lab.oncall import report
from purgatory_lab.oncall.collector import Dump
from purgatory_lab.oncall.readers.formats import read_dump
from purgatory_lab.oncall.readers.text import MAX_BYTES
from purgatory_lab.oncall.recordings import RECORDED_BROKERS, recorded_dump
from purgatory_lab.oncall.snapshot import DumpError
from purgatory_lab.runs.printable import printable
from purgatory_lab.views.drawing.axes import Scale
from purgatory_lab.views.drawing.player import Bundle, Shown
from purgatory_lab.views.drawing.shapes import PALETTE, number

_COLOURS = {"problem": "expired", "warning": "queued", "ok": "released"}


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def paragraph(text: str) -> str:
    return f'<div style="line-height:1.45;font-size:14px">{_escaped(text)}</div>'


def explanation_html(dumps: Sequence[Dump]) -> str:
    blocks = []
    for page in report.by_urgency(report.pages(dumps)):
        blocks.append(f"<h4>{_escaped(page.snapshot.source)}: {page.verdict}</h4>")
        for finding in page.findings:
            colour = PALETTE[_COLOURS.get(page.label(finding), "rule")]
            style = f"border-left:4px solid {colour};padding-left:8px;margin:6px 0"
            words = paragraph(f"{page.label(finding)}: {finding.text}")
            blocks.append(f'<div style="{style}">{words}</div>')
        blocks += map(_chart, page.trends, page.trends.values())
        if page.timings:
            cells = (
                "".join(f'<td style="padding:0 8px">{_escaped(cell)}</td>' for cell in row)
                for row in [["", "", *report.COLUMNS], *page.timings]
            )
            table = f'<table style="line-height:1.4"><tr>{"</tr><tr>".join(cells)}</tr></table>'
            blocks.append(f'<div style="overflow-x:auto" tabindex="0">{table}</div>')
        blocks += map(paragraph, page.notes)
    return "".join(blocks)


def _chart(name: str, points: list[float | None]) -> str:
    known = {at: point for at, point in enumerate(points) if point is not None}
    x, y = Scale(0, len(points) - 1, 70, 590), Scale(0, max(*known.values(), 1e-9), 80, 26)
    places = [(x(at), y(point)) for at, point in known.items()]
    line = " ".join(f"{a:.0f},{b:.0f}" for a, b in places)
    dots = "".join(f'<circle cx="{a:.0f}" cy="{b:.0f}" r="3"/>' for a, b in places)
    return (
        '<svg viewBox="0 0 600 100" style="display:block;max-width:600px;font:12px sans-serif" '
        f'fill="currentColor" role="img" aria-label="{name}, at most {number(y.high)}">'
        f'<text x="70" y="13" font-weight="bold">{name}</text>'
        f'<g text-anchor="end"><text x="62" y="30">{number(y.high)}</text>'
        '<text x="62" y="84">0</text><text x="590" y="97">last sample</text></g>'
        '<text x="70" y="97">first sample</text><path d="M70 26V80H590" fill="none" stroke="grey"/>'
        f'<g fill="{PALETTE["accent"]}">{dots}</g>'
        f'<polyline points="{line}" fill="none" stroke="{PALETTE["accent"]}"/></svg>'
    )


def real_broker(name: str) -> Any:
    """The explanation of one of the scrapes recorded from a real Kafka."""
    from IPython.display import HTML

    if name not in RECORDED_BROKERS:
        raise ValueError(f"the recordings are {', '.join(RECORDED_BROKERS)}, not {name!r}")
    dump = read_dump(io.BytesIO(recorded_dump(f"{name}.prom")), name)
    return HTML(explanation_html([dump]))  # type: ignore[no-untyped-call]


class DumpBox(Shown):
    """The browser sends each file in pieces, since Jupyter drops a large message in silence."""

    def __init__(self, text: str = "") -> None:
        self.text, self.result = text, ""
        self._files: list[tuple[str, BinaryIO]] = []

    def receive(self, message: Mapping[str, Any]) -> None:
        if message.get("begin"):
            self.result, self._files = "", []
        if "name" in message:
            self._files.append((message["name"], tempfile.TemporaryFile()))  # noqa: SIM115
        if "piece" in message:
            self._files[-1][1].write(base64.b64decode(message["piece"]))
        if message.get("end"):
            self.result = self._explained()

    def _explained(self) -> str:
        dumps, problems = [], []
        for name, file in self._files:
            with file:
                file.seek(0)
                try:
                    dumps.append(read_dump(file, name))
                except DumpError as error:
                    problems.append(paragraph(str(error)))
        return "".join(problems) + explanation_html(dumps)

    def as_data(self) -> dict[str, Any]:
        return {"kind": "box", "text": self.text, "result": self.result, "mostBytes": MAX_BYTES}

    def still(self) -> Bundle:
        return {"text/plain": "In JupyterLab, this is a box to paste or upload your metrics into."}


def dump_box(text: str = "") -> DumpBox:
    return DumpBox(text)
