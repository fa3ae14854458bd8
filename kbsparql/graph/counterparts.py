"""Which entity of one snapshot is which of another.

An IRI is itself. A blank node's label means nothing outside one reading of its source, so it is known
by its surroundings, which are hashed as in colour refinement.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from kbsparql.core.arrays import NOBODY, Array
from kbsparql.graph.snapshot import Snapshot

DEPTH = 4


def counterparts(old: Snapshot, new: Snapshot) -> Array:
    """For each entity of `new`, its number in `old` or NOBODY. Both must have the same predicates.

    A blank node has a counterpart only if its links are unchanged.
    """
    before = old.entities.find_all(list(new.entities.keys))
    before[new.entities.starting_with("_:")] = NOBODY
    _match(old, new, before, is_described=False)
    return before


def class_counterparts(old: Snapshot, new: Snapshot, before: Array) -> Array:
    """`counterparts`, extended to blank classes: a restriction stays itself when it gains a subclass."""
    extended = before.copy()
    _match(old, new, extended, is_described=True)
    return extended


def _match(old: Snapshot, new: Snapshot, before: Array, is_described: bool) -> None:
    """Fill in `before` for more blank nodes. is_described: judge them only by the links that leave them."""
    was, now = _blank_nodes(old), _blank_nodes(new)
    if not len(was) or not (before[now] == NOBODY).any():
        return
    old_colours = _colours(old, np.arange(len(old.entities)), is_described)
    rounds = list(zip(old_colours, _colours(new, before, is_described), strict=True))
    # An edit changes the deep colours all around it, so the shallow ones settle what those leave.
    for turn, (old_colour, new_colour) in enumerate(reversed(rounds)):
        was, now = was[~np.isin(was, before)], now[before[now] == NOBODY]
        # Nodes that are alike at full depth are twins, and pair off in order. Others must be unique.
        at_old, at_new = alike(old_colour[was], new_colour[now], with_twins=turn == 0)
        before[now[at_new]] = was[at_old]


def _blank_nodes(snapshot: Snapshot) -> Array:
    """In the order of their labels, which thus tell twins apart."""
    blank = snapshot.entities.starting_with("_:").tolist()
    return np.array(sorted(blank, key=snapshot.entities.labels.__getitem__), np.int64)


def alike(old: Array, new: Array, with_twins: bool) -> tuple[Array, Array]:
    """The places of equal colours, in pairs. Repeated colours pair off in order, or else are left out."""
    (old_keys, old_places), (new_keys, new_places) = (_told_apart(it, with_twins) for it in (old, new))
    _, at_old, at_new = np.intersect1d(old_keys, new_keys, assume_unique=True, return_indices=True)
    return old_places[at_old], new_places[at_new]


def _told_apart(colours: Array, with_twins: bool) -> tuple[Array, Array]:
    """Distinct keys, and the place of each."""
    order = np.argsort(colours, kind="stable")
    ordered = colours[order]
    first, last = np.searchsorted(ordered, ordered), np.searchsorted(ordered, ordered, "right")
    kept = with_twins | (last - first == 1)
    return (ordered + (np.arange(len(order)) - first).astype(np.uint64))[kept], order[kept]


def _colours(snapshot: Snapshot, numbers: Array, is_described: bool) -> Iterator[Array]:
    """For each depth, a hash per entity: of its number, or for a blank node of all within so many steps."""
    is_blank = np.zeros(len(numbers), bool)
    is_blank[snapshot.entities.starting_with("_:")] = True
    sources, relations, targets = snapshot.graph.directed()
    used = is_blank[sources] & ~(is_described & (relations % 2 == 1))
    colours = mixed(np.where(is_blank, NOBODY - 1, numbers))
    literals = snapshot.literals[is_blank[snapshot.literals[:, 0]]]
    np.add.at(colours, literals[:, 0], mixed(literals[:, 1]))
    edges = sources[used], relations[used], targets[used]
    return itertools.islice(refined(colours, is_blank, edges), DEPTH)


def refined(colours: Array, is_blank: Array, edges: tuple[Array, Array, Array]) -> Iterator[Array]:
    """Endlessly, the colours with one more step of the edges hashed into those of the blank nodes."""
    sources, kinds, targets = edges[0], mixed(edges[1]), edges[2]
    while True:
        total = colours.copy()
        np.add.at(total, sources, mixed(kinds + mixed(colours[targets])))
        colours = np.where(is_blank, mixed(total), colours)
        yield colours


def mixed(values: Array) -> Array:
    """SplitMix64, so that sums of different values differ."""
    bits = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits ^ bits >> np.uint64(31)
