"""A source's facts as they came, in integers."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, ids
from kbsparql.errors import TooLittleDataError
from kbsparql.graph.term_index import TermIndex
from kbsparql.parallel import progress
from kbsparql.store.source import Source

_LABEL_RANK = {NamedNode(iri): rank for rank, iri in enumerate(terms.LABEL_PREDICATES)}
_DENIAL = tuple(terms.OWL + name for name in ("sourceIndividual", "assertionProperty", "targetIndividual"))


@dataclass(frozen=True)
class RawGraph:
    """rows: int32 (n, 3) places in `keys`. A value that is no entity is NOBODY.

    accepted and denied: the triples that users have judged true and false, likewise.
    """

    rows: Array
    accepted: Array
    denied: Array
    keys: list[str]
    numbers: dict[str, int]
    labels: dict[str, str]
    name: str
    prefixes: dict[str, str]
    id_base: str | None

    def number(self, key: str) -> int:
        return self.numbers.get(key, NOBODY)

    def rows_of(self, predicate: str) -> Array:
        """Those that link two entities."""
        rows = self.rows[self.rows[:, 1] == self.number(predicate)]
        return rows[rows[:, 2] != NOBODY]

    def instances_of(self, iri: str) -> Array:
        typed = self.rows_of(terms.TYPE)
        return typed[typed[:, 2] == self.number(iri), 0]

    def index(self, keys: Iterable[str]) -> TermIndex:
        return TermIndex.of(keys, self.labels)

    def index_of(self, numbers: Array) -> TermIndex:
        return self.index(self.keys[number] for number in np.unique(numbers).tolist())


def read(source: Source) -> RawGraph:
    number: dict[terms.Entity, int] = defaultdict(itertools.count().__next__)
    number[NamedNode(terms.OWL + "members")]  # `Axioms` writes every list of disjoint classes with it
    rows = array("i")
    labels: dict[int, tuple[int, int, str]] = {}
    for quad in progress("Reading", items=source.facts()):
        subject, predicate, value = number[quad.subject], quad.predicate, quad.object
        if type(value) is NamedNode or type(value) is BlankNode:
            rows.extend((subject, number[predicate], number[value]))
            continue
        rows.extend((subject, number[predicate], NOBODY))
        if predicate in _LABEL_RANK and type(value) is Literal and value.value.strip():
            language = (value.language or "en").partition("-")[0]
            label = (language != "en", _LABEL_RANK[predicate], value.value)
            labels[subject] = min(label, labels.get(subject, label))
    if not rows:
        raise TooLittleDataError(f"The graph is empty: there are no facts in {source.name}.")
    source.check_terms(number)
    accepted, rejected = (
        ids([number[term] for review in source.reviews if review.accepted == kind for term in review[:3]])
        for kind in (True, False)
    )
    keys = [terms.key_of(term) for term in number]
    raw = RawGraph(
        np.frombuffer(rows, np.int32).reshape(-1, 3),
        accepted.reshape(-1, 3),
        rejected.reshape(-1, 3),
        keys,
        {key: place for place, key in enumerate(keys)},
        {keys[term]: label[2] for term, label in labels.items()},
        source.name,
        source.prefixes,
        source.id_base,
    )
    return _with_denials(raw)


def _with_denials(raw: RawGraph) -> RawGraph:
    """Turn each owl:NegativePropertyAssertion into a denial. As links it would join what it keeps apart."""
    subjects, predicates, objects = (dict(raw.rows_of(name)[:, [0, 2]].tolist()) for name in _DENIAL)
    nodes = subjects.keys() & predicates.keys()
    denied = ids([(subjects[node], predicates[node], objects[node]) for node in nodes & objects.keys()])
    rows = raw.rows[~np.isin(raw.rows[:, 0], list(nodes))]
    return replace(raw, rows=rows, denied=np.concatenate([raw.denied, denied.reshape(-1, 3)]))
