"""The forms in which people hold Kafka's settings. Each gives the same rows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import javaproperties
import yaml

from purgatory_lab.runs.settings import SettingsError

_MOST_NODES = 200_000  # YAML's aliases can make a small file vast

_LOGGED_BLOCK = re.compile(r"(\w+)Config values:")
_LOGGED_ROW = re.compile(r"(?:.*[\t|\]])?\s*([a-z][\w.]*) = (.*)")
_DESCRIBED = re.compile(r"^\s*([\w.]+)=(.*) sensitive=\w+", re.MULTILINE)
_YAML_START = re.compile(r"\A(?:\s*#.*\n)*\s*(?:---|\{|[\w-]+:[ ]*\n +\S|apiVersion:)")
_VARIABLE = re.compile(r"""(?:^|\s)["']?((?:KAFKA|SPRING|CONNECT)_[A-Z0-9_]+)=["']?([^\s"']*)""")
_ROLES = {"Kafka": "broker", "Producer": "producer", "Consumer": "consumer"}


class Row(NamedTuple):
    key: str
    value: str
    role: str = ""  # whose it is, if its place in the file says
    is_listed: bool = True  # whether its key may be shown, if it is ignored


def rows_of(text: str, suffix: str) -> list[Row]:
    if _LOGGED_BLOCK.search(text):
        return list(_logged(text))
    if described := _DESCRIBED.findall(text):
        return [Row(key, value, "broker") for key, value in described]
    if suffix.lower() in (".yml", ".yaml", ".json") or _YAML_START.match(text):
        return list(_yaml(text))
    return _properties(text)


def _properties(text: str) -> list[Row]:
    """Lines of a shell script, an env file or a Dockerfile may be among them."""
    rows, others = [], []
    for line in text.splitlines():
        variables = [] if line.lstrip().startswith("#") else _VARIABLE.findall(line)
        rows += [Row(*variable) for variable in variables]
        others += [] if variables else [line]
    try:
        return rows + [Row(*pair) for pair in javaproperties.loads("\n".join(others)).items()]
    except javaproperties.InvalidUEscapeError:
        raise SettingsError(
            "\\u must be followed by four hex digits. In a Windows path, write / or double each "
            "backslash."
        ) from None


def _logged(text: str) -> Iterator[Row]:
    role = ""
    for line in text.splitlines():
        if block := _LOGGED_BLOCK.search(line):
            role = _ROLES.get(block[1], "other")
        elif role and (row := _LOGGED_ROW.fullmatch(line.rstrip())):
            yield from [Row(row[1], row[2], role)] * (row[2] != "null")


def _yaml(text: str) -> Iterator[Row]:
    try:
        stack = [(node, tuple[str, ...]()) for node in yaml.compose_all(text, yaml.SafeLoader)][
            ::-1
        ]
    except (yaml.YAMLError, RecursionError) as error:  # its own message quotes the line
        mark = getattr(error, "problem_mark", None)
        raise SettingsError(
            f"it is not valid YAML{f', at line {mark.line + 1}' if mark else ''}."
        ) from None
    for _ in range(_MOST_NODES):
        if not stack:
            return
        node, path = stack.pop()
        if isinstance(node, yaml.SequenceNode):
            stack += [(item, (*path[-20:], "")) for item in reversed(node.value)]
        elif isinstance(node, yaml.MappingNode):
            members = {key.value: value for key, value in node.value if isinstance(key.value, str)}
            if {"name", "value"} <= members.keys() and isinstance(members["name"].value, str):
                members = {members["name"].value: members["value"]}  # Kubernetes' variables
            stack += [(value, (*path[-20:], key)) for key, value in reversed(members.items())]
        elif node and path:
            yield from _leaf(path, node.value)
    raise SettingsError(f"it has over the limit of {_MOST_NODES:,} YAML values.")


def _leaf(path: tuple[str, ...], value: str) -> Iterator[Row]:
    place = ".".join(path[:-1]).lower()
    role = "".join(re.findall("producer|consumer", place)[-1:])
    role = role or "broker" * place.endswith(("kafka.config", "overrides", "overrideconfiguration"))
    if "\n" in value or not path[-1]:  # a whole file, or an item of a list
        yield from (
            row._replace(role=role, is_listed=False)
            for row in _properties(value.replace("\\u", ""))
        )
    elif path[0].startswith("spring"):
        yield Row(".".join(path), value)
    else:
        yield Row(path[-1], value, role)
