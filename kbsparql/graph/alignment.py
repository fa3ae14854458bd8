"""Giving the blank nodes of a graph's old version the names that they have in the new one.

Any pairing gives a true difference, and a good one gives a small difference. Groups of connected blank nodes
that are the same in both versions need no pairing at all, which spares the search for an isomorphism.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import NOBODY, Array
from kbsparql.graph.counterparts import DEPTH, alike, mixed, refined
from kbsparql.graph.hierarchy import incidence

_ROUNDS = 4
_DEEPEST = 32

Pairs = tuple[Array, Array]


def _distinct(values: Array) -> Array:
    """Asked for counts, NumPy sorts. Otherwise it hashes, which is many times slower on a million values."""
    return np.unique(values, return_counts=True)[0]


class _Unsettled:
    """The rows of each version that still have an open blank node."""

    def __init__(self, old: Array, new: Array, is_open: Array) -> None:
        self.is_open = is_open
        self.old, self.new = (rows[self.touching(rows, is_open)] for rows in (old, new))
        self.was, self.now = (_distinct(it[:, ::2][is_open[it[:, ::2]]]) for it in (self.old, self.new))

    @staticmethod
    def touching(rows: Array, nodes: Array) -> Array:
        return nodes[rows[:, 0]] | nodes[rows[:, 2]]

    def _edges(self, rows: Array) -> tuple[Array, Array, Array]:
        """Those that leave an open node, either way."""
        s, p, o = rows.T
        kept = self.is_open[sources := np.append(s, o)]
        return sources[kept], np.append(2 * p, 2 * p + 1)[kept], np.append(o, s)[kept]

    def _colours(self, depth: int) -> Iterator[Array]:
        start = mixed(np.where(self.is_open, NOBODY - 1, np.arange(len(self.is_open))))
        edges = self._edges(np.vstack([self.old, self.new]))
        return itertools.islice(refined(start, self.is_open, edges), depth)

    def in_equal_groups(self) -> Array:
        """A mask of the nodes whose connected group the other version has too."""
        nodes, kinds = np.append(self.was, self.now), 0
        for colours in self._colours(_DEEPEST):
            if kinds == (kinds := len(_distinct(colours[nodes]))):
                break
        rows = np.vstack([self.old, self.new])
        rows = rows[self.is_open[rows[:, 0]] & self.is_open[rows[:, 2]]]
        count, groups = sparse.csgraph.connected_components(
            incidence(rows[:, 0], rows[:, 2], (len(colours),) * 2)
        )
        hashes = np.zeros(count, np.uint64)
        np.add.at(hashes, groups[nodes], mixed(colours[nodes]))
        was, now = _distinct(groups[self.was]), _distinct(groups[self.now])
        at_old, at_new = alike(hashes[was], hashes[now], with_twins=True)
        return np.isin(groups, np.append(was[at_old], now[at_new]))

    def unedited(self) -> Pairs:
        """Nodes that alone have their surroundings, as far out as no edit is."""
        was, now, found = self.was, self.now, []
        for colours in reversed(list(self._colours(DEPTH))):
            at_old, at_new = alike(colours[was], colours[now], with_twins=False)
            found.append(np.column_stack([was[at_old], now[at_new]]))
            was, now = np.delete(was, at_old), np.delete(now, at_new)
        pairs = np.vstack(found)
        return pairs[:, 0], pairs[:, 1]

    def edited(self) -> Pairs:
        """Nodes that share the most triples which no other open node has."""
        holders, marks = [], []
        for sources, kinds, targets in map(self._edges, (self.old, self.new)):
            is_named = ~self.is_open[targets]
            holders.append(sources[is_named])
            marks.append(mixed(mixed(kinds[is_named]) + targets[is_named].astype(np.uint64)))
        at_old, at_new = alike(marks[0], marks[1], with_twins=False)
        pairs = np.column_stack([holders[0][at_old], holders[1][at_new]])
        pairs, votes = np.unique(pairs, axis=0, return_counts=True)
        pairs = pairs[np.argsort(-votes, kind="stable")]
        for side in 0, 1:
            pairs = pairs[np.sort(np.unique(pairs[:, side], return_index=True)[1])]
        return pairs[:, 0], pairs[:, 1]


def aligned(old: Array, new: Array, is_blank: Array) -> Array:
    """The old rows, with the new version's blank nodes wherever they correspond.

    Both hold distinct rows in one numbering, and share no blank node. is_blank: as `RawGraph` has it.
    """
    is_open = is_blank.copy()
    for step in (_Unsettled.unedited, _Unsettled.edited) * _ROUNDS:
        rest = _Unsettled(old, new, is_open)
        if not (len(rest.was) and len(rest.now)):
            break
        same = rest.in_equal_groups()
        old = np.vstack([old[~rest.touching(old, same)], rest.new[rest.touching(rest.new, same)]])
        is_open &= ~same
        was, now = step(_Unsettled(old, new, is_open))
        renamed = np.append(np.arange(len(is_open) - 1), NOBODY).astype(np.int32)
        renamed[was], is_open[was], is_open[now] = now, False, False
        old = renamed[old]
    return old
