"""Tying the predicates of a user's property path to those of a graph."""

from kbsparql.errors import UnknownTermError, UsageError
from kbsparql.graph.names import Names
from kbsparql.graph.term_index import TermIndex
from kbsparql.store.property_path import Predicate, PropertyPath, parse, renamed, sparql, unusable

_LITERALS_ONLY = "has only literal values, and paths follow links between entities."


def restored(text: str, predicates: TermIndex) -> PropertyPath:
    """From the text of a bound path. Raises ValueError."""
    try:
        return _numbered(parse(text), predicates)
    except UsageError as error:
        raise ValueError(error) from None


def _numbered(path: PropertyPath, predicates: TermIndex) -> PropertyPath:
    return renamed(path, lambda step, _: Predicate(step.name, predicates.find(step.name[1:-1])))


def bound(path: PropertyPath, names: Names, predicates: TermIndex) -> PropertyPath:
    """With full IRIs and numbers. `names` also knows the excluded predicates. Raises UnknownTermError."""

    def bind(step: Predicate, negated: bool) -> Predicate:
        iri = names.predicate_keys(step.name)[0]
        if predicates.find(iri) < 0 and not negated:
            is_link = names.find(step.name, "predicate") >= 0
            raise UnknownTermError(f"{step.name} {'is excluded.' if is_link else _LITERALS_ONLY}")
        return Predicate(f"<{iri}>")

    try:
        return _numbered(renamed(path, bind), predicates)
    except UnknownTermError as error:
        raise UnknownTermError(unusable(sparql(path), error)) from None
