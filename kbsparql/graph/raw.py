"""A source's facts as they came, in integers."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from pyoxigraph import Literal, NamedNode, Quad, Triple

from kbsparql import memory, terms
from kbsparql.core.arrays import NOBODY, Array, distinct, ids
from kbsparql.errors import TooLittleDataError
from kbsparql.graph.term_index import TermIndex
from kbsparql.once import built_once
from kbsparql.parallel import progress
from kbsparql.store.literals import canonical
lazy from kbsparql.store.source import Review, Source

DENIAL = tuple(terms.OWL + name for name in ("sourceIndividual", "assertionProperty", "targetIndividual"))

_FACTS_PER_LOOK = 500_000
_SHARE_FOR_READING = 0.5  # of what learning takes
_IF_TOO_MANY = (
    "Narrow the source with --graph, or load it into a store and use --read in-place with --predicate."
)


@dataclass(frozen=True)
class RawGraph:
    """rows: int32 (n, 3) places in `keys`. An object that is a triple term is NOBODY.

    accepted and denied: the triples that users have judged true and false, likewise.
    literals: by their place in `keys`. labels: by key, once `Conventions` has chosen them.
    """

    rows: Array
    accepted: Array
    denied: Array
    keys: list[str]
    numbers: dict[str, int]
    literals: dict[int, Literal]
    labels: dict[str, str]
    name: str
    prefixes: dict[str, str]
    id_base: str | None

    def number(self, key: str) -> int:
        return self.numbers.get(key, NOBODY)

    @built_once
    def is_literal(self) -> Array:
        """By place, with one more at the end for NOBODY."""
        mask = np.zeros(len(self.keys) + 1, bool)
        mask[list(self.literals)] = True
        return mask

    @built_once
    def is_blank(self) -> Array:
        """As `is_literal`."""
        return np.array([key.startswith("_:") for key in self.keys] + [False])

    def with_rows(self, rows: Array) -> RawGraph:
        return replace(self, rows=rows)

    def triples(self, rows: Array) -> list[Triple]:
        """rows: without NOBODY."""
        nodes: dict[int, Any] = {
            place: self.literals.get(place) or terms.node_of(self.keys[place])
            for place in distinct(rows).tolist()
        }
        return [Triple(nodes[s], nodes[p], nodes[o]) for s, p, o in rows.tolist()]

    def rows_of(self, predicate: str) -> Array:
        """Those that link two entities."""
        rows = self.rows[self.rows[:, 1] == self.number(predicate)]
        return rows[(rows[:, 2] != NOBODY) & ~self.is_literal[rows[:, 2]]]

    def instances_of(self, iri: str) -> Array:
        typed = self.rows_of(terms.TYPE)
        return typed[typed[:, 2] == self.number(iri), 0]

    def index(self, keys: Iterable[str]) -> TermIndex:
        return TermIndex.of(keys, self.labels)

    def index_of(self, numbers: Array) -> TermIndex:
        return self.index(self.keys[number] for number in distinct(numbers).tolist())


def read(source: Source, may_be_empty: bool = False) -> RawGraph:
    number, rows = _numbered(progress("Reading", items=source.facts()))
    source.check_terms(number)
    raw = _encoded(number, rows, source.reviews)
    raw = replace(raw, name=source.name, prefixes=source.prefixes, id_base=source.id_base)
    return raw if rows or may_be_empty else not_empty(raw)


def not_empty(raw: RawGraph) -> RawGraph:
    if not len(raw.rows):
        raise TooLittleDataError(f"The graph is empty: there are no facts in {raw.name}.")
    return raw


def of_triples(triples: Iterable[Quad | Triple]) -> RawGraph:
    return _encoded(*_numbered(triples), ())


def _numbered(facts: Iterable[Quad | Triple]) -> tuple[dict[terms.Node, int], array[int]]:
    number: dict[terms.Node, int] = defaultdict(itertools.count().__next__)
    for iri in terms.OWL + "members", terms.SUBCLASS:  # `Axioms` writes other predicates as these
        number[NamedNode(iri)]
    rows = array("i")
    facts = iter(facts)
    while True:
        before = len(rows)
        for quad in itertools.islice(facts, _FACTS_PER_LOOK):
            subject: Any = quad.subject
            value = quad.object
            rows.extend(
                (number[subject], number[quad.predicate], NOBODY if type(value) is Triple else number[value])
            )
        if len(rows) - before < 3 * _FACTS_PER_LOOK:
            return number, rows
        need = memory.needed(len(rows) // 3, len(number), 0) * _SHARE_FOR_READING
        memory.check(need, f"Reading the first {len(rows) // 3:,} triples", _IF_TOO_MANY)


def _encoded(number: dict[terms.Node, int], rows: array[int], reviews: Sequence[Review]) -> RawGraph:
    accepted, rejected = (
        ids([number[term] for review in reviews if review.accepted == kind for term in review[:3]])
        for kind in (True, False)
    )
    nodes = list(number)
    places = [place for place, node in enumerate(nodes) if type(node) is Literal]
    literals = dict(zip(places, canonical([cast(Literal, nodes[place]) for place in places]), strict=True))
    keys = [terms.key_of(literals.get(place, node)) for place, node in enumerate(nodes)]
    numbers = {key: place for place, key in enumerate(keys)}
    triples = [np.frombuffer(rows, np.int32).reshape(-1, 3), accepted.reshape(-1, 3), rejected.reshape(-1, 3)]
    if len(numbers) < len(keys):  # one value was written in several ways
        merged = ids([*map(numbers.get, keys), NOBODY])
        triples = [merged[part] for part in triples]
    known: Any = keys, numbers, literals, {}, "", {}, None
    return _with_denials(RawGraph(triples[0], triples[1], triples[2], *known))


def _with_denials(raw: RawGraph) -> RawGraph:
    """Turn each owl:NegativePropertyAssertion into a denial. As links it would join what it keeps apart."""
    subjects, predicates, objects = (dict(raw.rows_of(name)[:, [0, 2]].tolist()) for name in DENIAL)
    values = raw.rows[raw.rows[:, 1] == raw.number(terms.OWL + "targetValue")]
    objects |= dict(values[values[:, 2] != NOBODY][:, [0, 2]].tolist())
    nodes = subjects.keys() & predicates.keys()
    denied = ids([(subjects[node], predicates[node], objects[node]) for node in nodes & objects.keys()])
    rows = raw.rows[~np.isin(raw.rows[:, 0], list(nodes))] if nodes else raw.rows
    return replace(raw, rows=rows, denied=np.concatenate([raw.denied, denied.reshape(-1, 3)]))
