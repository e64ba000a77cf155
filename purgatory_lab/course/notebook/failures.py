"""Opens the very failure that a verdict describes, on the learner's own code."""

from typing import Any

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.build.parts import limit_steps
from purgatory_lab.course.catalogue import exercise_named
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.notebook.mine import as_in_its_cell
from purgatory_lab.course.workspace import Workspace, progress
from purgatory_lab.races.step_limit import draft_files


def can_be_opened(verdict: Verdict) -> bool:
    return verdict.status is Status.FAILED and verdict.can_run and verdict.scenario is not None


def open_failure(name: str) -> Any:
    """A stepper on the scenario that your answer fails: its threads, if that is a race."""
    exercise, workspace = exercise_named(name), Workspace.open()
    verdict, copy = progress.checked(workspace, exercise)
    if copy is None or not can_be_opened(verdict):
        raise CourseError(f"{exercise.name} has no failure to step through. {verdict.message}")
    return stepper(as_in_its_cell(workspace, Answer(exercise, copy, is_draft=True)), verdict)


def stepper(answer: Answer, verdict: Verdict) -> Any:
    from purgatory_lab.course.checker.recording import MAX_MOMENTS, record
    from purgatory_lab.views.drawing.offer import remark
    from purgatory_lab.views.drawing.player import Player
    from purgatory_lab.views.mechanisms.failover import faults
    from purgatory_lab.views.mechanisms.lines import line_film
    from purgatory_lab.views.mechanisms.race import race_stepper

    recording = record(answer, verdict.scenario or 0)
    heading = f"Your {answer.exercise.name}, as it was checked. {recording.scenario}"
    if race := recording.race:
        heading += " This is the failing schedule. Go back, and try another order."
        return race_stepper(
            race.scenario,
            race.watch,
            start=race.choices,
            split_lines=race.split_lines,
            title=heading,
        )
    if recording.loss:
        story, parts = recording.loss
        draft_files.add(str(answer.path))
        limit_steps(parts.controller, ["choose_leader"])
        limit_steps(parts.replica, ["cut_at"])
        return faults(parts, story)
    if not recording.moments:
        return remark("None of your lines ran before the check failed.")
    if len(recording.moments) == MAX_MOMENTS:
        heading += f" These are the first {MAX_MOMENTS} steps."
    return Player(lambda: line_film(answer.text, recording.moments, heading))
