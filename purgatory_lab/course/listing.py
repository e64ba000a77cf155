"""The class as built so far, as one piece, with the learner's lines marked."""

import html
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.credit import Credit
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.mine import END_OF_PART_ONE, built_by, choose
from purgatory_lab.course.panels import LOOKS, Panel
from purgatory_lab.course.workspace import Workspace

_COLOURS = {  # JupyterLab's, and what to use where there is no JupyterLab
    "Keyword": "var(--jp-mirror-editor-keyword-color,#008000)",
    "Comment": "var(--jp-mirror-editor-comment-color,#408080)",
    "Literal.String": "var(--jp-mirror-editor-string-color,#ba2121)",
    "Name.Function": "var(--jp-mirror-editor-def-color,#2a5bd7)",
    "Name.Class": "var(--jp-mirror-editor-def-color,#2a5bd7)",
}


@dataclass(frozen=True)
class Block:
    code: str
    is_mine: bool


@dataclass(frozen=True, repr=False)
class Listing:
    blocks: list[Block]

    def __repr__(self) -> str:
        return "".join(block.code for block in self.blocks).strip("\n")

    def _repr_mimebundle_(self, **_: object) -> Panel:
        green, rows = LOOKS[Status.PASSED][1], list[str]()
        for block in self.blocks:
            code = block.code.lstrip("\n")
            gap = min(2, len(block.code) - len(code)) * bool(rows) * 1.35
            bar, tint = (green, f"{green}1a") if block.is_mine else ("transparent", "none")
            style = f"border-left:4px solid {bar};background:{tint};padding-left:8px"
            rows.append(f'<div style="{style};margin-top:{gap:g}em">{_coloured(code)}</div>')
        style = "font:12.5px/1.35 var(--jp-code-font-family,monospace);white-space:pre"
        page = f'<div style="{style};overflow-x:auto">{"".join(rows)}</div>'
        return {"text/plain": repr(self), "text/html": page}


def as_built(*names: str, chapter: int = END_OF_PART_ONE) -> Listing:
    """Those classes as they stand at the end of the chapter, with each answer that has passed in
    its place. A name may also be a function, or one method: "ReplicaManager.handle_fetch"."""
    from purgatory_lab.course.weaving import home_of  # LibCST is slow to import

    workspace = Workspace.open()
    homes = [_home(name.partition(".")[0]) for name in names]
    wanted = [exercise for exercise in built_by(chapter) if home_of(exercise) in homes]
    answers = choose(
        workspace, [exercise for exercise in wanted if _is_in(exercise, names)]
    ).answers
    blocks: list[Block] = []
    for home in dict.fromkeys(homes):
        chosen = [name for name, its_home in zip(names, homes, strict=True) if its_home is home]
        blocks += _blocks(home, answers, chosen, chapter)
    mine, total = _count(block for block in blocks if block.is_mine), _count(blocks)
    line = f"Of these {total} lines, {mine} are yours: those beside the green bar."
    lines = [line if mine else "None of this is yours yet. Your lines will get a green bar."]
    Credit(lines, workspace, {answer.exercise: answer.text for answer in answers}).show()
    return Listing(blocks)


def _is_in(exercise: Exercise, names: tuple[str, ...]) -> bool:
    return any(
        name in names
        for piece in exercise.pieces
        for name in (piece.owner.__name__, *(f"{piece.owner.__name__}.{m}" for m in piece.briefs))
    )


def _count(blocks: Any) -> int:
    lines = (line.strip() for block in blocks for line in block.code.splitlines())
    return sum(bool(line) and not line.startswith("#") for line in lines)


def _home(name: str) -> Any:
    for exercise in exercises().values():
        if exercise.carries_forward:
            module = sys.modules[exercise.pieces[0].owner.__module__]
            if getattr(getattr(module, name, None), "__module__", None) == module.__name__:
                return module
    raise CourseError(f"{name!r} is not one of the classes or kernels that the course builds.")


def _blocks(module: Any, answers: Any, names: list[str], chapter: int) -> Iterator[Block]:
    import libcst as cst

    from purgatory_lab.course.transplant import name_of
    from purgatory_lab.course.weaving import marked_with, weave

    tree = weave(module, answers)
    taught = {
        (piece.owner.__name__, method): exercise
        for exercise in built_by(sys.maxsize)
        for piece in exercise.pieces
        for method in piece.briefs
    }
    library = vars(module)

    def block(owner: str, statement: Any, indent: bool) -> Block:
        name, is_mine = name_of(statement), bool(marked_with(statement))
        exercise = None if is_mine else taught.get((owner, name or ""))
        if exercise:
            is_later = exercise.chapter > chapter
            note = (
                f"You write {name} in chapter {exercise.chapter}."
                if is_later
                else f"The library's, until your {exercise.name} passes."
            )
            above = [*statement.leading_lines, cst.EmptyLine(comment=cst.Comment(f"# {note}"))]
            if is_later:
                return Block(f"\n{'    ' * indent}# {note}\n", False)
            statement = statement.with_changes(leading_lines=above)
        node = cst.IndentedBlock([statement]) if indent else statement
        return Block(tree.code_for_node(node).removeprefix("\n" * indent), is_mine)

    for statement in tree.body:
        name = name_of(statement) or ""
        methods = [each.partition(".")[2] for each in names if each.partition(".")[0] == name]
        if marked_with(statement) and (methods or name not in library):
            yield block(name, statement, False)
        elif methods and isinstance(statement, cst.ClassDef):
            head = tree.code_for_node(statement.with_changes(body=cst.IndentedBlock([])))
            yield Block(head.removesuffix("    pass\n"), False)
            for member in statement.body.body:
                is_helper = marked_with(member) and not hasattr(
                    library[name], name_of(member) or ""
                )
                if "" in methods or name_of(member) in methods or is_helper:
                    yield block(name, member, True)
        elif methods:
            yield block(name, statement, False)


def _coloured(code: str) -> str:
    from pygments.lexers.python import PythonLexer

    spans = []
    for token, text in PythonLexer(ensurenl=False).get_tokens(code.rstrip("\n")):
        kind = str(token).removeprefix("Token.")
        colour = next((colour for start, colour in _COLOURS.items() if kind.startswith(start)), "")
        text = html.escape(text, quote=False)
        spans.append(f'<span style="color:{colour}">{text}</span>' if colour else text)
    return "".join(spans)
