"""What the bodies of the kb: functions share: reading a rank, and having no value."""

import re

from pyoxigraph import Literal

from kbsparql import terms
from kbsparql.errors import QueryError
from kbsparql.terms import Term

PAST_THE_LAST = "the rank is past the last one"
_SIZES = ("Long", "Int", "Short", "Byte")
_INTEGERS = {
    terms.XSD + name
    for name in (
        *("integer", "positiveInteger", "nonNegativeInteger"),
        *(name for size in _SIZES for name in (size.lower(), "unsigned" + size)),
    )
}
_MOST_DIGITS = 18  # far past the last rank of any graph


class Unbound(Exception):
    """The call has no value. The message says why, and names no term."""


def rank_of(name: str, given: Term) -> int:
    if (
        isinstance(given, Literal)
        and given.datatype.value in _INTEGERS
        and (digits := re.fullmatch(r"\+?0*([1-9][0-9]*)", given.value))
    ):
        return int(digits[1][:_MOST_DIGITS])
    raise QueryError(f"The rank of kb:{name} must be an integer from 1 up, not {given}.")
