"""A workspace as one file, to move between a browser and a desktop, or to hand to an instructor.

A pack is a zip of the workspace's own files, with `pack.json` beside them: the pack's format, and
when each file was last written.
"""

import contextlib
import io
import json
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise, material
from purgatory_lab.course.workspace import lessons
from purgatory_lab.course.workspace.folder import Workspace
from purgatory_lab.course.workspace.source import digest, readable
from purgatory_lab.course.workspace.storage import read_if_there, write_atomically

FORMAT = 1
MAX_BYTES = 200 * 1024**2  # once unpacked
MAX_FILES = 20_000

_INDEX = "pack.json"
_FINDERS = re.compile(r"^__MACOSX/|(^|/)\.DS_Store$")
_NAME = r'[^./\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]{0,199}'
_PACKED = re.compile(
    rf"(notebooks/)?{_NAME}\.ipynb|exercises/{_NAME}\.py"
    r"|\.purgatory-lab/(workspace\.json|hints/\w+|history/\w+/\d+-\w+\.py"
    r"|cache/(\w+/\w+\.\w+\.json|typed/[\w-]+))"
)


@dataclass(frozen=True)
class Pack:
    files: dict[str, tuple[bytes, int]]  # each one's bytes, and when it was written, in ns

    def spread(self, folder: Path) -> Workspace:
        """As a workspace, in an empty folder."""
        for name, (data, written_ns) in self.files.items():
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            os.utime(path, ns=(written_ns, written_ns))
        return Workspace(folder)


def pack(workspace: Workspace) -> bytes:
    paths = dict(_packed_in(workspace))
    _require_within_limits(workspace.root, [path.stat().st_size for path in paths.values()])
    written = {name: path.stat().st_mtime_ns for name, path in paths.items()}
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_INDEX, json.dumps({"format": FORMAT, "written_ns": written}))
        for name, path in paths.items():
            archive.writestr(name, path.read_bytes())
    return data.getvalue()


def _packed_in(workspace: Workspace) -> Iterator[tuple[str, Path]]:
    for pattern in ("*.ipynb", "notebooks/*", "exercises/*", ".purgatory-lab/**/*"):
        for path in sorted(workspace.root.glob(pattern)):
            name = path.relative_to(workspace.root).as_posix()
            if _PACKED.fullmatch(name) and path.is_file():
                yield name, path


