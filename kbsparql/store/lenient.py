"""The checks that Oxigraph skips when it is lenient, except that a language tag need only fit Turtle."""

import functools
from typing import Any

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, Triple

from kbsparql import terms


class InvalidTermError(ValueError):
    def __init__(self, text: str, kind: str, cause: object) -> None:
        super().__init__(f"{text[:200]!r} is no {kind}: {cause}")
        self.text = text


@functools.lru_cache(1 << 16)
def _check_iri(iri: str) -> None:
    try:
        NamedNode(iri)
    except ValueError as error:
        raise InvalidTermError(iri, "IRI", error) from None


@functools.lru_cache(1 << 10)
def _is_normal(language: str) -> bool:
    try:
        return terms.tagged("", language).language == language
    except ValueError as error:
        raise InvalidTermError(language, "language tag", error) from None


def checked_term(term: Any) -> Any:
    """The term itself, unless its language tag has to be put in lower case or is empty."""
    if type(term) is NamedNode:
        _check_iri(term.value)
    elif type(term) is Literal:
        if (language := term.language) is None:
            _check_iri(term.datatype.value)
        elif not _is_normal(language):
            return terms.tagged(term.value, language, term.direction)
    elif type(term) is Triple:
        return Triple(*map(checked_term, term))
    return term


def checked(quad: Quad) -> Quad:
    """Raises InvalidTermError for what no query or RDF file could hold."""
    if type(subject := quad.subject) is NamedNode:
        _check_iri(subject.value)
    _check_iri(quad.predicate.value)
    if type(graph := quad.graph_name) is not DefaultGraph:
        checked_term(graph)
    value = checked_term(given := quad.object)
    return quad if value is given else Quad(subject, quad.predicate, value, graph)
