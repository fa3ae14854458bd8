"""A graph held in memory, which answers the questions of `Evidence` with kernels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from kbsparql.core import mining, walk
from kbsparql.core.arrays import (
    Adjacency,
    Array,
    Lists,
    Reach,
    Steps,
    Trie,
    distinct_rows,
    ids,
    offsets_of,
    ranges,
)
from kbsparql.core.scratch import blank
from kbsparql.graph.evidence import Path
from kbsparql.graph.given_paths import GivenPaths
from kbsparql.graph.hierarchy import incidence, type_closure
from kbsparql.graph.profiles import Profiles, column_blocks
from kbsparql.graph.tokens import Tokens
from kbsparql.parallel import blocks, checkpoint
from kbsparql.store.property_path import PropertyPath

LONGEST_PATH = 6
_WIDEST_MINED_GROUP = 24
_WALK_BUFFER = 1 << 19
_WALKS_PER_BLOCK = 256


def _grouped(major: Array, minor: Array, targets: Array) -> tuple[Array, Array, Array, Array]:
    """Edges in groups of equal keys: each group's two keys and first edge, and the sorted targets."""
    keys = major.astype(np.int64) << 32 | minor
    order = np.argsort(keys, kind="stable")
    first_edge = np.flatnonzero(np.diff(keys[order], prepend=-1))
    first = order[first_edge]
    return ids(major[first]), ids(minor[first]), ids(np.append(first_edge, len(keys))), ids(targets[order])


@dataclass(frozen=True)
class LinkGraph:
    """links: int32 (m, 3) distinct rows of subject, predicate, object, sorted by predicate and the ends.

    literals: int32 (n, 2) rows of entity and attribute, a predicate that gives it a literal.
    classes: the entity behind each type column, or -1 for a class that this graph lacks.
    type_predicate and subclass_predicate are -1 if the graph has none.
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

    @property
    def relation_count(self) -> int:
        return 2 * self.predicate_count

    @property
    def profile_width(self) -> int:
        counted = self.relation_count + self.attribute_count
        return len(column_blocks(len(self.classes), counted, len(self.tokens.common)))

    @property
    def has_marks(self) -> bool:
        return bool(len(self.classes) or self.tokens.held.shape[1])

    def without(self, rows: Array) -> "LinkGraph":
        return replace(self, links=np.delete(self.links, rows, axis=0))

    def with_links(self, links: Array) -> "LinkGraph":
        """The same terms with other links, which may repeat and come in any order."""
        return replace(self, links=ids(distinct_rows(*links[:, [1, 0, 2]].T)[:, [1, 0, 2]]))

    @cached_property
    def link_counts(self) -> Array:
        return np.bincount(self.links[:, 1], minlength=self.predicate_count)

    @cached_property
    def _first_link(self) -> Array:
        return offsets_of(self.link_counts)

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
        subjects, predicates, objects = self.links.T
        relations = np.concatenate([2 * predicates, 2 * predicates + 1])
        return np.concatenate([subjects, objects]), relations, np.concatenate([objects, subjects])

    @cached_property
    def adjacency(self) -> Adjacency:
        sources, relations, targets = self.directed()
        owner, relation, *edges = _grouped(sources, relations, targets)
        return Adjacency(offsets_of(np.bincount(owner, minlength=self.entity_count)), relation, *edges)

    @cached_property
    def steps(self) -> Steps:
        sources, relations, targets = self.directed()
        relation, owner, *edges = _grouped(relations, sources, targets)
        index = np.zeros((self.relation_count, self.entity_count // 32 + 1), np.uint64)
        np.add.at(index, (relation, owner >> 5), np.uint64(1) << (owner & 31).astype(np.uint64))
        counts = np.bitwise_count(index).ravel()
        index |= (np.cumsum(counts, dtype=np.uint64) - counts).reshape(index.shape) << np.uint64(32)
        return Steps(index, *edges)

    def answer_counts(self, relation: int, sources: Array) -> Array:
        return walk.find_edges(self.steps, ids(sources), int(relation))[1]

    def answers(self, relation: int, sources: Array) -> Lists:
        starts, counts = walk.find_edges(self.steps, ids(sources), int(relation))
        return Lists(offsets_of(counts), self.steps.targets[ranges(starts, counts)])

    def leading_to(self, relation: int, answer: int) -> Array:
        """The sources of one answer."""
        return self.answers(relation ^ 1, ids([answer])).entities

    def states(self, relation: int, sources: Array, answers: Array) -> Array:
        """Whether each edge is in the graph."""
        return walk.has_edges(self.steps, int(relation), ids(sources), ids(answers))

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

    @cached_property
    def given(self) -> GivenPaths:
        return GivenPaths(self.property_paths, self.links, self.relation_count)

    def walk(
        self, trie: Trie, sources: Array, relation: int, hidden: Array, breadth: float
    ) -> Iterator[tuple[slice, Reach]]:
        return self.given.walk(self._walk, trie, sources, relation, hidden, breadth)

    def _walk(
        self, trie: Trie, sources: Array, relation: int, hidden: Array, breadth: float
    ) -> Iterator[tuple[slice, Reach]]:
        sources, hidden = ids(sources), ids(hidden)
        cells = min(len(sources), _WALKS_PER_BLOCK) * len(trie.parent)
        capacity, done = _WALK_BUFFER, 0
        while done < len(sources):
            checkpoint()
            out = Reach(
                np.empty(cells + 1, np.int64), np.empty(capacity, np.int32), np.empty(capacity, np.float32)
            )
            count = walk.walk(
                self.steps,
                trie,
                sources[done:],
                int(relation),
                hidden[done:],
                float(breadth),
                out,
                blank(self.entity_count),
            )
            if count:
                yield slice(done, done + count), out
                done += count
            else:
                capacity *= 4

    @cached_property
    def instances(self) -> sparse.csr_array:
        """Entry (e, c) is 1 if e rdf:type/rdfs:subClassOf* c."""
        typed, subclass = self.edges(2 * self.type_predicate), self.edges(2 * self.subclass_predicate)
        return type_closure(self.entity_count, typed, subclass)

    @cached_property
    def profiles(self) -> Profiles:
        entities = self.entity_count
        sources, relations, _ = self.directed()
        counts = incidence(
            np.concatenate([sources, self.literals[:, 0]]),
            np.concatenate([relations, self.relation_count + self.literals[:, 1]]),
            (entities, self.relation_count + self.attribute_count),
        )
        apart = self.links[self.links[:, 0] != self.links[:, 2]]
        return self._profiles(counts, incidence(apart[:, 0], apart[:, 2], (entities, entities)))

    def _profiles(self, counts: sparse.csr_array, links: sparse.csr_array) -> Profiles:
        entities, columns = self.entity_count, np.flatnonzero(self.classes >= 0)
        types = self.instances @ incidence(self.classes[columns], columns, (entities, len(self.classes)))
        typing = frozenset(
            2 * p + way for p in (self.type_predicate, self.subclass_predicate) for way in (0, 1)
        )
        return Profiles(types, counts, links, typing, self.tokens)
