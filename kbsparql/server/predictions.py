"""Predictions as triples, for stores that can send only triple patterns.

They are one fixed set, so an answer does not depend on which terms the caller had bound when it asked.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyoxigraph
from pyoxigraph import Literal, NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.parallel import Workers
from kbsparql.publish.entries import Entry, Form
from kbsparql.server.answering import Answering, Document
from kbsparql.server.edition import Edition
from kbsparql.server.protocol import Query
from kbsparql.server.settings import Settings
from kbsparql.sparql.query import Answer
from kbsparql.store import sparql_text
from kbsparql.store import vocabulary as kb
from kbsparql.store.union import Union
from kbsparql.tasks.missing import MissingLinks, missing_links

GRAPH = NamedNode(terms.PREDICTIONS)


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
        return replace(edition, union=Union(engine, frozenset(), is_copy=True))


def _quads(found: MissingLinks) -> Iterator[Quad]:
    for predicate in found.scope:
        yield Quad(GRAPH, kb.FOR_PREDICATE, predicate, GRAPH)
    for subject, predicate, object, confidence, evidence in found.statements:
        triple = Triple(subject, predicate, object)
        entry = Entry(
            terms.statement_id(triple), triple, Literal(confidence), Literal(evidence), GRAPH, GRAPH
        )
        yield from entry.quads(Form())
        yield Quad(subject, predicate, object, GRAPH)


def _with_our_graph(text: str) -> str:
    pieces: list[str] = []
    start = 0
    for before, token in itertools.pairwise(sparql_text.tokens_of(text)):
        if sparql_text.keyword(before) == "GRAPH" and token.lastgroup in ("iri", "word"):
            pieces += text[start : token.start()], str(GRAPH)
            start = token.end()
    return "".join([*pieces, text[start:]])


class AnsweringOverPredictions(Answering):
    """Every graph name stands for the predictions: Virtuoso wraps its patterns in its own default graph."""

    def __call__(self, edition: Edition) -> Answer[Document]:
        query = Query(_with_our_graph(self.query.text), self.query.accept, (GRAPH.value,), (GRAPH.value,))
        return Answering(query, self.most_bytes)(edition)
