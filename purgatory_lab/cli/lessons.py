"""The commands that work on a workspace and its exercises."""

import json
import textwrap
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from purgatory_lab.cli.doctor import examine
from purgatory_lab.cli.lab import next_notebook, run_lab
from purgatory_lab.cli.options import AsJson, Folder
from purgatory_lab.cli.terminal import complain, say
from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.catalogue import chapters, exercise_named, exercises
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.workspace import packs, progress, reports
from purgatory_lab.course.workspace.folder import DEFAULT_FOLDER, Refresh, Workspace, find_root
from purgatory_lab.course.workspace.source import readable
from purgatory_lab.course.workspace.storage import write_atomically

Name = Annotated[str, typer.Argument(metavar="NAME", help="An exercise, as `status` lists it.")]

_STYLES = {Status.PASSED: "green", Status.FAILED: "bold red", Status.NOT_STARTED: "dim"}


def start(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]")] = None,
    chapter: Annotated[int | None, typer.Option(metavar="N", help="Open this chapter.")] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser, or only print the link.")] = True,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default, 8888.")] = None,
) -> None:
    """Make the workspace if needed, and open JupyterLab on the next chapter."""
    if chapter is not None and chapter not in chapters():
        raise CourseError(f"the chapters are {', '.join(map(str, chapters()))}, not {chapter}.")
    workspace = Workspace(folder or find_root() or Path(DEFAULT_FOLDER))
    is_new = not workspace.root.exists()
    _report(workspace.refresh())
    if is_new:
        (workspace.root / ".gitignore").write_text("*\n", encoding="utf-8")
    say(f"Your work is kept in {workspace.root}")
    options = ([] if browser else ["--no-browser"]) + ([] if port is None else [f"--port={port}"])
    notebook = next_notebook(workspace) if chapter is None else chapters()[chapter]
    raise typer.Exit(run_lab(workspace, notebook, options))


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FILE.zip", help="Add the work in this pack.")
    ] = None,
) -> None:
    """Make a workspace, or refresh one. Whatever you have edited is kept."""
    workspace = Workspace(folder)
    if source:
        for sentence in (*packs.merge(packs.read(source.expanduser()), workspace), "It is open."):
            say(f"{source.name}: {sentence}")
    outcome = workspace.refresh()
    say(f"{workspace.root}: {len(outcome.added)} files added, {len(outcome.updated)} updated.")
    for name in outcome.kept:
        say(f"  kept your {name}")
    _report(outcome)
    raise typer.Exit(2 if outcome.failed else 0)


def check(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...")] = None,
    folder: Folder = None,
    as_json: AsJson = False,
    use_pdb: Annotated[
        bool, typer.Option("--pdb", help="Run one exercise's first failing scenario under pdb.")
    ] = False,
) -> None:
    """Check the named exercises, or all of them."""
    if use_pdb and (as_json or len(names or ()) != 1):
        raise CourseError("--pdb takes one exercise's name, and no --json.")
    chosen = list({e.name: e for e in map(exercise_named, names or exercises())}.values())
    workspace, rows = Workspace.open(folder), []
    for exercise, verdict in _verdicts(workspace, chosen, retry_failed=True):
        rows.append(
            {
                "exercise": exercise.name,
                "file": exercise.file,
                "status": verdict.status,
                "message": verdict.message,
            }
        )
        if not as_json:
            say(f"{exercise.name}: {verdict.status}", _STYLES[verdict.status])
            if verdict.status is Status.FAILED or names:
                say(textwrap.indent(verdict.message, "    ") + "\n")
        if use_pdb:
            text = readable(workspace.read(exercise) or b"")
            _debug(Answer(exercise, workspace.root / exercise.file, True, text), verdict)
    statuses = [row["status"] for row in rows]
    if as_json:
        print(json.dumps(rows, indent=2))
    elif len(rows) > 1:
        say(reports.tally(statuses))
    raise typer.Exit(int(Status.FAILED in statuses))


