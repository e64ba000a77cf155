"""Somebody else's text, made safe to show."""

import unicodedata

# Controls, invisible formatting such as a change of direction, surrogates, and line breaks.
_UNSAFE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_HARMLESS = "\t\u200c\u200d"  # Persian and emoji are spelled with the two joiners


def printable(text: str) -> str:
    """One line, which cannot move the cursor or reorder what is around it."""
    return "".join(
        "?" if unicodedata.category(each) in _UNSAFE and each not in _HARMLESS else each
        for each in text
    )
