"""You are the scheduler: pick which thread runs its next line, and try to break the code."""

import linecache
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from purgatory_lab.races import Race, Schedule, explore, replay
from purgatory_lab.races.primitives import holder_of
from purgatory_lab.races.schedule import Scenario, Step
from purgatory_lab.races.scheduler import Runner
from purgatory_lab.views.drawing.film import Button, Film, Scene
from purgatory_lab.views.drawing.player import START_AGAIN, Player
from purgatory_lab.views.drawing.shapes import WIDTH, Box, Line
from purgatory_lab.views.mechanisms.listing import Column, function_around
from purgatory_lab.views.variables import shown, variables_of

FINISH, BACK, FIND = "Run to the end", "Back", "Find a failing schedule"

_MOST_FRAMES = 80

Block = str | tuple[tuple[int, str], ...]  # something that a thread does, or a function's lines


@dataclass(frozen=True)
class _Thread:
    status: str
    next_step: Step | None
    variables: dict[str, str]


@dataclass(frozen=True)
class _Moment:
    steps: int  # how many of the schedule's had been taken
    threads: list[_Thread]
    shared: dict[str, str]
    locks: dict[str, str]


class _Stepper:
    """Each press replays the schedule from its start, so no thread is left waiting between two."""

    def __init__(
        self,
        scenario: Scenario,
        watch: list[object],
        start: Sequence[int],
        split_lines: bool,
        title: str,
    ) -> None:
        self._replay = partial(replay, scenario, watch, split_lines=split_lines)
        self._explore = partial(explore, scenario, watch, split_lines=split_lines)
        self._start, self._title = list(start), title
        self._found: tuple[list[int], str] | None = None

    @cached_property
    def names(self) -> list[str]:
        return self._replay(stop=True).names

    @cached_property
    def labels(self) -> list[str]:
        return [f"Step the {name}" for name in self.names]

    @cached_property
    def _trials(self) -> list[Schedule]:
        """To show each thread's source from the start, let each go first, and see what it runs."""
        return [self._replay([n] * 200) for n in range(len(self.names))]

    def draw(self, presses: Sequence[str]) -> Film:
        choices, remark = list(self._start), ""
        for label in presses:
            remark = ""
            if label == FIND:
                choices, remark = self._search()
            elif label == FINISH:
                choices = self._replay(choices).choices
            else:
                choices = choices[:-1] if label == BACK else [*choices, self.labels.index(label)]
        moments: list[_Moment] = []
        schedule = self._replay(choices, stop=True, on_pause=partial(_observe, moments))
        film = self._film(schedule, moments[-_MOST_FRAMES:], remark)
        steps = (Button(label, n in schedule.next_steps) for n, label in enumerate(self.labels))
        film.buttons = [*steps, Button(FINISH, bool(schedule.next_steps)), Button(FIND)]
        film.buttons += [Button(BACK, bool(choices)), Button(START_AGAIN, bool(presses))]
        return film

    def _search(self) -> tuple[list[int], str]:
        if self._found is None:
            found = self._explore()
            evidence = f"{found!r} That is evidence, not proof. Here the threads took turns."
            in_turn = self._replay([*range(len(self.names))] * 50).choices
            self._found = (found.failure.choices, "") if found.failure else (in_turn, evidence)
        return self._found

    def _film(self, schedule: Schedule, moments: list[_Moment], remark: str) -> Film:
        alt = "Each thread's source, with its next line marked, above the shared variables."
        film = Film(self._title, alt, 0, scrubs=False)
        blocks = [self._blocks(n, schedule) for n in range(len(self.names))]
        for before, moment in zip([moments[0], *moments], moments, strict=False):
            scene, height = _scene(schedule, blocks, moment, before)
            film.height = max(film.height, height)
            says = _what_ran(schedule, before.steps, moment.steps)
            if moment is moments[-1] and not schedule.next_steps:
                says = (
                    schedule.problem
                    or remark
                    or "This schedule ends well. Is there one that does not?"
                )
                colour = "expired" if schedule.problem else "released"
                scene.add(Box(0, film.height - 5, WIDTH, 4, colour))
            film.show(scene, says)
        return film

    def _blocks(self, thread: int, schedule: Schedule) -> list[Block]:
        runs = self._trials[thread], *self._trials, schedule
        steps = [step for run in runs for step in (*run.steps, *run.next_steps.values())]
        return [*dict.fromkeys(_block(s) for s in steps if s.thread == thread and not s.is_aside)]


