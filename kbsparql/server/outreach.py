"""Refusing SERVICE and LOAD, with which Oxigraph would make requests on a client's behalf.

Only Oxigraph's parser knows for sure where it sees a keyword, so it is asked. Every occurrence of the
words is misspelt. That leaves a string, an IRI, a comment or a name as valid as it was, and turns a
keyword into a syntax error.
"""

import random
import re
from contextlib import suppress
from http import HTTPStatus

import pyoxigraph

from kbsparql.server.refusal import Refusal
from kbsparql.store.engine import _syntax_error

_KEYWORDS = ("service", "load")
_ANY_CASE = re.IGNORECASE | re.ASCII
_ESCAPE = r"\\(?:u|U0000)00"
_LETTERS = "ghjkmpqwxyz"
_NEVER_VALID = "\n\0"


def _spellings(word: str) -> re.Pattern[str]:
    """SPARQL allows a \\u escape for any letter."""
    letters = (f"({letter}|{_ESCAPE}(?:{ord(letter):x}|{ord(letter.upper()):x}))" for letter in word)
    return re.compile("".join(letters), _ANY_CASE)


_SPELLINGS = {word: _spellings(word) for word in _KEYWORDS}


def _like(spelt: str, letter: str) -> str:
    """A letter in the case and the notation of another."""
    if len(spelt) == 1:
        return letter.upper() if spelt.isupper() else letter
    return f"{spelt[:-2]}{ord(_like(chr(int(spelt[-2:], 16)), letter)):x}"


def _misspelt(texts: list[str], word: str) -> list[str]:
    # The other word is new to the text, or two different prefixes could become one.
    other = word
    while any(map(_spellings(other).search, texts)):
        other = "".join(random.choices(_LETTERS, k=len(word)))
    return [
        _SPELLINGS[word].sub(lambda found: "".join(map(_like, found.groups(), other)), text) for text in texts
    ]


def _complaint(text: str, prefixes: dict[str, str], is_update: bool) -> str | None:
    """The parser's. A text without one also runs, on an empty store."""
    store = pyoxigraph.Store()
    try:
        with suppress(RuntimeError, OSError, ValueError):
            (store.update if is_update else store.query)(text, prefixes=prefixes)
    except SyntaxError as error:
        return error.msg
    return None


def _place(complaint: str | None) -> str:
    return (complaint or "").partition(": ")[0]


def refuse_outreach(text: str, prefixes: dict[str, str], *, is_update: bool = False) -> None:
    """Returns only if the text is certain to use neither keyword."""
    if not any(pattern.search(text) for pattern in _SPELLINGS.values()):
        return
    texts = [text, *prefixes]
    for word in _KEYWORDS:
        texts = _misspelt(texts, word)
    harmless, renamed = texts[0], dict(zip(texts[1:], prefixes.values(), strict=True))
    complaint = _complaint(harmless, renamed, is_update)
    if complaint is None:
        return
    # With an invalid end, the original can be parsed without being run.
    original = _complaint(text + _NEVER_VALID, prefixes, is_update)
    if _place(original) == _place(_complaint(harmless + _NEVER_VALID, renamed, is_update)):
        raise _syntax_error(complaint, text, prefixes)
    raise Refusal(HTTPStatus.FORBIDDEN, "SERVICE and LOAD are refused: this server fetches nothing.")
