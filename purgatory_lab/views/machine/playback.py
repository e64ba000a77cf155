"""Walks a run's trace through the machine, with a frame for each moment at which things move."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from enum import IntEnum
from itertools import groupby
from typing import Any

from purgatory_lab.runs.trace import Gauge, Kind, LogState, Release, RequestTrace
from purgatory_lab.sim import Run
from purgatory_lab.views.cast import Cast, is_refused, outcome, progress
from purgatory_lab.views.drawing.axes import Scale
from purgatory_lab.views.drawing.film import Film, Sprite
from purgatory_lab.views.drawing.shapes import Line, Point, Text
from purgatory_lab.views.drawing.vocabulary import listed, pill
from purgatory_lab.views.lanes import between, client_group
from purgatory_lab.views.machine.stage import HEIGHT, TIMER_BELOW, Shelf, Stage, log_sprites

_MOST_NAMED = 4


class _Step(IntEnum):
    SENT = 0
    QUEUED = 1
    TAKEN = 2
    WAITING = 3
    ANSWERED = 4
    LEAVING = 5
    GONE = 6


# An answer is drawn twice, at one time: where its wait ends, and then on its way back.
_Event = tuple[float, bool, Callable[..., None], tuple[Any, ...]]


def machine_film(run: Run, title: str, pauses_ms: Iterable[float]) -> Film:
    """The machine alone, through the whole run. It has a frame at each of `pauses_ms` too."""
    alt = "The broker, opened up: clients, the request queue, the handlers, and the log."
    film = Film(title, alt, HEIGHT)
    run = replace(
        run, trace=replace(run.trace, purgatories={})
    )  # its gauges are for later chapters
    play_back(film, run, 0, run.settings.duration_ms, Cast(run), pauses_ms=pauses_ms)
    return film


def play_back(
    film: Film,
    run: Run,
    start_ms: float,
    end_ms: float,
    cast: Cast,
    *,
    playhead: tuple[Scale, float, float] | None = None,
    pauses_ms: Iterable[float] = (),
) -> None:
    """`playhead` is a timeline's scale, top and bottom."""
    machine = _Machine(film, run, cast)
    events = [*machine.events(start_ms, end_ms)]
    events += [(at_ms, False, machine.pause, ()) for at_ms in (start_ms, *pauses_ms, end_ms)]
    events.sort(key=lambda event: event[:2])

    def moment_of(event: _Event) -> tuple[float, bool]:
        return (start_ms, False) if event[0] < start_ms else (event[0], event[1])

    for (at_ms, _), moment in groupby(events, moment_of):
        if at_ms > end_ms:
            break
        for happened_ms, _, action, arguments in moment:
            action(*arguments)
            if happened_ms < start_ms:
                machine.news.clear()
        if playhead:
            time, top, bottom = playhead
            film.put(
                "playhead", Sprite(time(at_ms), 0, (Line(((0, top), (0, bottom)), weight=1.5),))
            )
        film.cut(machine.settle(), round(at_ms, 3))
    followers = (
        "F a follower's fetch, and C a consumer's"
        if run.settings.replication_factor > 1
        else "and C a consumer's fetch"
    )
    film.invitation = f"P is a produce, {followers}. Click one to see what it waits for."


def _changes(gauge: Gauge, start_ms: float, end_ms: float) -> Iterator[tuple[float, int]]:
    span = slice(
        max(0, bisect_left(gauge.times_ms, start_ms) - 1), bisect_right(gauge.times_ms, end_ms)
    )
    return zip(gauge.times_ms[span], gauge.values[span], strict=True)


