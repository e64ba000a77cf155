"""A fetch ends on its bytes or on its deadline."""

from collections import Counter

from purgatory_lab.broker import Parts
from purgatory_lab.runs.trace import Kind, Release
from purgatory_lab.sim import Run, simulate
from purgatory_lab.views.cast import Cast, outcome, releases
from purgatory_lab.views.drawing.axes import Scale, across, upwards
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Control, Player, slider
from purgatory_lab.views.drawing.shapes import Line, Text
from purgatory_lab.views.drawing.vocabulary import ending, key
from purgatory_lab.views.lanes import BAR_INVITATION, LEFT, RIGHT, draw_lanes

_TIME = Scale(0, 5000, LEFT, RIGHT)
_WAITED = Scale(0, 2500, LEFT, RIGHT, knee=8)
_BYTES = Scale(0, 300_000, 352, 168, knee=400)
_MARK_PX = 26  # marks that are nearer than this are drawn as one, with their count


def fetch_run(
    parts: Parts | None = None, *, min_bytes: int = 5000, max_wait_ms: int = 500, rate: int = 10
) -> Run:
    """Five seconds of one consumer, with `rate` batches of 1,000 bytes a second."""
    settings = {"fetch.min.bytes": min_bytes, "fetch.max.wait.ms": max_wait_ms}
    return simulate(settings | {"produce.rate": rate, "duration.ms": 5000}, parts)


def fetch_sliders(min_bytes: int) -> dict[str, Control]:
    sizes = 1, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000
    waits_ms = 10, 20, 50, 100, 250, 500, 1000, 2000
    return {
        "min_bytes": slider("fetch.min.bytes", sizes, min_bytes, stored=(1, min_bytes, 100_000)),
        "max_wait_ms": slider("fetch.max.wait.ms", waits_ms, 500, stored=(100, 500, 2000)),
    }


def fetch_headline(run: Run) -> str:
    delivery_ms = run.delivery().p50
    delivery = (
        "nothing is delivered" if delivery_ms is None else f"median delivery {delivery_ms:,} ms"
    )
    rate = run.per_second(Kind.CONSUMER)
    return f"{rate:.{0 if rate >= 10 else 1}f} consumer fetches a second, {delivery}"


def fetch_film(run: Run) -> Film:
    alt = "A timeline of requests, above each consumer fetch's bytes against its wait."
    film = Film(fetch_headline(run), alt, 380, invitation=BAR_INVITATION)
    film.caption = releases(run, Kind.CONSUMER)
    states = {state: state for state in ("parked", "released", "expired")}
    film.backdrop += key(LEFT, 8, states | {"soft": "did not wait"})
    bottom = draw_lanes(film, run, Cast(run), _TIME, 20, 16, links=False)
    x, y = _WAITED(run.settings.fetch_max_wait_ms), _BYTES(run.settings.fetch_min_bytes)
    deadline = f"deadline: {run.settings.fetch_max_wait_ms:,} ms"
    film.backdrop += [
        *across(_TIME, bottom, "time (ms)"),
        *upwards(
            _BYTES,
            LEFT,
            RIGHT,
            "Each consumer fetch: the bytes in its response, against its wait (logarithmic scales)",
        ),
        *across(_WAITED, _BYTES.low_px + 6, "waited (ms)"),
        Line(((LEFT, y), (x, y)), "released", 2),
        Line(((x, y), (x, _BYTES.low_px + 6)), "expired", 2),
        Line(((x, y), (x, _BYTES.high_px)), "expired", dashed=True),
        Text(LEFT + 4, y - 20, f"enough bytes: {run.settings.fetch_min_bytes:,}", bold=True),
        Text(x - 6, _BYTES.high_px + 9, deadline, "end", bold=True)
        if x > 500
        else Text(x + 6, _BYTES.high_px + 26, deadline, bold=True),
    ]
    _draw_marks(film, run)
    return film


def _draw_marks(film: Film, run: Run) -> None:
    marks: Counter[tuple[str, float, float]] = Counter()
    for r in run.trace.finished(Kind.CONSUMER):
        state = "soft" if r.release is Release.AT_ONCE else outcome(r)
        x, y = _WAITED(r.remote_ms), _BYTES(r.size_bytes)
        near = (
            m for m in marks if m[0] == state and abs(m[1] - x) < _MARK_PX and abs(m[2] - y) < 9
        )
        marks[next(near, (state, x, y))] += 1
    for (state, x, y), count in marks.items():
        film.backdrop += ending(state, x, y, 4)
        if count > 1:
            dx, dy, anchor = (8, 0, "start") if state == "expired" else (0, -11, "middle")
            film.backdrop.append(Text(x + dx, y + dy, f"×{count}", anchor, size=10))


def fetch_explorer(parts: Parts | None = None) -> Player:
    rate = slider("batches a second", (0, 1, 2, 5, 10, 20, 50), 10, stored=(0, 2, 10, 50))
    return Player(
        lambda **values: fetch_film(fetch_run(parts, **values)),
        {**fetch_sliders(5000), "rate": rate},
    )
