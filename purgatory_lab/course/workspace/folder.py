"""A learner's folder: their notebooks and answers, and what the course remembers about them.

.purgatory-lab/workspace.json   the format, and a digest of each file that the course put here
.purgatory-lab/history/         every version of every answer
.purgatory-lab/hints/           how many hints have been shown
.purgatory-lab/cache/           verdicts, checked copies and dates of typing: safe to delete
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.errors import CourseError, as_course_error
from purgatory_lab.course.exercise import Exercise, material
from purgatory_lab.course.workspace import lessons, notebooks
from purgatory_lab.course.workspace.history import History
from purgatory_lab.course.workspace.source import digest, readable
from purgatory_lab.course.workspace.storage import read_if_there, write_atomically

FORMAT = 1
DEFAULT_FOLDER = "workspace"

_SHIPPED = ("notebooks/*.ipynb", "exercises/*.py", "solutions/*.py")


@dataclass
class Refresh:
    """What `Workspace.refresh` did, as paths relative to the workspace."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # edited, so left alone
    set_aside: dict[str, str] = field(default_factory=dict)  # a saved notebook, and its new name
    carried: dict[str, str] = field(default_factory=dict)  # a sentence on each one's answers
    damaged: list[str] = field(default_factory=list)  # a sentence on each such notebook
    failed: list[str] = field(default_factory=list)  # and on each file not read, or not written

    def new_lessons(self) -> list[str]:
        return [
            f"{name} has a new lesson. {self.carried[name]} Yours is kept as {beside}"
            for name, beside in self.set_aside.items()
        ]


