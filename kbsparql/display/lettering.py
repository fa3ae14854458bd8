"""Fitting text into a drawing, without knowing the reader's font."""

import re
import unicodedata

_MOST_LETTERS = 200


def _ems(letter: str) -> float:
    """On the wide side, so that the text fits in any usual font."""
    if unicodedata.combining(letter):
        return 0.0
    if letter in "mwMW@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    return 0.36 if letter in " iljtfrI.,:;'/()-" else 0.72 if letter.isupper() else 0.63


def _fitting(text: str, ems: float) -> int:
    """How many of the first letters fit."""
    for count, letter in enumerate(text):
        if (ems := ems - _ems(letter)) < 0:
            return count
    return len(text)


def two_lines(text: str, ems: float) -> list[str]:
    """One line or two. A name like /film/actor/film is told apart by its end, so that is what stays."""
    text = " ".join(text.split())
    if "/" in text and " " not in text:
        parts = re.split("(?=/)", text[-_MOST_LETTERS:])
        for skipped in range(len(parts)):
            lines = _broken("…" * (skipped > 0) + "".join(parts[skipped:]), ems)
            if _fitting(lines[-1], ems) == len(lines[-1]):
                return lines
    *first, last = _broken(text[:_MOST_LETTERS], ems)
    return [*first, last if _fitting(last, ems) == len(last) else last[: _fitting(last, ems - 1)] + "…"]


def _broken(text: str, ems: float) -> list[str]:
    if (count := _fitting(text, ems)) == len(text):
        return [text]
    gaps = [gap.start() for gap in re.finditer("[ /]|(?<=[_-])|(?<=[a-z])[A-Z]", text[: count + 1])]
    cut = gaps[-1] if gaps and gaps[-1] > count // 3 else count
    return [text[:cut], text[cut:].lstrip()]
