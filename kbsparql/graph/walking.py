"""Edges arranged for walks, and the questions that need nothing else."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from kbsparql.core import walk
from kbsparql.core.arrays import (
    NOBODY,
    Array,
    Lists,
    Reach,
    Steps,
    Trie,
    ids,
    offsets_of,
    ranges,
    run_starts,
    sorted_columns,
)
from kbsparql.core.scratch import blank
from kbsparql.parallel import checkpoint

_WALK_BUFFER = 1 << 19
_WALKS_PER_BLOCK = 256
_STATED_PER_BLOCK = 2_000_000


def directed(links: Array) -> tuple[Array, Array, Array]:
    """The sources, relations and answers of these links' edges, in both directions."""
    subjects, predicates, objects = links.T
    relations = np.concatenate([2 * predicates, 2 * predicates + 1])
    return np.concatenate([subjects, objects]), relations, np.concatenate([objects, subjects])


def grouped(major: Array, minor: Array, targets: Array) -> tuple[Array, Array, Array, Array]:
    """Edges in groups of equal keys: each group's two keys and first edge, and the sorted targets."""
    major, minor, targets = sorted_columns(major, minor, targets)
    is_first = run_starts(major, minor)
    return major[is_first], minor[is_first], ids(np.flatnonzero(np.append(is_first, True))), targets


def directory_of(relations: Array, owners: Array, relation_count: int, entity_count: int) -> Array:
    """For `Steps`, from each group's relation and entity, in order."""
    index = np.zeros((relation_count, entity_count // 32 + 1), np.uint64)
    words = owners >> 5
    starts = np.flatnonzero(run_starts(relations, words))
    bits = np.uint32(1) << (owners & 31).astype(np.uint8)
    index[relations[starts], words[starts]] = np.bitwise_or.reduceat(bits, starts)
    counts = np.bitwise_count(index).ravel()
    index |= (np.cumsum(counts, dtype=np.uint64) - counts).reshape(index.shape) << np.uint64(32)
    return index


def steps_of(
    sources: Array, relations: Array, targets: Array, relation_count: int, entity_count: int
) -> Steps:
    relation, owner, *edges = grouped(relations, sources, targets)
    return Steps(directory_of(relation, owner, relation_count, entity_count), *edges)


class Walking:
    """For a graph that has `steps`."""

    if TYPE_CHECKING:

        @property
        def steps(self) -> Steps: ...

        @property
        def entity_count(self) -> int: ...

    def sources(self, relation: int) -> Array:
        """The entities that have an edge of the relation, in order."""
        words = self.steps.directory[relation].astype("<u4")
        return ids(np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")))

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

    def hiding(self, relation: int, sources: Array, answers: Array) -> Array:
        """Each answer whose edge is stated, and NOBODY for the others."""
        return ids(np.where(self.states(relation, sources, answers), answers, NOBODY))

    def walk(
        self, trie: Trie, sources: Array, relation: int, hidden: Array, breadth: float
    ) -> Iterator[tuple[slice, Reach]]:
        sources, hidden = ids(sources), ids(hidden)
        cells = min(len(sources), _WALKS_PER_BLOCK) * len(trie.parent)
        capacity, done = _WALK_BUFFER, 0
        # Callers list the stated answers of a block's sources, and a hub may have a million.
        is_asked = len(sources) > 1 and 0 <= relation < len(self.steps.directory)
        stated = offsets_of(self.answer_counts(relation, sources)) if is_asked else np.zeros(len(sources) + 1)
        while done < len(sources):
            checkpoint()
            end = max(done + 1, int(stated.searchsorted(stated[done] + _STATED_PER_BLOCK)) - 1)
            out = Reach(
                np.empty(cells + 1, np.int64), np.empty(capacity, np.int32), np.empty(capacity, np.float32)
            )
            count = walk.walk(
                self.steps,
                trie,
                sources[done:end],
                int(relation),
                hidden[done:end],
                float(breadth),
                out,
                blank(self.entity_count),
            )
            if count:
                yield slice(done, done + count), out
                done += count
            else:
                capacity *= 4
