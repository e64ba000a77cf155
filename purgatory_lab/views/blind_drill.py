"""A blind drill: see the dashboard, name the cause, try a fix, and then see the trace."""

from typing import Any

from matplotlib.patches import Patch

from purgatory_lab.oncall.drills import DRILLS, Cause
from purgatory_lab.oncall.evidence import STAGES
from purgatory_lab.sim import Run
from purgatory_lab.views.lanes import timeline
from purgatory_lab.views.live import Live, paragraph, slider, with_still
from purgatory_lab.views.picture import PARKED, QUEUED, WORKING, Picture, number

_KINDS = ("Produce", "FetchConsumer", "FetchFollower")
_BARS = dict(zip(STAGES, (QUEUED, WORKING, PARKED), strict=False))
_LABELS = {  # not to be taken for settings of Kafka's
    "follower.lag.ms": "the follower's delay (ms)",
    "disk.stall.ms": "the disk's stall (ms)",
}


class OperatorPicture(Picture):
    """Only what a broker's metrics would show."""

    def __init__(self, title: str) -> None:
        super().__init__(340)
        self.title = title
        self.legend([Patch(color=colour, label=name) for name, colour in _BARS.items()], 36)
        self.stages = self.axes(125, 68, 320, 220, "p99 (ms)")
        self.stages.set_yticks(range(len(_KINDS)), _KINDS)
        self._names = self.figure.text(0.535, 0.8, "", va="top", size=11, linespacing=1.55)
        self._values = self.figure.text(
            0.98, 0.8, "", va="top", ha="right", size=11, linespacing=1.55
        )

    def draw(self, run: Run) -> "OperatorPicture":
        self.wipe()
        longest, readings = 10, []
        for offset, (stage, colour) in zip((-0.27, 0, 0.27), _BARS.items(), strict=True):
            tails = [run.timing(kind, stage).p99 for kind in _KINDS]
            places = [lane + offset for lane in range(len(_KINDS))]
            bars = self.stages.barh(places, [tail or 0 for tail in tails], 0.24, color=colour)
            labels = ["none seen" * (not offset) if t is None else number(t) for t in tails]
            self.stages.bar_label(bars, labels, padding=3)
            longest = max(longest, *(tail or 0 for tail in tails))
            readings += [f"{k} {stage} p99 {t}" for k, t in zip(_KINDS, tails, strict=True) if t]
        self.stages.set(xlim=(0, longest * 1.1), ylim=(len(_KINDS) - 0.5, -0.5))
        figures = _figures(run)
        self._names.set_text("\n".join(figures))
        self._values.set_text("\n".join(figures.values()))
        self.alt = "; ".join([*readings, *map(" ".join, figures.items())]) + "."
        return self


def _figures(run: Run) -> dict[str, str]:
    report, seconds = run.report(), run.settings.duration_ms / 1000
    requests, fetch = report["requests"], report["purgatories"]["Fetch"]

    def traffic(kind: str) -> str:
        count, expired = requests[kind]["count"], requests[kind]["released"].get("deadline", 0)
        return f"{number(count / seconds)}  ({expired / count:.0%})" if count else "0"

    def kilobytes(kind: str) -> str:
        return number(sum(r.size_bytes for r in run.trace.finished(kind)) / seconds / 1000)

    return {
        "produces/s (share expired)": traffic("Produce"),
        "consumer fetches/s (share expired)": traffic("FetchConsumer"),
        "follower fetches/s (share expired)": traffic("FetchFollower"),
        "kB a second: in, consumed": f"{kilobytes('Produce')}, {kilobytes('FetchConsumer')}",
        "failed produces": number(
            requests["Produce"]["count"] - requests["Produce"]["errors"].get("NONE", 0)
        ),
        "partitions under min ISR": number(
            run.partitions_with_isr_below(run.settings.min_insync_replicas)
        ),
        "handlers idle": f"{run.handler_idle():.0%}",
        "Fetch PurgatorySize": number(fetch["PurgatorySize"]["last"]),
        "Fetch NumDelayedOperations": number(fetch["NumDelayedOperations"]["last"]),
    }


class DrillWidget:
    def __init__(self, number: int) -> None:
        import ipywidgets

        if number not in range(1, len(DRILLS) + 1):
            raise ValueError(f"the drills are 1 to {len(DRILLS)}, not {number!r}")
        self._drill = DRILLS[number - 1]
        self._picture = OperatorPicture(f"Drill {number}: what is going on?")
        levers = self._drill.levers.items()
        self.live = Live(
            self._draw,
            **{name: slider(_LABELS.get(name, name), sorted(row), row[0]) for name, row in levers},
        )
        options = sorted((cause.value[0], cause) for cause in Cause)
        self.cause = ipywidgets.Dropdown(
            options=options, value=None, description="The cause:", layout={"width": "410px"}
        )
        self.feedback = ipywidgets.HTML()
        self.show_trace = ipywidgets.Button(description="Show the trace")
        self.trace = ipywidgets.Image(format="png", layout={"width": "920px", "max_width": "100%"})
        self.widget = ipywidgets.VBox([self.live.image, self.cause, self.feedback])
        self.cause.observe(lambda _: self._judge(), "value")
        self.show_trace.on_click(lambda _: self._reveal())

    def _draw(self, **changes: int) -> Picture:
        run = self._drill.run(changes)
        verdict = "Met" if self._drill.is_met(run) else "Not met yet"
        p99 = run.delivery().p99
        delivery = "" if p99 is None else f" Delivery now takes {p99:,} ms (p99)."
        self._picture.caption = f"{verdict}. The goal: {self._drill.goal}.{delivery}"
        return self._picture.draw(run)

    def _judge(self) -> None:
        sign = self.cause.value.value[1]
        if self.cause.value is not self._drill.cause:
            self.feedback.value = paragraph(f"That is not the whole story here. With it, {sign}.")
            return
        self.feedback.value = paragraph(
            f"Yes. Before any fix, {sign}. Now try a fix. Not every slider helps."
        )
        self.cause.disabled = True
        self.widget.children += (self.live.panel, self.live.caption, self.show_trace)

    def _reveal(self) -> None:
        self.trace.value = timeline(
            self._drill.run(), "What was happening, before any fix", 400, 2100
        ).png()
        self.widget.children = (*self.widget.children[:-1], self.trace)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        return with_still(self.widget, bytes(self.live.image.value), self._picture.alt)


def drill(number: int) -> DrillWidget:
    return DrillWidget(number)
