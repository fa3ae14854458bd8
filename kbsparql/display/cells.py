"""Values for the cells of a table or a spreadsheet."""

import math
import re
from decimal import Decimal
from typing import Any

from pyoxigraph import Literal

from kbsparql import terms

PATH_FIELDS = "path", "evidence", "restated_by"
_ROUNDED_TYPES = "double", "float"
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# Some spreadsheets read the full-width signs as the usual ones.
_FORMULA = re.compile(r"[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")


def inert(value: Any) -> Any:
    """Text that starts like a formula gets an apostrophe in front. Anything else is left as it is."""
    is_risky = isinstance(value, str) and _FORMULA.match(value) and not NUMBER.fullmatch(value)
    return "'" + value if is_risky else value


def one_line(text: str) -> str:
    """So that a label cannot forge a line of a message or a file."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def is_rounded(literal: Literal) -> bool:
    """Whether it is a floating-point number, of which people are shown only the first digits."""
    return literal.datatype.value.removeprefix(terms.XSD) in _ROUNDED_TYPES


def rounded(value: float) -> str:
    return f"{value:.3f}" if 0.001 <= abs(value) < 1e9 or not value else f"{value:.3g}"


def number_or_text(literal: Literal) -> int | float | str:
    """A number, unless that would lose digits."""
    kind, text = literal.datatype.value.removeprefix(terms.XSD), literal.value
    if (
        kind not in (*_ROUNDED_TYPES, "decimal", "integer")
        or not NUMBER.fullmatch(text)
        or not math.isfinite(float(text))
    ):
        return text
    if kind == "integer" and text.lstrip("+-").isdigit():
        return int(text)
    return float(text) if kind in _ROUNDED_TYPES or Decimal(repr(float(text))) == Decimal(text) else text
