"""Makes a thread pause before each line of the watched files, or inside each line too."""

import dis
import functools
import inspect
import linecache
from collections.abc import Callable, Iterable
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from purgatory_lab.races.schedule import Step
from purgatory_lab.races.scheduler import Runner

Tracer = Callable[[FrameType, str, Any], Any]
OnLine = Callable[[FrameType], None]

_SHARED_ACCESS = (
    "LOAD_ATTR",
    "STORE_ATTR",
    "BINARY_SUBSCR",
    "BINARY_OP",
    "STORE_SUBSCR",
    "DELETE_SUBSCR",
    "CONTAINS_OP",
    "BEFORE_WITH",
    "STORE_GLOBAL",
    "STORE_DEREF",
    "CALL",
    "CALL_KW",
)


def files_of(watch: Iterable[object]) -> frozenset[str]:
    """The files, or notebook cells, that define these functions, classes and modules."""
    files = set()
    for item in watch:
        if isinstance(item, str | Path):
            files.add(str(item))
            continue
        if isinstance(item, ModuleType):
            files.add(str(item.__file__))
            continue
        members: Iterable[Any] = vars(item).values() if isinstance(item, type) else [item]
        functions = [inspect.unwrap(getattr(member, "fget", member)) for member in members]
        files |= {f.__code__.co_filename for f in functions if inspect.isfunction(f)}
    if not files:
        raise ValueError("nothing to watch: give a function, or a class that defines a method")
    return frozenset(files)


def tracer_for(
    runner: Runner, files: frozenset[str], split_lines: bool, on_line: OnLine | None
) -> Tracer:
    def on_call(frame: FrameType, event: str, arg: Any) -> Tracer | None:
        code = frame.f_code
        if code.co_filename not in files:
            return None
        open_blocks: set[int] = set()
        accesses = 0

        def on_event(frame: FrameType, event: str, arg: Any) -> Tracer:
            nonlocal accesses
            line = frame.f_lineno
            if event == "line":
                accesses = 0
                text = _source(code, line)
                if text.startswith("with "):  # Python visits this line again on the way out
                    open_blocks.symmetric_difference_update({line})
                    if line not in open_blocks:
                        text = f"leaves the block of `{text.rstrip(':')}`"
                runner.frame = frame
                runner.pause(Step(runner.index, text, line, file=code.co_filename))
                if on_line:
                    on_line(frame)
            elif event == "opcode" and frame.f_lasti in _access_offsets(code):
                accesses += 1
                if accesses > 1:
                    runner.frame, text = frame, _source(code, line)
                    runner.pause(Step(runner.index, text, line, True, code.co_filename))
            return on_event

        frame.f_trace = on_event  # Python 3.13 gives opcode events only if this comes first
        frame.f_trace_opcodes = split_lines
        return on_event

    return on_call


def _source(code: CodeType, line: int) -> str:
    return linecache.getline(code.co_filename, line or 0).partition("  #")[0].strip()


@functools.lru_cache(maxsize=256)
def _access_offsets(code: CodeType) -> frozenset[int]:
    return frozenset(i.offset for i in dis.get_instructions(code) if i.opname in _SHARED_ACCESS)
