"""What a value in somebody's file comes to, once its placeholders and units are worked out."""

import re
from collections.abc import Mapping

_UNKNOWN = "$?"
_DEEPEST = 10  # placeholders inside placeholders
_LONGEST = 1000

_INNERMOST = re.compile(r"\$?\$\{([^{}]*)\}")
_SHELL_DEFAULT = re.compile(r"""(?:env:)?\w+:?[-=]["']?(.*?)["']?|[\w.-]+:(\d+|all)""")
_TEMPLATE_DEFAULT = re.compile(r"""\{\{.*\bdefault[ (]+["']?(-?\d+|all)\b.*\}\}""")
_UNFILLED = re.compile(r"\$[\w({?]|\{\{|<%|#\{|^[%@]\S+[%@]$")
_UNITS = {"b": 1, "kb": 2**10, "mb": 2**20, "gb": 2**30}
_UNITS |= {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}


def plain_value(key: str, value: str | None, defined: Mapping[str, str | None]) -> str | None:
    """None if the file leaves it to be given elsewhere. Our own environment is never read."""
    if value is None or len(value) > _LONGEST:
        return value

    def default_of(placeholder: re.Match[str]) -> str:
        if key.startswith("spring"):  # where ${ACKS:-1} is minus one
            name, _, default = placeholder[1].partition(":")
            return (defined.get(name) if "." in name else "") or default or _UNKNOWN
        found = _SHELL_DEFAULT.fullmatch(placeholder[1])
        return (found and (found[1] or found[2])) or _UNKNOWN

    text = _TEMPLATE_DEFAULT.sub(r"\1", value.strip())
    for _ in range(_DEEPEST):
        text = _INNERMOST.sub(default_of, text)[:_LONGEST]
    if _UNFILLED.search(text) or (key.isupper() and not text):
        return None
    return _without_unit(text) if key.lower().startswith("spring") else text


def _without_unit(text: str) -> str:
    """Spring takes sizes and durations, such as 1MB, 10s and PT0.5S."""
    found = re.fullmatch(r"(?:pt)?(\d{1,20}(?:\.\d+)?) ?([a-z]{1,2})", text.lower())
    return str(round(float(found[1]) * _UNITS[found[2]])) if found and found[2] in _UNITS else text