def _require_within_limits(where: Path, sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        limit = f"{MAX_FILES:,} files and {MAX_BYTES // 1024**2} MiB"
        raise CourseError(f"{where} holds more than a pack may, which is {limit}.")


def read(path: Path) -> Pack:
    """All of it is read and checked, before anything is written."""
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            _require_within_limits(path, [entry.file_size for entry in entries])
            return _checked(
                path, {e.filename: archive.open(e).read(e.file_size + 1) for e in entries}
            )
    except (CourseError, FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception:  # zipfile raises whatever the damage happens to lead to
        raise CourseError(f"{path} is damaged, or is no pack. Nothing has been changed.") from None


def _checked(path: Path, contents: dict[str, bytes]) -> Pack:
    # Safari unpacks a download, and Finder packs it again inside a folder, with files of its own.
    contents = {name: data for name, data in contents.items() if not _FINDERS.search(name)}
    (top,) = (name.removesuffix(_INDEX) for name in contents if name.split("/")[-1] == _INDEX)
    contents = {name.removeprefix(top): data for name, data in contents.items()}
    index = json.loads(contents.pop(_INDEX))
    if index["format"] > FORMAT:
        raise CourseError(f"{path} was made by a newer Purgatory Lab. Upgrade to open it.")
    for name in contents:
        if not _PACKED.fullmatch(name):
            raise CourseError(f"{path} holds {name[:200]!r}, which no pack may. It was not opened.")
    written_ns = index["written_ns"]
    if contents.keys() != written_ns.keys() or not all(0 <= n < 2**63 for n in written_ns.values()):
        raise ValueError("the index does not match")
    return Pack({name: (data, int(written_ns[name])) for name, data in contents.items()})


def merge(pack: Pack, workspace: Workspace) -> list[str]:
    """Add the pack's work to the workspace's. Where both have some, the newer takes the place, and
    the other is kept. Returns a sentence on each such choice."""
    with tempfile.TemporaryDirectory() as folder:
        theirs = pack.spread(Path(folder))
        workspace.refresh()
        answers = {exercise.file: exercise for exercise in exercises().values()}
        news = [_merge_answer(exercise, theirs, workspace) for exercise in answers.values()]
        for name, path in _packed_in(theirs):
            if name.startswith(".purgatory-lab/cache/") and not (workspace.root / name).exists():
                _copy(path, workspace.root / name)
            elif not name.startswith(".") and name not in answers:
                news.append(_merge_file(name, theirs, workspace))
    return [sentence for sentence in news if sentence]


def _merge_answer(exercise: Exercise, theirs: Workspace, ours: Workspace) -> str:
    if theirs.hints_seen(exercise) > ours.hints_seen(exercise):
        _copy(theirs.state / "hints" / exercise.name, ours.state / "hints" / exercise.name)
    here, there = ours.remember(exercise) or b"", theirs.remember(exercise) or b""
    known, brought = (
        [v.data for v in each.history(exercise).versions()] for each in (ours, theirs)
    )
    for data in brought:
        if data not in known and not theirs.is_untouched(exercise, readable(data)):
            ours.history(exercise).record(data)
    is_contested, takes_over = False, not theirs.is_untouched(exercise, readable(there))
    if takes_over and here != there and not ours.is_untouched(exercise, readable(here)):
        is_contested = (here in brought) == (there in known)  # neither grew out of the other
        takes_over = _is_newer(exercise.file, theirs, ours) if is_contested else here in brought
    if takes_over and here != there:
        _copy(theirs.root / exercise.file, ours.root / exercise.file)
    ours.remember(exercise)
    whose = "the one that came" if takes_over else "the one that was here"
    undo = f"`%lab restore {exercise.name}` brings back the other."
    return is_contested * f"{exercise.name}: {whose} is newer. {undo}"


def _merge_file(name: str, theirs: Workspace, ours: Workspace) -> str:
    source, path = theirs.root / name, ours.root / name
    here, there = read_if_there(path), source.read_bytes()
    if here == there or digest(there) in theirs.shipped().get(name, ()):
        return ""
    is_free = here is None or digest(here) in ours.shipped().get(name, ())
    # Jupyter saves a notebook that has only been opened, which makes it look new.
    is_newer = is_free or _has_no_typing(name, here) or _is_newer(name, theirs, ours)
    if not is_free and (not is_newer or _has_no_typing(name, there)):
        _copy(source, beside := lessons.place_beside(path, there))
        return f"{name} is newer here. The one that came is kept as {beside.name}."
    if here and not is_free:
        _copy(path, beside := lessons.place_beside(path, here))
    _copy(source, path)
    ours.note_shipped(name, theirs.shipped().get(name, []))  # so that an old lesson is renewed
    return "" if is_free else f"{name} is the one that came. The other is kept as {beside.name}."


def _has_no_typing(name: str, data: bytes | None) -> bool:
    def texts(notebook: bytes | None) -> list[str]:
        return ["".join(cell["source"]) for cell in json.loads(notebook or b"")["cells"]]

    with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
        return texts(data) == texts(read_if_there(material() / name))
    return False


def _is_newer(name: str, one: Workspace, other: Workspace) -> bool:
    return (one.root / name).stat().st_mtime_ns > (other.root / name).stat().st_mtime_ns


def _copy(source: Path, target: Path) -> None:
    """With its date, by which the course tells newer work from older."""
    written_ns = source.stat().st_mtime_ns
    write_atomically(target, source.read_bytes())
    os.utime(target, ns=(written_ns, written_ns))
