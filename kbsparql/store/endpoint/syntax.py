"""Terms as SPARQL text."""

import re
from collections.abc import Iterable

from pyoxigraph import Literal, Triple

from kbsparql import terms

VALUES_PER_QUERY = 500


def written(term: terms.Term) -> str:
    if isinstance(term, Triple):
        return f"<<( {' '.join(map(written, term))} )>>"
    if not isinstance(term, Literal):
        return str(term)
    # SPARQL 1.1 (19.2) replaces \u0041 before it parses, even after a backslash. So that u is itself escaped.
    return re.sub(r"\\\\([uU])?", lambda it: rf"\\\u{ord(it[1]):04X}" if it[1] else it[0], str(term))


def values(variable: str, given: Iterable[terms.Term]) -> str:
    return f"VALUES ?{variable} {{ {' '.join(map(written, given))} }}"


def digest(parts: Iterable[str], md5: str = "MD5") -> str:
    """The MD5 of some expressions. One that is unbound or fails, as STR of a blank node may, is empty."""
    texts = ', " ", '.join(f'COALESCE(STR({part}), "")' for part in parts)
    return f"{md5}(CONCAT({texts}))"
