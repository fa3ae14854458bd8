"""Cells of a CSV file that a spreadsheet will not run."""

import re
from typing import Any

NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# Some spreadsheets read the full-width signs as the usual ones.
_FORMULA = re.compile(r"[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")


def inert(value: Any) -> Any:
    """Text that starts like a formula gets an apostrophe in front. Anything else is left as it is."""
    is_risky = isinstance(value, str) and _FORMULA.match(value) and not NUMBER.fullmatch(value)
    return "'" + value if is_risky else value
