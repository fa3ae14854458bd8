"""Refusing SERVICE and LOAD, with which Oxigraph would make requests on a client's behalf.

Only Oxigraph's parser knows for sure where it sees SERVICE, so it is asked. Every occurrence of the
word is misspelt. That leaves a string, an IRI, a comment or a name as valid as it was, and turns the
keyword into a syntax error.
"""

import random
import re
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus

import pyoxigraph

from kbsparql.server.refusal import Refusal
from kbsparql.store.operations import Manage, Operation
from kbsparql.store.sparql_errors import syntax_error

_KEYWORD = "service"
_ESCAPE = r"\\(?:u|U0000)00"
_LETTERS = "ghjkmpqwxyz"
_NEVER_VALID = "\n\0"


def _spellings(word: str) -> re.Pattern[str]:
    """SPARQL allows a \\u escape for any letter."""
    letters = (f"({letter}|{_ESCAPE}(?:{ord(letter):x}|{ord(letter.upper()):x}))" for letter in word)
    return re.compile("".join(letters), re.IGNORECASE | re.ASCII)


_SPELLINGS = _spellings(_KEYWORD)


def _like(spelt: str, letter: str) -> str:
    """A letter in the case and the notation of another."""
    if len(spelt) == 1:
        return letter.upper() if spelt.isupper() else letter
    return f"{spelt[:-2]}{ord(_like(chr(int(spelt[-2:], 16)), letter)):x}"


def _misspelt(texts: list[str]) -> list[str]:
    # The other word is new to the texts, or two different prefixes could become one.
    other = _KEYWORD
    while any(map(_spellings(other).search, texts)):
        other = "".join(random.choices(_LETTERS, k=len(_KEYWORD)))
    return [
        _SPELLINGS.sub(lambda found: "".join(map(_like, found.groups(), other, strict=False)), text)
        for text in texts
    ]


def _complaint(text: str, prefixes: dict[str, str]) -> SyntaxError | None:
    """The parser's. A text without one may also run, on an empty store."""
    try:
        with suppress(RuntimeError, OSError, ValueError):
            pyoxigraph.Store().query(text, prefixes=prefixes)
    except SyntaxError as error:
        return error
    return None


def _where_parsing_stops(text: str, prefixes: dict[str, str]) -> str:
    """With an invalid end, a text is parsed and never run."""
    return str(_complaint(text + _NEVER_VALID, prefixes)).partition(": ")[0]


def _refusal(keyword: str) -> Refusal:
    return Refusal(HTTPStatus.FORBIDDEN, f"{keyword} is refused: this server fetches nothing for a client.")


def check_query(text: str, prefixes: dict[str, str]) -> None:
    """Returns only if the query is certain to have no SERVICE."""
    if not _SPELLINGS.search(text):
        return
    harmless, *names = _misspelt([text, *prefixes])
    renamed = dict(zip(names, prefixes.values(), strict=True))
    if (complaint := _complaint(harmless, renamed)) is None:
        return
    if _where_parsing_stops(text, prefixes) == _where_parsing_stops(harmless, renamed):
        raise syntax_error("query", complaint, text, prefixes)
    raise _refusal("SERVICE")


def check_update(operations: Iterable[Operation]) -> None:
    for operation in operations:
        if not isinstance(operation, Manage):
            check_query(operation.select or "", {})
        elif operation.verb == "LOAD":
            raise _refusal("LOAD")
