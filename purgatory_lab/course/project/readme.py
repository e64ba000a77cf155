"""The opening of a project's README: what the learner wrote, and where it is."""

from collections import Counter, defaultdict

from purgatory_lab.course.build.package import file_of
from purgatory_lab.course.build.text import Package
from purgatory_lab.course.exercise import PACKAGE
from purgatory_lab.course.workspace.choosing import Choice


def what_you_built(package: Package, choice: Choice) -> str:
    sizes = Counter(
        module
        for module, lines in package.items()
        for line in lines
        if line.answer and line.text.strip()[:1] not in ("", "#")
    )
    written: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for exercise in (answer.exercise for answer in choice.answers):
        for piece in exercise.pieces:
            name = piece.owner.__name__ if piece.is_mixin else piece.defines
            written[exercise.home or ""][name] += piece.briefs if piece.is_mixin else ()
    rows = [
        f"| [{_path(module)}]({PACKAGE.name}/{_path(module)}) | {_listed(code)} | {sizes[module]} |"
        for module, code in written.items()
    ]
    table = "\n".join(["| In | I wrote | Lines |", "|---|---|---|", *rows])
    paragraphs = [table if rows else "None of it is mine yet: this is the course's own version."]
    left = {"did not pass": (*choice.failing, *choice.broken), "not started": choice.not_started}
    for why, exercises in left.items():
        if names := [f"`{each.name}`" for each in exercises if each.home in package]:
            paragraphs.append(f"Still the course's ({why}): {', '.join(names)}.")
    return "\n\n".join(paragraphs)


def _listed(code: dict[str, list[str]]) -> str:
    return "; ".join(
        f"`{name}`" + (f" ({', '.join(f'`{method}`' for method in methods)})" if methods else "")
        for name, methods in code.items()
    )


def _path(module: str) -> str:
    return file_of(module).relative_to(PACKAGE).as_posix()
