"""A graph held in memory, which answers the questions of `Evidence` with kernels."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import (
    Adjacency,
    Array,
    Reach,
    Steps,
    Trie,
    Weighted,
    distinct_rows,
    ids,
    offsets_of,
)
from kbsparql.core.pairs import Neighbours
from kbsparql.graph.evidence import Path
from kbsparql.graph.given_paths import GivenPaths
from kbsparql.graph.hierarchy import incidence, type_closure
from kbsparql.graph.profiles import Profiles, adjacent_of, column_blocks, counted_rows, neighbours_of
from kbsparql.graph.tokens import Tokens
from kbsparql.graph.walking import Walking, directed, grouped, steps_of
from kbsparql.once import built_once
from kbsparql.parallel import Shared, blocks, checkpoint
from kbsparql.store.property_path import PropertyPath
lazy from kbsparql.core import mining

LONGEST_PATH = 6
_WIDEST_MINED_GROUP = 24
_MOST_NEAR_ENTRIES = 20_000_000
_SAMPLED_ENTITIES = 500


@dataclass(frozen=True)
class LinkGraph(Walking, Shared):
    """links: int32 (m, 3) distinct rows of subject, predicate, object, sorted by predicate and the ends.

    literals: int32 (n, 2) rows of entity and attribute, a predicate that gives it a literal.
    classes: the entity behind each type column, or -1 for a class that this graph lacks.
    type_predicate and subclass_predicate are -1 if the graph has none.
    looks_around: whether an entity's profile has the types and relations of its neighbours.
    """

    entity_count: int
    predicate_count: int
    attribute_count: int
    links: Array
    literals: Array
    classes: Array
    type_predicate: int
    subclass_predicate: int
    tokens: Tokens
    property_paths: tuple[PropertyPath, ...] = ()
    looks_around: bool = True

    @property
    def relation_count(self) -> int:
        return 2 * self.predicate_count

    @property
    def edge_count(self) -> int:
        return 2 * len(self.links)

    @property
    def _profile_blocks(self) -> Array:
        counted = self.relation_count + self.attribute_count
        return column_blocks(len(self.classes), counted, len(self.tokens.common))

    @property
    def profile_width(self) -> int:
        return len(self._profile_blocks)

    @property
    def has_marks(self) -> bool:
        return bool(len(self.classes) or self.tokens.held.shape[1])

    def without(self, rows: Array) -> LinkGraph:
        rest = replace(self, links=np.delete(self.links, rows, axis=0))
        vars(rest)["_made_from"] = self, rows
        return rest

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A cluster's workers have the whole graph, and so need only the rows that this one lacks."""
        made_from = vars(self).get("_made_from")
        return (LinkGraph.without, made_from) if made_from else super().__reduce_ex__(protocol)

    def with_links(self, links: Array) -> LinkGraph:
        """The same terms with other links, which may repeat and come in any order."""
        return replace(self, links=ids(distinct_rows(*links[:, [1, 0, 2]].T)[:, [1, 0, 2]]))

    @built_once
    def link_counts(self) -> Array:
        return np.diff(self._first_link)

    @built_once
    def _first_link(self) -> Array:
        # NumPy's own search would first copy the column.
        return np.array([bisect.bisect_left(self.links[:, 1], it) for it in range(self.predicate_count + 1)])

    def edges(self, relation: int) -> tuple[Array, Array]:
        if relation < 0:
            return ids([]), ids([])
        rows = self.links[self._first_link[relation // 2] : self._first_link[relation // 2 + 1]]
        subjects, objects = ids(rows[:, 0]), ids(rows[:, 2])
        return (objects, subjects) if relation & 1 else (subjects, objects)

    def examples(self, relation: int) -> tuple[Array, Array]:
        return self.edges(relation)

    def directed(self) -> tuple[Array, Array, Array]:
        """The sources, relations and answers of all edges, in both directions."""
        return directed(self.links)

    def _by_entity(self) -> Adjacency:
        owner, relation, *edges = grouped(*self.directed())
        return Adjacency(offsets_of(np.bincount(owner, minlength=self.entity_count)), relation, *edges)

    @built_once
    def adjacency(self) -> Adjacency:
        """Kept only for mining."""
        return self._by_entity()

    @built_once
    def steps(self) -> Steps:
        return steps_of(*self.directed(), self.relation_count, self.entity_count)

    def connecting_paths(
        self, relation: int, sources: Array, answers: Array, budget: int
    ) -> Iterator[tuple[Path, int]]:
        base = self.relation_count + 1
        longest = min(LONGEST_PATH, int(62 / math.log2(base)))
        found = [np.zeros(0, np.int64)]
        for block in blocks(len(sources), 128):
            checkpoint()
            ends = sources[block], answers[block]
            found.append(
                mining.connecting_paths(
                    self.adjacency, relation, *ends, base, longest, _WIDEST_MINED_GROUP, budget
                )
            )
        keys, support = np.unique(np.concatenate(found), return_counts=True)
        length = np.searchsorted(base ** np.arange(longest), keys, side="right")
        for at in np.argsort(-(support - 0.9) * 0.4**length, kind="stable"):
            key = int(keys[at])
            yield (
                tuple(key // base**place % base - 1 for place in reversed(range(length[at]))),
                int(support[at]),
            )

    @built_once
    def given(self) -> GivenPaths:
        return GivenPaths(self.property_paths, self.links, self.relation_count)

    def walk(
        self, trie: Trie, sources: Array, relation: int, hidden: Array, breadth: float
    ) -> Iterator[tuple[slice, Reach]]:
        return self.given.walk(super().walk, trie, sources, relation, hidden, breadth)

    @built_once
    def instances(self) -> sparse.csr_array:
        """Entry (e, c) is 1 if e rdf:type/rdfs:subClassOf* c."""
        typed, subclass = self.edges(2 * self.type_predicate), self.edges(2 * self.subclass_predicate)
        return type_closure(self.entity_count, typed, subclass)

    @built_once
    def _surroundings(self) -> tuple[sparse.csr_array, Neighbours]:
        first_group, relation, first_edge, _ = adjacency = self._by_entity()
        counts = np.diff(first_edge).astype(np.float32), relation, ids(first_group)
        return sparse.csr_array(counts, (self.entity_count, self.relation_count)), neighbours_of(adjacency)

    @property
    def edge_counts(self) -> sparse.csr_array:
        """Entry (e, r) counts the edges that entity e has of relation r."""
        return self._surroundings[0]

    @built_once
    def neighbours(self) -> Neighbours:
        return self._surroundings[1]

    def _counts(self) -> sparse.csr_array:
        literals = incidence(
            self.literals[:, 0], self.literals[:, 1], (self.entity_count, self.attribute_count)
        )
        return sparse.hstack([self.edge_counts, literals], format="csr")

    @built_once
    def types(self) -> sparse.csr_array:
        columns, shape = np.flatnonzero(self.classes >= 0), (self.entity_count, len(self.classes))
        return (self.instances @ incidence(self.classes[columns], columns, shape)).sorted_indices()

    @built_once
    def profile_rows(self) -> Weighted:
        nobody = sparse.csr_array((self.entity_count,) * 2, dtype=np.float32)
        adjacent = adjacent_of(self.neighbours) if self.looks_around else nobody
        return counted_rows(self.types, self._counts(), adjacent, self.tokens)

    @built_once
    def profiles(self) -> Profiles:
        typing = frozenset(
            2 * p + way for p in (self.type_predicate, self.subclass_predicate) for way in (0, 1)
        )
        return Profiles(self.profile_rows, self._profile_blocks, self.neighbours, typing)

    def can_afford_to_look_around(self) -> bool:
        """A neighbour that is a hub brings nearly every column, so millions of entities would fill memory."""
        if self.entity_count * self.profile_width <= _MOST_NEAR_ENTRIES:
            return True
        sample = np.random.default_rng(0).integers(self.entity_count, size=_SAMPLED_ENTITIES)
        adjacent = adjacent_of(self.neighbours)[sample]
        entries = (adjacent @ self.types).nnz + (adjacent @ self._counts()).nnz
        return entries * self.entity_count / len(sample) <= _MOST_NEAR_ENTRIES
