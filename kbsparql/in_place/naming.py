"""From terms as typed to IRIs, by asking the store."""

from collections.abc import Iterable, Sequence
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode

from kbsparql import terms
from kbsparql.errors import UnknownTermError, UsageError
from kbsparql.graph.conventions import Conventions
from kbsparql.graph.names import Names
from kbsparql.graph.region import Region
from kbsparql.store.lookups import Lookups
from kbsparql.terms import TermLike

_MOST_SHOWN = 5


def iris_of(names: Names, given: Any) -> list[str]:
    """Those that a term may stand for, the likeliest first."""
    if isinstance(given, NamedNode):
        return [given.value]
    if not isinstance(given, str | BlankNode | Literal):
        raise UsageError(f"A term is a string, a pyoxigraph term or an rdflib term, not {given!r}.")
    if type(given).__name__ in ("BlankNode", "BNode", "Literal"):
        raise UnknownTermError(f"In place, only IRIs can be linked, and {given} is none.")
    return list(filter(terms.is_iri, names.readings(str(given))))


def predicate_named(lookups: Lookups, names: Names, given: TermLike) -> str:
    if found := next(filter(lookups.is_used, iris_of(names, given)), None):
        return found
    raise UnknownTermError(f"{lookups.asker.name} has no predicate {given}. In place, give its full IRI.")


def _label_predicates(conventions: Conventions) -> list[str]:
    return [*conventions.label_predicates, *terms.LABEL_PREDICATES]


def entities_named(
    region: Region, names: Names, conventions: Conventions, given: Iterable[TermLike]
) -> list[str]:
    """Raises UnknownTermError for one that has no link in the store."""
    readings = [(term, iris_of(names, term)) for term in given]
    region.count(iri for _, iris in readings for iri in iris)
    return [
        next(filter(region.is_linked, iris), None) or _labelled(region, conventions, term)
        for term, iris in readings
    ]


def _labelled(region: Region, conventions: Conventions, given: TermLike) -> str:
    found = []
    if type(given) is str:
        labels = [terms.tagged(given, tag) for tag in dict.fromkeys(["", "en", conventions.language])]
        found = region.lookups.labelled(labels, _label_predicates(conventions))
        region.count(found)
        found = list(filter(region.is_linked, found))
    if len(found) > 1:
        shown = ", ".join(f"<{iri}>" for iri in found[:_MOST_SHOWN])
        raise UnknownTermError(f"{len(found)} terms are called {given!r}. Name one in full: {shown}.")
    if not found:
        raise UnknownTermError(
            f"{region.lookups.asker.name} has no entity {given} that is linked to another IRI. "
            "In place, give a full IRI or an exact label."
        )
    return found[0]


def labels_of(lookups: Lookups, conventions: Conventions, iris: Sequence[str]) -> dict[str, str]:
    found = lookups.labels(iris, _label_predicates(conventions))
    return terms.best_labels(found, conventions.language, conventions.label_predicates)
