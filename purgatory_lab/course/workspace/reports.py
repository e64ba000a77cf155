"""What the terminal's commands and the notebook's `%lab` both say of a workspace."""

from collections import Counter
from collections.abc import Iterable, Iterator

from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.exercise import Exercise, Track
from purgatory_lab.course.workspace import progress
from purgatory_lab.course.workspace.folder import Workspace
from purgatory_lab.course.workspace.source import readable

STATUS_HEADING = f"{'chapter':<9}{'exercise':<25}status"
STATUS_KEY = "A short workshop does those marked *, and skips the rest."

_TRACKS = {Track.SHORT: " *", Track.FULL: "", Track.OPTIONAL: " (optional)"}


def status_line(exercise: Exercise, status: Status) -> str:
    title = exercise.title + _TRACKS[exercise.track]
    return f"{exercise.chapter:<9}{exercise.name:<25}{status:<13}{title}"


def tally(statuses: Iterable[str]) -> str:
    counts = Counter(statuses)
    return ", ".join(f"{counts[status]} {status}" for status in Status) + "."


def versions(workspace: Workspace, exercise: Exercise) -> Iterator[str]:
    present = workspace.remember(exercise)
    for kept in workspace.history(exercise).versions():
        text = readable(kept.data)
        is_starter = progress.is_starter(exercise, text)
        what = "starter" if is_starter else f"{len(text.splitlines())} lines"
        where = kept.path.relative_to(workspace.root)
        now = "  (as the file is now)" if kept.data == present else ""
        yield f"{kept.number:>3}  {kept.saved_at:%Y-%m-%d %H:%M:%S}  {what:<9}  {where}{now}"
