"""A graph that takes changes, each at the cost of the edges around it."""

import numpy as np

from kbsparql.core import nearness
from kbsparql.core.arrays import (
    Array,
    Lists,
    Steps,
    distinct,
    distinct_rows,
    ids,
    offsets_of,
    ranges,
    rows_among,
    union,
)
from kbsparql.core.walk import has_edges
from kbsparql.graph.walking import Walking, directed, directory_of

_WORD = 32  # entities that share an entry of the directory
_LEAST_ROOM = 1 << 16


def _both_ways(pairs: Array) -> Array:
    """As links of predicate 0."""
    ends = np.append(pairs[:, 0], pairs[:, 1]), np.append(pairs[:, 1], pairs[:, 0])
    return distinct_rows(ends[0], np.zeros_like(ends[0]), ends[1])


def _pairs(links: Array) -> Array:
    return links[links[:, 0] != links[:, 2], ::2]


def neighbour_steps(neighbours: Lists) -> Steps:
    """One symmetric predicate, which joins any two entities that have a link. Its ways share the edges."""
    owners = np.flatnonzero(neighbours.lengths())
    directory = directory_of(np.zeros_like(owners), owners, 1, len(neighbours.offsets) - 1)
    first_edge = ids(np.append(neighbours.offsets[owners], len(neighbours.entities)))
    return Steps(np.vstack([directory, directory]), first_edge, neighbours.entities)


class _EditableSteps:
    """A change writes the groups of the words that it touches anew, after all the others.

    So the arrays that were given are never written to, and a walk needs no second place to look.
    """

    def __init__(self, steps: Steps) -> None:
        self.steps, self.is_own, self._has_room = steps, False, False
        self._groups, self._edges = len(steps.first_edge) - 1, len(steps.targets)

    def widen(self, entity_count: int) -> None:
        width = self.steps.directory.shape[1]
        if entity_count >= _WORD * width or not self.is_own:
            more = max(entity_count // _WORD, width) * 9 // 8 + 2 - width
            self.steps = self.steps._replace(directory=np.pad(self.steps.directory, [(0, 0), (0, more)]))
            self.is_own = True

    def _keys(self, words: Array, edges: tuple[Array, Array, Array]) -> Array:
        """Each edge as one number: its word's place, its source's bit, and its target."""
        place = np.searchsorted(words, self._words(edges))
        return (place * _WORD + edges[0] % _WORD) << 32 | edges[2]

    def _words(self, edges: tuple[Array, Array, Array]) -> Array:
        return edges[1].astype(np.int64) * self.steps.directory.shape[1] + edges[0] // _WORD

    def _held(self, words: Array) -> Array:
        """The sorted keys of these words' edges."""
        directory, first_edge, targets = self.steps
        entries = directory.ravel()[words]
        bits = np.flatnonzero(np.unpackbits(entries.astype("<u4").view(np.uint8), bitorder="little"))
        groups = ranges(
            (entries >> np.uint64(32)).astype(np.int64), np.bincount(bits // _WORD, None, len(words))
        )
        sizes = first_edge[groups + 1] - first_edge[groups]
        return np.repeat(bits, sizes) << 32 | targets[ranges(first_edge[groups], sizes)]

    def change(self, removed: tuple[Array, Array, Array], added: tuple[Array, Array, Array]) -> None:
        """Edges as from `directed`. The removed ones must be here, and the added ones must not."""
        words = union(self._words(removed), self._words(added))
        keys, new = self._held(words), distinct(self._keys(words, added))
        keys = np.delete(keys, np.searchsorted(keys, self._keys(words, removed)))
        keys = np.insert(keys, np.searchsorted(keys, new), new)
        if self._edges + len(keys) > len(self.steps.targets):
            self._make_room(len(keys))
        self._write(words, keys)

    def _make_room(self, needed: int) -> None:
        """Move to new arrays, without what earlier changes left behind."""
        if not self._has_room:
            spare = 0, needed + self._edges // 8 + _LEAST_ROOM
            self.steps = Steps(self.steps.directory, *(np.pad(it, spare) for it in self.steps[1:]))
            self._has_room = True
            return
        words = np.flatnonzero(self.steps.directory.ravel().astype(np.uint32))
        keys = self._held(words)
        room = 2 * len(keys) + needed + _LEAST_ROOM
        self.steps = Steps(self.steps.directory, np.zeros(room + 1, np.int32), np.zeros(room, np.int32))
        self._groups = self._edges = 0
        self._write(words, keys)

    def _write(self, words: Array, keys: Array) -> None:
        directory, first_edge, targets = self.steps
        starts = np.flatnonzero(np.diff(keys >> 32, prepend=-1))
        word, bit = np.divmod(keys[starts] >> 32, _WORD)
        masks = np.bincount(word, 1 << bit, len(words)).astype(np.uint64)
        first_group = self._groups + offsets_of(np.bitwise_count(masks))[:-1]
        targets[self._edges :][: len(keys)] = keys & 0xFFFFFFFF
        first_edge[self._groups :][: len(starts) + 1] = self._edges + np.append(starts, len(keys))
        directory.ravel()[words] = first_group.astype(np.uint64) << np.uint64(32) | masks
        self._groups, self._edges = self._groups + len(starts), self._edges + len(keys)


class EditableGraph(Walking):
    """Starts as the graph of these steps and their `neighbour_steps`, which it leaves as they are."""

    def __init__(self, steps: Steps, neighbours: Steps) -> None:
        self._links, self._neighbours = _EditableSteps(steps), _EditableSteps(neighbours)

    @property
    def steps(self) -> Steps:
        return self._links.steps

    @property
    def neighbours(self) -> Steps:
        return self._neighbours.steps

    @property
    def is_untouched(self) -> bool:
        return not self._links.is_own

    @property
    def entity_count(self) -> int:
        """With room to spare."""
        return _WORD * self.steps.directory.shape[1]

    def widen(self, entity_count: int) -> None:
        self._links.widen(entity_count)
        self._neighbours.widen(entity_count)

    def holds(self, links: Array) -> Array:
        return nearness.are_stated(self.steps, ids(links))

    def change(self, removed: Array, added: Array) -> tuple[Array, Array]:
        """Takes rows of links. Returns those that made a difference, which swapped undo it."""
        removed, added = (distinct_rows(*rows.T) for rows in (removed, added))
        self.widen(1 + max(removed[:, ::2].max(initial=0), added[:, ::2].max(initial=0)))
        removed, added = removed[self.holds(removed) & ~rows_among(removed, added)], added[~self.holds(added)]
        self._links.change(directed(removed), directed(added))
        pairs = distinct_rows(*np.sort(_pairs(np.vstack([removed, added]))).T)
        ends = ids(pairs[:, 0]), ids(pairs[:, 1])
        were, are = (
            has_edges(self.neighbours, 0, *ends),
            nearness.links_between(self.steps, *ends).any(axis=1),
        )
        self._neighbours.change(*(directed(_both_ways(pairs[it])) for it in (were & ~are, are & ~were)))
        return removed, added