class Workspace:
    def __init__(self, root: Path) -> None:
        """The folder need not exist yet. A checkout of the course stands for its workspace/."""
        root = root.expanduser().resolve()
        self.root = root / DEFAULT_FOLDER if _is_checkout(root) else root
        if self.root.exists() and not self.root.is_dir():
            raise CourseError(f"{self.root} is a file, and a workspace is a folder.")
        self.state = self.root / ".purgatory-lab"
        self.cache = self.state / "cache"
        self._manifest = self.state / "workspace.json"
        self.shipped()  # refuses a newer format before anything is touched

    @classmethod
    def open(cls, given: Path | None = None) -> "Workspace":
        """The workspace at `given`, or the one that the current folder belongs to."""
        root = given.expanduser() if given else find_root()
        if root is None or not holds_course(root):
            where = f"{given} is not a workspace" if given else "there is no workspace here"
            raise CourseError(
                f"{where}: that is a folder with notebooks/ and exercises/ in it. "
                "Make one with `purgatory-lab init DIR`, and open the notebooks that are in it. "
                "A command can also be told of one, with --workspace."
            )
        workspace = cls(root)
        if not holds_course(workspace.root):
            workspace.refresh()
        return workspace

    def refresh(self) -> Refresh:
        """Add the course's files, and bring those that were never edited up to date. A saved
        notebook makes way for a new lesson, and is kept beside it."""
        self._mark_format()
        shipped, outcome = self.shipped(), Refresh()
        for source in (path for pattern in _SHIPPED for path in sorted(material().glob(pattern))):
            name, data = source.relative_to(material()).as_posix(), _for_learner(source)
            try:
                with as_course_error():
                    self._deliver(name, data, shipped.get(name, []), outcome)
            except notebooks.DamagedNotebook as error:
                outcome.damaged.append(str(error))
            except CourseError as error:
                outcome.failed += {str(error)} - {*outcome.failed}  # a folder is named once
            else:  # only now, so that a lesson that could not be delivered is tried again
                shipped[name] = sorted({*shipped.get(name, ()), digest(data)})
        self._keep_shipped(shipped)
        return outcome

    def _deliver(self, name: str, data: bytes, given: list[str], outcome: Refresh) -> None:
        path = self.root / name
        present = read_if_there(path)
        if present == data:
            return
        if present is None or digest(present) in given:
            if exercise := next((e for e in exercises().values() if e.file == name), None):
                self.save(exercise, data)
            else:
                write_atomically(path, data)
            (outcome.added if present is None else outcome.updated).append(name)
            return
        saved = notebooks.read(present, name) if path.suffix == ".ipynb" else None
        if saved and digest(data) not in given and lessons.is_outdated(saved, data):
            beside, outcome.carried[name] = lessons.renew(self, path, data)
            outcome.set_aside[name] = beside.relative_to(self.root).as_posix()
        else:
            outcome.kept.append(name)

    def is_untouched(self, exercise: Exercise, text: str) -> bool:
        """Whether it holds nothing of the learner's: it is blank, or some release's starter."""
        if not text.strip() or text == readable(exercise.starter.read_bytes()):
            return True
        return digest(text.encode()) in self.shipped().get(exercise.file, ())

    def read(self, exercise: Exercise) -> bytes | None:
        return read_if_there(self.root / exercise.file)

    def history(self, exercise: Exercise) -> History:
        return History(self.state / "history" / exercise.name)

    def remember(self, exercise: Exercise) -> bytes | None:
        """Read the answer, and add it to the history, since an editor may have written it."""
        data = self.read(exercise)
        if data is not None:
            self._mark_format()
            self.history(exercise).record(data)
        return data

    def save(self, exercise: Exercise, data: bytes) -> None:
        """Replace the answer. The one that was there is kept first."""
        if self.remember(exercise) != data:
            write_atomically(self.root / exercise.file, data)
            self.remember(exercise)

    def restore(self, exercise: Exercise, number: int | None = None) -> int:
        """Bring back a version: by default, the one last replaced. Returns its number."""
        present = self.remember(exercise)
        versions = self.history(exercise).versions()
        if number is None:
            chosen = [version for version in versions if version.data != present]
            problem = f"{exercise.name} has no earlier version."
        else:
            chosen = [version for version in versions if version.number == number]
            problem = f"{exercise.name} has versions 1 to {len(versions)}, and no version {number}."
        if not chosen:
            raise CourseError(problem)
        self.save(exercise, chosen[-1].data)
        return chosen[-1].number

    def hints_seen(self, exercise: Exercise) -> int:
        stored = (read_if_there(self.state / "hints" / exercise.name) or b"").strip()[:3]
        return int(stored) if stored.isdigit() else 0

    def next_hints(self, exercise: Exercise) -> list[str]:
        """The hints shown so far, and one more if there is one."""
        count = min(self.hints_seen(exercise) + 1, len(exercise.hints))
        self._mark_format()
        write_atomically(self.state / "hints" / exercise.name, str(count).encode())
        return list(exercise.hints[:count])

    def _mark_format(self) -> None:
        if not self._manifest.exists():
            write_atomically(self._manifest, json.dumps({"format": FORMAT}).encode())

    def note_shipped(self, name: str, digests: list[str]) -> None:
        self._keep_shipped(self.shipped() | {name: digests})

    def _keep_shipped(self, shipped: dict[str, list[str]]) -> None:
        if shipped != self.shipped():
            manifest = {"format": FORMAT, "shipped": shipped}
            write_atomically(self._manifest, json.dumps(manifest, indent=1).encode())

    def shipped(self) -> dict[str, list[str]]:
        """The digests of what the course has put at each path. If the manifest is damaged this is
        empty, and so every file counts as edited."""
        try:
            manifest = json.loads(read_if_there(self._manifest) or b"{}")
            found_format = manifest.get("format", FORMAT)
            if found_format > FORMAT:
                raise CourseError(
                    f"{self.root} was made by a newer Purgatory Lab (format {found_format}, and "
                    f"this one reads {FORMAT}). Upgrade to open it. Nothing has been changed."
                )
            return {name: list(map(str, known)) for name, known in manifest["shipped"].items()}
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return {}


def find_root() -> Path | None:
    """The nearest folder that holds a course: this one, one above it, or ./workspace."""
    here = Path.cwd()
    return next(filter(holds_course, (here, here / DEFAULT_FOLDER, *here.parents)), None)


def _for_learner(source: Path) -> bytes:
    data = source.read_bytes()
    return lessons.without_outputs(data) if source.suffix == ".ipynb" else data


def holds_course(folder: Path) -> bool:
    return (folder / "notebooks").is_dir() and (folder / "exercises").is_dir()


def _is_checkout(folder: Path) -> bool:
    return (folder / "purgatory_lab" / "course" / "part_of.py").is_file()
