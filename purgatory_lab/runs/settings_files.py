"""Settings that are held as lines: properties, variables, logs and kafka-configs' output."""

import re

import javaproperties

from purgatory_lab.runs.settings import SettingsError
from purgatory_lab.runs.spellings import Owners, Row, Section

_LOGGED_BLOCK = re.compile(r"(?<!\w)(\w+)Config values:")
_LOGGED_ROW = re.compile(r"(?:[^\t]*\t|[^=]*[\s|\]:])?([a-z][\w.]*) = (.*)")
# With no heading, a row of a log is known by what stands before its key. It is not a comment.
_BARE_LOGGED_ROW = re.compile(r"(?:(?:/?[\w\[][^#=]*)?\t|/?[\w\[][^#=]*[ \]:])([a-z][\w.]*) = (.*)")
_LOGGERS: dict[str, Owners] = {
    "Kafka": ("broker",),
    "Producer": ("producer",),
    "Consumer": ("consumer",),
}
_DESCRIBED_BLOCK = re.compile(r"configs for (?:the )?(topic __|topic|broker)?")
_DESCRIBED_ROW = re.compile(r"(?<![\w.])([\w.]+)=(\S*) sensitive=")
_VARIABLE = re.compile(
    r"""(?:^|\s)["']?((?:KAFKA|SPRING|CONNECT)_[A-Z0-9_]+)=["']?"""
    r"""((?:\$\{[^{}]*\}|\{\{[^{}]*\}\}|[^\s"'])*)"""
)
_OVERRIDE = re.compile(r"""--override\s+["']?([\w.]+)=([^\s"']*)""")


def sections_of_lines(text: str, first_line: int = 1) -> list[Section]:
    lines = dict(enumerate(text.splitlines(), first_line))
    if _LOGGED_BLOCK.search(text):
        return _logged(lines)
    if _DESCRIBED_ROW.search(text):
        return _described(lines)
    return _properties(lines)


def _properties(lines: dict[int, str]) -> list[Section]:
    """Lines of a shell script, an env file or a Dockerfile may be among them."""
    variables, overrides, logged = Section(), Section(owners=("broker",)), Section()
    properties, others = [Section(last_wins=True)], []
    for number, line in lines.items():
        code = re.split(r"(?:^|\s)#", line, maxsplit=1)[0]
        assigned, overridden = _VARIABLE.findall(code), _OVERRIDE.findall(code)
        variables.rows += [Row(key, value, number) for key, value in assigned]
        overrides.rows += [Row(key, value, number) for key, value in overridden]
        others.append("" if assigned or overridden else line)
    number = next(iter(lines), 0)
    try:
        for element in javaproperties.parse("\n".join(others)):
            source = element.source.rstrip()
            if source in ("#---", "!---"):  # Spring's line between two documents
                properties.append(Section(last_wins=True))
            elif isinstance(element, javaproperties.KeyValue):
                if row := _BARE_LOGGED_ROW.fullmatch(source):
                    logged.rows += _logged_row(row, number)
                else:
                    properties[-1].rows.append(Row(element.key, element.value, number))
            number += element.source.count("\n")
    except javaproperties.InvalidUEscapeError:
        raise SettingsError(
            f"line {number}: \\u must be followed by four hex digits. In a Windows path, write / "
            "or double each backslash."
        ) from None
    return [variables, overrides, logged, *properties]


def _logged(lines: dict[int, str]) -> list[Section]:
    sections = [Section()]  # the rest of a block whose heading is cut off
    for number, line in lines.items():
        if block := _LOGGED_BLOCK.search(line):
            sections.append(Section(owners=_LOGGERS.get(block[1], ())))
        elif row := _LOGGED_ROW.fullmatch(line.rstrip()):
            sections[-1].rows += _logged_row(row, number)
    return sections


def _logged_row(row: re.Match[str], number: int) -> list[Row]:
    return [] if row[2] == "null" else [Row(row[1], row[2], number)]


def _described(lines: dict[int, str]) -> list[Section]:
    sections = [Section(owners=("broker", "topic"))]
    for number, line in lines.items():
        if row := _DESCRIBED_ROW.search(line):
            sections[-1].rows.append(Row(row[1], row[2], number))
        elif block := _DESCRIBED_BLOCK.search(line):  # __ begins the names of Kafka's own topics
            sections.append(Section(owners=(block[1],) if block[1] in ("topic", "broker") else ()))
    return sections
