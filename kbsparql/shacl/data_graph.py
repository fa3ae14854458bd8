"""How the graph that pySHACL validates differs from the model's copy."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import rdflib
from pyoxigraph import Triple

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, ids, rows_among
from kbsparql.model.trained import Trained
from kbsparql.store import vocabulary
from kbsparql.store.source import Source
from kbsparql.tasks.missing import has_blank_node

_LEAST_SHARE_OF_A_VERSION = 0.5
_SIGNS_OF_OUR_OUTPUT = vocabulary.CONFIDENCE, vocabulary.ASSERTED_IN, vocabulary.DECISION, vocabulary.FORMAT

_Pairs = Iterable[tuple[Any, Any]]


def as_triple(convert: Callable[[Any], Any], *nodes: Any) -> Triple | None:
    """None for what RDF does not allow, which rdflib lets through."""
    try:
        return Triple(*map(convert, nodes))
    except TypeError, ValueError:
        return None


def _term(node: Any) -> Any:
    return terms.from_rdflib(node) if isinstance(node, rdflib.term.Node) else node


def _holds_only_facts(graph: Any) -> bool:
    return (
        isinstance(graph, rdflib.Graph)
        and not any((None, terms.to_rdflib(sign), None) in graph for sign in _SIGNS_OF_OUR_OUTPUT)
        and not any(it.identifier.startswith(terms.KB) for it in graph.store.contexts())
    )


def _by_predicate(model: Trained, graph: Any) -> Iterator[tuple[int, _Pairs]]:
    predicates = list(model.snapshot.predicates.keys)
    if _holds_only_facts(graph):  # several times as fast, since no triple is converted
        yield from enumerate(graph.subject_objects(rdflib.URIRef(iri)) for iri in predicates)
        return
    pairs: dict[str, list[tuple[Any, Any]]] = {iri: [] for iri in predicates}
    for quad in Source(graph).facts():
        if (found := pairs.get(quad.predicate.value)) is not None:
            found.append((quad.subject, quad.object))
    yield from enumerate(pairs.values())


def difference(model: Trained, graph: Any) -> tuple[list[Triple], list[Triple]]:
    """The triples to add and to remove. graph: an rdflib graph or a pyoxigraph store.

    A graph with most of the model's links is a version of its graph. Any other is an addition to it.
    """
    names, links = model.names, model.snapshot.links
    number = functools.cache(lambda term: names.find(term, "entity"))
    known, added = [], []
    for predicate, pairs in _by_predicate(model, graph):
        for subject, object in pairs:
            row = number(subject), predicate, number(object)
            if NOBODY in row:
                added.append(as_triple(_term, subject, names.predicate_term(predicate), object))
            else:
                known.append(row)
    rows = ids(known).reshape(-1, 3)
    is_kept, is_named = rows_among(links, rows), ~has_blank_node(model.snapshot, links)
    is_version = np.count_nonzero(is_kept & is_named) >= _LEAST_SHARE_OF_A_VERSION * np.count_nonzero(
        is_named
    )

    def triples(rows: Any) -> list[Triple]:
        return [Triple(*names.triple_terms(*row)) for row in rows.tolist()]

    removed = triples(links[~is_kept]) if is_version else []
    return [*filter(None, added), *triples(rows[~rows_among(rows, links)])], removed