def _block(step: Step) -> Block:
    if step.line is None:
        return step.text
    return function_around("".join(linecache.getlines(step.file)), step.line)


def _is_leaving(step: Step) -> bool:
    return step.line is not None and step.text.startswith("leaves the block")


def _observe(
    moments: list[_Moment], race: Race, schedule: Schedule, runners: Sequence[Runner]
) -> None:
    shared, threads = race.shared(), []
    for runner in runners:
        own = variables_of(runner.frame) if runner.frame and not runner.done else {}
        if shared:  # what is worth seeing of any object is listed there
            own = {
                k: v
                for k, v in own.items()
                if "." not in k and v[:1] not in "<[" and k != "operation"
            }
        if runner.done:
            threads.append(_Thread("has finished", None, {}))
        elif runner.runnable:
            threads.append(_Thread("can run", runner.last_step, own))
        else:
            threads.append(_Thread(f"waits for {runner.waits_for()}", runner.last_step, own))
    locks = {name: who for name, value in shared.items() if (who := holder_of(value))}
    values = {name: shown(value) for name, value in shared.items() if name not in locks}
    moments.append(_Moment(len(schedule.steps), threads, values, locks))


def _ordinal(n: int) -> str:
    return f"{n}{'th' if 10 < n % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"


def _what_ran(schedule: Schedule, first: int, stop: int) -> str:
    if first == stop:
        return "Each thread's next line is marked. Choose which one runs."
    sentences = []
    for step in schedule.steps[first:stop]:
        is_prose = step.line is None or _is_leaving(step)
        text = step.text if is_prose else f"runs {'more of ' * step.continued}“{step.text}”"
        sentences.append(
            f"The {schedule.names[step.thread]} {text}.".replace(" its time", "'s time")
        )
    return " ".join(sentences)


def _scene(
    schedule: Schedule, blocks: list[list[Block]], moment: _Moment, before: _Moment
) -> tuple[Scene, float]:
    """The numbers beside the lines give the order in which they first ran."""
    scene, ran = (
        Scene(),
        [
            step
            for step in schedule.steps[: moment.steps]
            if not (step.is_aside or _is_leaving(step))
        ],
    )
    order = {(s.thread, _block(s), s.line): n for n, s in reversed([*enumerate(ran, 1)])}
    width, bottom = WIDTH / len(blocks), 0.0
    for n, (name, thread) in enumerate(zip(schedule.names, moment.threads, strict=True)):
        column = Column(n * width + 4, 2, width - 12)
        column.heading(f"The {name} {thread.status}")
        step = thread.next_step
        at = (_block(step), step.line) if step else None
        for block in blocks[n]:
            for line, text in [(None, f"# {block}")] if isinstance(block, str) else block:
                is_next = at == (block, line)
                turn = order.get((n, block, line))
                gutter = f"{'▸' if is_next else _ordinal(turn) if turn else '':>4} "
                text += "  # leaving it" * (is_next and step is not None and _is_leaving(step))
                column.row(text, gutter, marked=is_next, fill="ink" if line else "soft")
        column.y += 4
        column.variables(thread.variables, before.threads[n].variables)
        scene.add(*column.shapes)
        bottom = max(bottom, column.y)
    scene.add(
        *(
            Line(((n * width - 2, 2), (n * width - 2, bottom)), "rule")
            for n in range(1, len(blocks))
        )
    )
    shared, locks = (
        Column(4, bottom + 8, WIDTH / 2 - 12),
        Column(WIDTH / 2 + 4, bottom + 8, WIDTH / 2 - 12),
    )
    if moment.shared:
        scene.add(Line(((0, bottom + 4), (WIDTH, bottom + 4)), "rule"))
        shared.heading("Shared variables")
        shared.variables(moment.shared, before.shared)
    if moment.locks:
        locks.heading("Locks")
        for name, holder in moment.locks.items():
            locks.row(f"{name} is {holder}", marked=holder != "free")
    scene.add(*shared.shapes, *locks.shapes)
    return scene, max(shared.y, locks.y) + 10


def race_stepper(
    scenario: Scenario,
    watch: Iterable[object],
    *,
    start: Sequence[int] = (),
    split_lines: bool = False,
    title: str = "You choose which thread runs its next line",
) -> Player:
    """Threads pause before each line of the functions and classes in `watch`.

    `start` is a schedule to open on: the number of the thread that takes each step.
    """
    stepper = _Stepper(scenario, list(watch), start, split_lines, title)
    return Player(stepper.draw, tour=() if start else (FIND,))
