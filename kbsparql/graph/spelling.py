"""A literal as grams: small pieces, most of which survive a typo, an abbreviation or another notation."""

import html
import re
import unicodedata

from pyoxigraph import Literal

from kbsparql.graph import tokenising

_LONGEST_NAME = 100  # longer text is compared by its words alone
_TAG = re.compile(r"</?[a-z][^<>]*>")
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD = re.compile(rf"[{tokenising.UNSPACED}]|\d+|(?:[^\W\d_{tokenising.UNSPACED}]|[{tokenising.MARKS}])+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(st|nd|rd|th|\.)?", r"(?P<year>\d{4})"
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}[-/](?P<month>\d\d)([-/](?P<day>\d\d))?([t ](?P<time>[\d:]+)[\d.]*)?(z|[+-][\d:]{{5}})?",
        rf"{_MONTH} ({_DAY},? )?{_YEAR}",
        rf"{_DAY} {_MONTH},? {_YEAR}",
        rf"(?P<day>\d\d?)[-./](?P<month>\d\d?)[-./]{_YEAR}",
    )
]


def _of_date(text: str) -> list[str]:
    parts = next((found.groupdict() for pattern in _DATES if (found := pattern.fullmatch(text))), None)
    if parts is None:
        return []
    year, month, day = (parts[name] for name in ("year", "month", "day"))
    month = int(month) if month.isdecimal() else _MONTHS.index(month) + 1
    if day is None:
        return [f"#{year}", f"#{year}-{month}"]
    # Nothing tells whether 3/4/2020 is in March or in April.
    in_year = "-".join(map(str, sorted([month, int(day)])))
    time = (parts.get("time") or "").strip("0:")
    return [
        f"#{year}",
        f"#-{in_year}",
        f"#{year}-{in_year}",
        *([f"#{year}-{in_year} {time}"] if time else []),
    ]


def _of_number(text: str) -> list[str]:
    """A measure may have been rounded. A whole number may be a year or a code, where near is not alike."""
    if text.isdecimal():
        return [f"#{text.lstrip('0')}"]
    amount = float(text)
    rounded = [] if amount.is_integer() else [f"~{amount:.{digits}e}" for digits in (2, 3, 4)]
    return [f"#{amount:.15g}", *rounded]


def grams_of(literal: Literal) -> list[str]:
    """Distinct ones. Datatypes and language tags do not count, since sources differ in them."""
    text = literal.value[: tokenising.LONGEST_TEXT].strip()
    if tokenising.NUMBER.fullmatch(text):
        return _of_number(text)
    text = unicodedata.normalize("NFKD", html.unescape(_TAG.sub(" ", text)))
    text = _ACCENT.sub("", text).casefold()
    if date := _of_date(text):
        return date
    words = _WORD.findall(text)
    grams = [
        f"#{word.lstrip('0')}" if word.isdecimal() else f"={word}"
        for word in words
        if word[1:] or word.isdecimal() or not word.isascii()
    ]
    if len(text) <= _LONGEST_NAME:
        # All that "A. D." has is also in "Anthony Daniels".
        grams += (f" {word[0]}" for word in words)
        grams.append("^" + "".join(sorted(word[0] for word in words)))
        for word in words:
            if word.isdecimal():  # "Room 12" is not nearly "Room 13", so a number weighs as much as a word
                grams += (f"#{word}{mark}" for mark in "abc")
            elif len(word) > 1:
                grams += (f" {word} "[at : at + 3] for at in range(len(word)))
    return list(dict.fromkeys(grams)) if words else [text]