class _Machine:
    def __init__(self, film: Film, run: Run, cast: Cast) -> None:
        self._film, self._run, self._cast, self._stage = film, run, cast, Stage(run)
        film.backdrop += self._stage.shapes
        self._where: dict[RequestTrace, tuple[_Step, Shelf | None, str]] = {}
        self._names: dict[RequestTrace, str] = {}
        self._disturbed: dict[Shelf, None] = {}
        self._log: LogState | None = None
        self._gauges: dict[str, dict[str, int]] = {name: {} for name in self._stage.gauges_at}
        self.news: dict[tuple[int, str], list[RequestTrace]] = {}

    def events(self, start_ms: float, end_ms: float) -> Iterator[_Event]:
        trace, settings = self._run.trace, self._run.settings
        first = max(0, bisect_left(trace.logs, start_ms, key=lambda log: log.at_ms) - 1)
        yield from ((log.at_ms, False, self._show_log, (log,)) for log in trace.logs[first:])
        for at_ms, size in _changes(trace.client_backlog, start_ms, end_ms):
            yield at_ms, False, self._show_status, ("producers", f"backlog: {size:,}" * bool(size))
        # In real time, the gauges have no history.
        for name in self._gauges if trace.purgatories and trace.totals is None else ():
            purgatory = trace.purgatories[name]
            gauges = {
                "NumDelayedOperations": purgatory.num_delayed,
                "PurgatorySize": purgatory.watched,
            }
            for metric, gauge in gauges.items():
                for at_ms, value in _changes(gauge, start_ms, end_ms):
                    yield at_ms, False, self._show_gauge, (name, metric, value)
        delay_ms = 0.002 if trace.totals else settings.network_delay_ms  # a real one is not known
        for r in between(self._run, start_ms - delay_ms, end_ms + delay_ms):
            self._names[r] = name = self._cast.name(r)
            if name not in self._film.notes:
                self._film.notes[name] = self._cast.note(r)
            has_queued, has_waited = not r.taken_ms <= r.read_ms, r.release is not Release.AT_ONCE
            moments = (
                max(r.created_ms, round(r.read_ms - delay_ms, 6)),
                r.read_ms if has_queued else math.nan,
                r.taken_ms,
                r.waiting_ms if has_waited else math.nan,
                r.answered_ms,
                r.answered_ms,
                r.sent_ms + delay_ms if math.isnan(r.received_ms) else r.received_ms,
            )
            for step, at_ms in zip(_Step, moments, strict=True):
                if not math.isnan(at_ms):
                    is_late = step is _Step.LEAVING or (step is _Step.TAKEN and has_queued)
                    yield at_ms, is_late, self._move, (r, step)

    def pause(self) -> None:
        pass

    def settle(self) -> str:
        """Put each request where it now is, and say what has happened since the last frame."""
        for shelf in self._disturbed:
            places = shelf.arranged()
            for request, place in places.items():
                self._draw(request, place)
            unseen = sum(place is None for place in places.values())
            more = Sprite(*shelf.more, (Text(0, 0, f"+{unseen}", "middle", size=11),))
            self._film.put(f"more at {shelf.more}", more if unseen else None)
        self._disturbed.clear()
        sentences = [self._worded(form, who) for (_, form), who in sorted(self.news.items())]
        self.news.clear()
        return " ".join(sentences) or self._at_rest()

    def _at_rest(self) -> str:
        waiting = [
            r for r, (step, _, _) in self._where.items() if _Step.QUEUED <= step <= _Step.WAITING
        ]
        return (
            self._worded("{} [is|are] waiting.", waiting) if waiting else "No request is waiting."
        )

    def _draw(self, r: RequestTrace, place: Point | None) -> None:
        name, (step, _, state) = self._names[r], self._where[r]
        note = progress(r, self._log) if step is _Step.WAITING else ""
        look = pill(self._cast.labels[r], state)
        self._film.put(name, Sprite(*place, look, note) if place else None)
        if place and state == "parked":
            due = Text(0, TIMER_BELOW, f"{r.waiting_ms + r.timeout_ms:,.0f}", "middle", size=11)
            self._film.put(f"timer of {name}", Sprite(*place, (due,)))

    def _move(self, r: RequestTrace, step: _Step) -> None:
        before, old_shelf, old_state = self._where.get(r, (-1, None, "sent"))
        if step < before:  # two steps at one time, in the wrong order
            return
        shelf, state, news = self._destination(r, step, old_shelf, old_state)
        if old_shelf and shelf is not old_shelf:
            del old_shelf.held[r]
            self._disturbed[old_shelf] = None
        if old_state == "parked":
            self._film.put(f"timer of {self._names[r]}", None)
        if shelf:
            shelf.held.setdefault(r, None)
            self._disturbed[shelf] = None
        else:
            self._film.put(self._names[r], None)
        self._where[r] = step, shelf, state
        if news:
            self.news.setdefault((-step if step < _Step.LEAVING else -1, news), []).append(r)
        if r.kind is Kind.FOLLOWER and step in (_Step.SENT, _Step.GONE):
            self._show_status(
                client_group(r, self._run), "is storing records" * (step is _Step.GONE)
            )

    def _destination(
        self, r: RequestTrace, step: _Step, shelf: Shelf | None, state: str
    ) -> tuple[Shelf | None, str, str]:
        """Its shelf, its state, and a sentence, in which [a|b] is the singular or the plural."""
        stage, client = self._stage, client_group(r, self._run)
        match step:
            case _Step.SENT:
                return stage.outgoing.get(client), "sent", "{} [is|are] sent."
            case _Step.QUEUED:
                return stage.queue, "queued", "{} [waits|wait] in the queue for a handler."
            case _Step.TAKEN:
                return stage.handlers, "working", "[A handler takes|Handlers take] {}."
            case _Step.WAITING if r.kind in stage.purgatories:
                words = "{} [is|are] parked, and [its handler is|their handlers are] free again."
                return stage.purgatories[r.kind], "parked", words
            case _Step.WAITING:
                return (
                    stage.handlers,
                    "blocked",
                    "{} must wait, and [blocks its|block their] handler[|s].",
                )
            case _Step.ANSWERED if is_refused(r):
                return shelf, "sent", f"{{}} [is|are] refused: {r.error.name}."
            case _Step.ANSWERED if r.release is Release.AT_ONCE:
                return shelf, "sent", "{} [is|are] answered at once."
            case _Step.ANSWERED if r.release is Release.DEADLINE:
                return (
                    shelf,
                    outcome(r),
                    "{} [reaches its deadline, and expires|reach their deadlines, and expire].",
                )
            case _Step.ANSWERED:
                return shelf, outcome(r), f"{self._cast.cause(r)} releases {{}}."
            case _Step.LEAVING:
                return stage.answers.get(client), state, "The answer[ to|s to] {} [goes|go] back."
            case _Step.GONE:
                return None, state, "The answer[ to|s to] {} [arrives|arrive]."

    def _worded(self, form: str, requests: list[RequestTrace]) -> str:
        head, *choices = form.split("[")
        for choice in choices:
            both, _, rest = choice.partition("]")
            head += both.split("|")[len(requests) > 1] + rest
        names = []
        for nouns, is_produce in (("produce", "produces"), True), (("fetch", "fetches"), False):
            labels = [
                self._cast.labels[r] for r in requests if (r.kind is Kind.PRODUCE) is is_produce
            ]
            if len(labels) > _MOST_NAMED:
                names.append(f"{len(labels):,} {nouns[1]}")
            elif labels:
                names.append(f"{nouns[len(labels) > 1]} {listed(labels)}")
        has_list = any(" and " in name for name in names)
        sentence = head.format((", and " if has_list else " and ").join(names))
        return sentence[0].upper() + sentence[1:]

    def _show_log(self, log: LogState) -> None:
        before, self._log = self._log, log
        for name, sprite in log_sprites(log).items():
            self._film.put(name, sprite)
        self._disturbed |= dict.fromkeys([self._stage.handlers, *self._stage.purgatories.values()])
        before = before if before and before.key == log.key else None
        if before and log.end > before.end:
            self.news[-9, "The handler appends to the log."] = []
        if before and log.followers and log.high_watermark > before.high_watermark:
            self.news[-8, f"The high watermark rises to {log.high_watermark:,}."] = []
        for was, now in zip(before.followers if before else (), log.followers, strict=False):
            if was.in_isr != now.in_isr:
                verb = "rejoins" if now.in_isr else "is dropped from"
                self.news[-9, f"Follower {now.number} {verb} the ISR."] = []

    def _show_status(self, client: str, words: str) -> None:
        if place := self._stage.status_at.get(client):
            status = Sprite(*place, (Text(0, 0, words, fill="soft", size=11),))
            self._film.put(f"status of {client}", status if words else None)

    def _show_gauge(self, name: str, metric: str, value: int) -> None:
        self._gauges[name][metric] = value
        words = "   ".join(f"{metric} {value:,}" for metric, value in self._gauges[name].items())
        delayed, size = [*self._gauges[name].values(), 0][:2]
        if self._run.settings.partitions == 1 and size > delayed:  # those entries are not drawn
            words += f" ({size - delayed:,} dead)"
        look = (Text(0, 0, words, "end", "soft", 11),)
        self._film.put(f"gauges of {name}", Sprite(*self._stage.gauges_at[name], look))
