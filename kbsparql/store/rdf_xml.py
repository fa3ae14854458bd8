"""Checking XML with expat on its way to Oxigraph.

Oxigraph's parser takes a cut-off document for a whole one, and other XML for RDF. It also refuses
any declared encoding but UTF-8, and reads entity declarations that are commented out.
"""

import re
from collections.abc import Iterable, Iterator
from xml.parsers import expat

from kbsparql import terms
from kbsparql.store import limits
from kbsparql.store.text import ContentError

SAVE_AS_RDF = "Save it as RDF/XML or Turtle"


class _Checker:
    def __init__(self) -> None:
        self._expat = expat.ParserCreate("utf-8")
        self._expat.EntityDeclHandler = self._declare
        self._expat.StartElementHandler = self._root
        self._expat.EndElementHandler = self._close
        self._sizes: dict[str, int] = {}
        self._size = self._depth = 0
        self.declarations: list[str] = []
        self.root_at: int | None = None  # in bytes

    def parse(self, text: str, is_last: bool = False) -> None:
        try:
            self._expat.Parse(text, is_last)
        except expat.ExpatError as error:
            raise ContentError(expat.ErrorString(error.code), error.lineno) from error

    def _refusal(self, cause: str) -> ContentError:
        return ContentError(cause, self._expat.CurrentLineNumber)

    def _declare(self, name: str, is_parameter: int, value: str | None, *_: object) -> None:
        if value is None:
            raise self._refusal(f"the entity {name} is external, and kbsparql never loads those")
        if is_parameter or "<" in value:
            raise self._refusal(f"the entity {name} is not plain text")
        inner = re.findall(r"&([^;&]*);", value)
        self._sizes[name] = len(value) + sum(self._sizes.get(other, 0) for other in inner)
        self._size += self._sizes[name]
        if self._size > limits.XML_ENTITY_SIZE:
            raise self._refusal(
                f"its entities expand past the limit of {limits.XML_ENTITY_SIZE:,} characters"
            )
        escaped = value.replace('"', "&quot;").replace(">", "&gt;")
        self.declarations.append(f'<!ENTITY {name} "{escaped}">')

    def _open(self, name: str, attributes: object) -> None:
        self._depth += 1
        if self._depth >= limits.XML_NESTING:
            raise self._refusal(f"it nests deeper than the limit of {limits.XML_NESTING:,}")

    def _close(self, name: str) -> None:
        self._depth -= 1

    def _root(self, name: str, attributes: dict[str, str]) -> None:
        self._expat.StartElementHandler = self._open
        self.root_at = self._expat.CurrentByteIndex
        if name.rpartition(":")[2] == "Ontology" and not any(key.endswith(":about") for key in attributes):
            raise self._refusal(f"it is OWL/XML. {SAVE_AS_RDF}")
        if terms.RDF not in attributes.values():
            raise self._refusal(f"its root element <{name}> does not declare the namespace {terms.RDF}")


def checked(pieces: Iterable[str]) -> Iterator[str]:
    """The same document, with nothing above its root element but its entities."""
    checker, top, size = _Checker(), [], 0
    for piece in pieces:
        is_above_root = checker.root_at is None
        checker.parse(piece)
        if not is_above_root:
            yield piece
            continue
        top.append(piece)
        size += len(piece)
        if checker.root_at is not None:
            yield _from_root(checker, top)
            top.clear()
        elif size > limits.STATEMENT_SIZE:
            raise ContentError(limits.STATEMENT_TOO_LONG)
    checker.parse("", is_last=True)
    if top:  # newer versions of expat may put off their work
        yield _from_root(checker, top)


def _from_root(checker: _Checker, top: list[str]) -> str:
    return (
        f"<!DOCTYPE RDF [{''.join(checker.declarations)}]>"
        + "".join(top).encode()[checker.root_at :].decode()
    )