def status(folder: Folder = None) -> None:
    """Show how far you have come."""
    workspace, statuses = Workspace.open(folder), []
    say(reports.STATUS_HEADING, "bold")
    for exercise, verdict in _verdicts(workspace, exercises().values(), retry_failed=False):
        say(reports.status_line(exercise, verdict.status), _STYLES[verdict.status])
        statuses.append(verdict.status)
    say(f"\n{reports.STATUS_KEY}\n{reports.tally(statuses)}")
    if set(statuses) != {Status.PASSED}:
        say(f"Unfinished: {next_notebook(workspace)}")


def hint(name: Name, folder: Folder = None) -> None:
    """Show the exercise's next hint, after those that you have seen."""
    exercise = exercise_named(name)
    for number, text in enumerate(Workspace.open(folder).next_hints(exercise), 1):
        say(f"Hint {number} of {len(exercise.hints)}: {text}")


def solution(name: Name, folder: Folder = None) -> None:
    """Print the exercise's solution. Your answer is not touched."""
    exercise = exercise_named(name)
    if folder:
        Workspace.open(folder)
    print(exercise.solution.read_text(encoding="utf-8"), end="")


def reset(name: Name, folder: Folder = None) -> None:
    """Put the starter back. Your answer is kept, for `restore`."""
    exercise = exercise_named(name)
    Workspace.open(folder).save(exercise, exercise.starter.read_bytes())
    say(f"{exercise.file} holds the starter. `purgatory-lab restore {exercise.name}` undoes this.")


def restore(
    name: Name,
    folder: Folder = None,
    version: Annotated[int | None, typer.Option(metavar="N", help="As --list numbers it.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Only list the versions.")] = False,
) -> None:
    """Bring back an earlier version of an answer: by default, the one last replaced."""
    exercise, workspace = exercise_named(name), Workspace.open(folder)
    if not listing:
        say(f"{exercise.file} holds version {workspace.restore(exercise, version)} again.")
        return
    for line in reports.versions(workspace, exercise):
        say(line)


def pack(
    target: Annotated[Path, typer.Argument(metavar="FILE.zip", help="A new file.")],
    folder: Folder = None,
) -> None:
    """Write your answers, notebooks, history, hints and verdicts as one file."""
    if (target := target.expanduser()).suffix.lower() != ".zip" or target.exists():
        raise CourseError(f"{target} must end in .zip, and must not exist yet.")
    write_atomically(target, packs.pack(Workspace.open(folder)))
    say(f"Wrote {target}. Open it with `init DIR --from`, or in the browser edition.")


def export(
    target: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    folder: Folder = None,
) -> None:
    """Write your purgatory and broker as a project that needs no course."""
    from purgatory_lab.course.project import export as exporting

    choice = exporting.export(Workspace.open(folder), target.expanduser())
    say(f"Wrote {target}.")
    for line in exporting.summary(choice):
        say(line)


def doctor(folder: Folder = None) -> None:
    """Try the set-up, and name the fix for each fault."""
    faults = 0
    for finding in examine(folder):
        if finding.fix is None:
            say(f"ok     {finding.subject}: {finding.detail}")
        else:
            faults += 1
            say(f"FAULT  {finding.subject}: {finding.detail}\n       {finding.fix}", "red")
    raise typer.Exit(int(faults > 0))


def _report(outcome: Refresh) -> None:
    for sentence in outcome.new_lessons():
        say(sentence)
    for problem in outcome.damaged:
        complain(
            f"warning: {problem} It was left as it is. Repair it, or move it away to get a fresh "
            "one, and run this again. The answers that you have run are safe in exercises/."
        )
    for problem in outcome.failed:
        complain(f"warning: {problem} It is not up to date. Fix that, and run this again.")


def _debug(answer: Answer, verdict: Verdict) -> None:
    from purgatory_lab.course.checker.debugging import debug

    if verdict.scenario is None or not debug(answer, verdict.scenario):
        say("There is no failing line of Python to stop at.")


def _verdicts(
    workspace: Workspace, chosen: Iterable[Exercise], retry_failed: bool
) -> Iterator[tuple[Exercise, Verdict]]:
    def judge(exercise: Exercise) -> tuple[Exercise, Verdict]:
        return exercise, progress.check(workspace, exercise, retry_failed=retry_failed)

    with ThreadPoolExecutor(max_workers=2) as pool:
        yield from pool.map(judge, chosen)
