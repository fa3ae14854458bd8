"""Predictions as triples, for stores that can send only triple patterns.

They are one fixed set, so an answer does not depend on which terms the caller had bound when it asked.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyoxigraph
from pyoxigraph import Literal, NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.parallel import Workers
from kbsparql.publish.entries import Entry, Form
from kbsparql.server.edition import Edition
from kbsparql.server.protocol import Query
from kbsparql.server.settings import Settings
from kbsparql.store import vocabulary as kb
from kbsparql.tasks.missing import MissingLinks, missing_links

GRAPH = NamedNode(terms.KB + "predictions")

_STRING_OR_NAMED_GRAPH = re.compile(
    r"""(?P<graph>(?<![\w?$:-])GRAPH\s*<[^<>\s]*>(?=\s*\{))|<[^<>\s]*>|#[^\n]*|("{3}|'{3}|"|')(?:\\.|[^\\])*?\2""",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Searching:
    """Makes an edition whose only triples are the predictions that `materialize` would find."""

    settings: Settings

    def __call__(self, edition: Edition) -> Edition:
        predicates, least = self.settings.predicates, self.settings.min_confidence
        decided = [review[:3] for review in edition.reviews]
        with Workers(self.settings.jobs) as workers:
            found = missing_links(edition.model(), predicates, least, workers, without=decided)
        engine = pyoxigraph.Store()
        engine.add(Quad(GRAPH, kb.MIN_CONFIDENCE, Literal(float(least)), GRAPH))
        engine.bulk_extend(_quads(found))
        return replace(edition, engine=engine)


def _quads(found: MissingLinks) -> Iterator[Quad]:
    for predicate in found.scope:
        yield Quad(GRAPH, kb.FOR_PREDICATE, predicate, GRAPH)
    for subject, predicate, object, confidence, evidence in found.statements:
        triple = Triple(subject, predicate, object)
        entry = Entry(terms.statement_id(triple), triple, Literal(confidence), Literal(evidence), GRAPH, GRAPH)
        yield from entry.quads(Form())
        yield Quad(subject, predicate, object, GRAPH)


def over_predictions(query: Query) -> Query:
    """Every graph name stands for the predictions: Virtuoso wraps its patterns in its own default graph."""
    text = _STRING_OR_NAMED_GRAPH.sub(lambda found: f"GRAPH {GRAPH}" if found["graph"] else found[0], query.text)
    return Query(text, query.accept, (GRAPH.value,), (GRAPH.value,))
