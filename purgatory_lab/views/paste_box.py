"""A box to paste or upload a real broker's metrics into."""

import html
import io
from typing import Any

from purgatory_lab.oncall import report
from purgatory_lab.oncall.finding import Severity
from purgatory_lab.oncall.readers.formats import read_dump
from purgatory_lab.oncall.recordings import RECORDED_BROKERS, recorded_dump
from purgatory_lab.oncall.snapshot import DumpError
from purgatory_lab.views.drawing.offer import Offer
from purgatory_lab.views.drawing.player import WIDGET_TYPE, Bundle
from purgatory_lab.views.drawing.shapes import PALETTE

_COLOURS = {Severity.PROBLEM: "expired", Severity.WARNING: "queued", Severity.OK: "released"}


def paragraph(text: str) -> str:
    return f'<div style="line-height:1.45;font-size:14px">{html.escape(text)}</div>'


def explanation_html(data: bytes, source: str) -> str:
    try:
        dump = read_dump(io.BytesIO(data), source)
    except DumpError as error:
        return paragraph(str(error))
    blocks = []
    for page in report.pages(dump):
        blocks.append(f"<h4>{html.escape(page.source)}</h4>")
        for finding in page.findings:
            colour = PALETTE[_COLOURS[finding.severity]]
            style = f"border-left:4px solid {colour};padding-left:8px;margin:6px 0"
            blocks.append(
                f'<div style="{style}">{paragraph(f"{finding.severity}: {finding.text}")}</div>'
            )
        if page.timings:
            cells = (
                "".join(f'<td style="padding:0 8px">{html.escape(cell)}</td>' for cell in row)
                for row in [["", "", *report.COLUMNS], *page.timings]
            )
            rows = "</tr><tr>".join(cells)
            blocks.append(
                '<div style="overflow-x:auto" tabindex="0"><table style="line-height:1.4">'
            )
            blocks.append(f"<tr>{rows}</tr></table></div>")
        blocks += map(paragraph, page.notes)
    return "".join(blocks)


def real_broker(name: str) -> Any:
    """The explanation of one of the scrapes recorded from a real Kafka."""
    from IPython.display import HTML

    if name not in RECORDED_BROKERS:
        raise ValueError(f"the recordings are {', '.join(RECORDED_BROKERS)}, not {name!r}")
    return HTML(explanation_html(recorded_dump(f"{name}.prom"), name))  # type: ignore[no-untyped-call]


class DumpBox:
    def __init__(self, text: str = "") -> None:
        import ipywidgets

        size = {"width": "100%", "max_width": "920px", "height": "140px"}
        self.text = ipywidgets.Textarea(text, placeholder="Paste metrics here", layout=size)
        self.button = Offer("Explain", self._explain_text)
        self.upload = ipywidgets.FileUpload(description="Or upload", multiple=True)
        self.result = ipywidgets.HTML(layout={"max_width": "920px"})
        actions = ipywidgets.HBox([self.button.widget, self.upload])
        self.widget = ipywidgets.VBox([self.text, actions, self.result])
        self.upload.observe(lambda _: self._explain_files(), "value")

    def _explain_text(self) -> None:
        self.result.value = explanation_html(
            self.text.value.encode(errors="replace"), "What you pasted"
        )

    def _explain_files(self) -> None:
        files, self.text.value = self.upload.value, ""
        self.result.value = "".join(explanation_html(bytes(f["content"]), f["name"]) for f in files)

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        words = "In JupyterLab, this is a box to paste or upload your metrics into."
        return {"text/plain": words, WIDGET_TYPE: self.widget._repr_mimebundle_()[WIDGET_TYPE]}


def dump_box(text: str = "") -> DumpBox:
    return DumpBox(text)
