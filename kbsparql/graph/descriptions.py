"""All that a graph says about each entity, in the form in which two entities are compared."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, distinct, distinct_rows, ids, offsets_of
from kbsparql.core.matching import Facts
from kbsparql.graph.hierarchy import incidence
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.scaffolding import without_scaffolding
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.spelling import grams_of
from kbsparql.once import built_once
from kbsparql.parallel import progress

FORTH, BACK, VALUE = WAYS = range(3)
"""Predicate p is the relation 3p to an entity, 3p + 1 from one, and 3p + 2 to a literal."""

_MOST_LITERALS = 16  # of one entity and predicate


def rarity(holders: Array, everyone: int) -> Array:
    """From 1 for what only one has, down to nearly 0 for what everyone has."""
    return (1 - np.log(np.maximum(holders, 1)) / np.log(everyone + 2)).astype(np.float32)


def places_in_runs(values: Array) -> Array:
    """Of sorted values, how many equal ones come before each."""
    starts = np.flatnonzero(np.diff(values, prepend=values[:1] - 1))
    return np.arange(len(values)) - np.repeat(starts, np.diff(starts, append=len(values)))


@dataclass(frozen=True)
class Descriptions:
    """rows: int32 (n, 3), distinct and sorted: an entity of the snapshot, a relation and a value of `Facts`.

    grams: (literals, grams), 0 or 1. predicates: their IRIs. is_name: by relation, whether it gives labels.
    typing: the relation to an entity's class, or NOBODY.
    """

    entity_count: int
    rows: Array
    grams: sparse.csr_array
    predicates: list[str]
    is_name: Array
    typing: int

    @staticmethod
    def of(raw: RawGraph, snapshot: Snapshot) -> Descriptions:
        predicates = sorted({*snapshot.predicates.keys, *snapshot.attributes.keys})
        as_predicate = np.full(len(raw.keys), NOBODY, np.int32)
        as_predicate[[raw.number(key) for key in predicates]] = np.arange(len(predicates))
        as_entity, count = snapshot.entities.find_all(raw.keys), len(snapshot.entities)
        subjects, used, objects = without_scaffolding(raw, False).rows.T
        subjects, used = as_entity[subjects], as_predicate[used]
        is_read, is_literal = (subjects != NOBODY) & (used != NOBODY), raw.is_literal[objects]
        s, p, o = (
            column[is_read & ~is_literal] for column in (subjects, len(WAYS) * used, as_entity[objects])
        )
        literals = sorted(distinct(objects[is_read & is_literal]).tolist(), key=raw.keys.__getitem__)
        as_value, grams = _spelt(raw, literals)
        valued = is_read & (as_value[objects] != NOBODY)
        values = distinct_rows(
            subjects[valued], len(WAYS) * used[valued] + VALUE, count + as_value[objects[valued]]
        )
        values = values[places_in_runs(values[:, 0].astype(np.int64) << 32 | values[:, 1]) < _MOST_LITERALS]
        rows = np.vstack([np.column_stack([s, p + FORTH, o]), np.column_stack([o, p + BACK, s]), values])
        is_name = np.zeros((len(predicates), len(WAYS)), bool)
        labelling = {*snapshot.conventions.label_predicates, *terms.LABEL_PREDICATES}
        is_name[:, VALUE] = [key in labelling or terms.split_iri(key)[1] == "name" for key in predicates]
        typed = snapshot.conventions.type_predicate
        typing = len(WAYS) * predicates.index(typed) if typed in predicates else NOBODY
        return Descriptions(count, distinct_rows(*rows.T), grams, predicates, is_name.ravel(), typing)

    def renamed(self, relations: Array) -> Descriptions:
        """With relations[r] in place of each relation r."""
        entities, old, values = self.rows.T
        is_name = np.bincount(relations, self.is_name, len(relations)) > 0
        return replace(self, rows=distinct_rows(entities, relations[old], values), is_name=is_name)

    @built_once
    def facts(self) -> Facts:
        entities, relations, values = self.rows.T
        _, which, holders = np.unique(
            relations.astype(np.int64) << 32 | values, return_inverse=True, return_counts=True
        )
        is_first = np.diff(self.rows[:, :2], axis=0, prepend=-1).any(axis=1)
        starts = np.append(np.flatnonzero(is_first), len(self.rows))
        groups = np.bincount(entities[starts[:-1]], minlength=self.entity_count)
        # A link that is also stated as its inverse does not say twice as much.
        repeats = self._counts[entities, values] if len(values) else 1
        weights = rarity(holders, self.entity_count)[which] / np.sqrt(repeats, dtype=np.float32)
        return Facts(offsets_of(groups), ids(relations[starts[:-1]]), starts, ids(values), weights)

    @built_once
    def relations(self) -> sparse.csr_array:
        """Entry (e, r) counts the facts of entity e with relation r."""
        return incidence(self.rows[:, 0], self.rows[:, 1], (self.entity_count, len(self.is_name)))

    @built_once
    def values(self) -> sparse.csr_array:
        """Entry (e, v) is 1 if entity e has the value v, by any relation."""
        return self._counts.sign()

    @built_once
    def _counts(self) -> sparse.csr_array:
        shape = self.entity_count, self.entity_count + self.grams.shape[0]
        return incidence(self.rows[:, 0], self.rows[:, 2], shape)

    def path(self, relation: int) -> str:
        predicate, way = divmod(relation, len(WAYS))
        return f"{'^' * (way == BACK)}<{self.predicates[predicate]}>"


def _spelt(raw: RawGraph, literals: list[int]) -> tuple[Array, sparse.csr_array]:
    """Each term's row among the grams. Literals with the same grams share one, and an empty one has none."""
    number: dict[str, int] = defaultdict(itertools.count().__next__)
    row: dict[tuple[int, ...], int] = defaultdict(itertools.count().__next__)
    as_value = np.full(len(raw.keys), NOBODY, np.int32)
    for place in progress("Literals", items=literals):
        if raw.literals[place].value.strip():
            as_value[place] = row[tuple(sorted(map(number.__getitem__, grams_of(raw.literals[place]))))]
    owners = np.repeat(np.arange(len(row)), ids(list(map(len, row))))
    grams = np.fromiter(itertools.chain.from_iterable(row), np.int32)
    return as_value, incidence(owners, grams, (len(row), len(number)))
