"""A query that stays open, so that any entity can be judged as its answer without another walk."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import ballot, chance, lookup, pairs, standing
from kbsparql.core.arrays import NOBODY, Array, Lists
from kbsparql.core.confidence import Judge, judge
from kbsparql.core.jit import Pinned, kernel, part, pin

STATED = -1.0


class Outlook(NamedTuple):
    """seen: of this one query. path_slots, link_slots: hash tables from an entity to its row of
    by_paths and by_links, whose last rows are zeros."""

    seen: ballot.Views
    totals: Array
    path_slots: Array
    by_paths: Array
    link_slots: Array
    by_links: Array
    field: standing.Field


class Bench(NamedTuple):
    """All that judges one predicate: from the subject, from the object, and both together."""

    forth: ballot.Voters
    forth_weights: standing.Weights
    back: ballot.Voters
    back_weights: standing.Weights
    judge: Judge


@kernel
def _table(keys: Array) -> Array:
    slots = np.full((2 * len(keys) + 1, 2), NOBODY, np.int32)
    for place in range(len(keys)):
        at = lookup.slot_of(slots, keys[place])
        slots[at, 0], slots[at, 1] = keys[place], place
    return slots


@part
def _fill(
    side: Any, voters: ballot.Voters, weights: standing.Weights, of: Outlook, entity: int, room: Array
) -> None:
    """Make `side` the entity's SIDE record. room: float32, for the features and the hinges."""
    by_paths = of.by_paths[of.path_slots[lookup.slot_of(of.path_slots, entity), 1]]
    by_links = of.by_links[of.link_slots[lookup.slot_of(of.link_slots, entity), 1]]
    features, known = room[: voters.width], len(of.seen.known.entities)
    expected = ballot.describe(voters, of.seen, 0, of.totals, entity, by_paths, by_links, features)
    own = standing.score(weights, features, room[voters.width :])
    standing.fill(side, of.field, entity, own, features, by_paths[3] - 1, known, expected)


@kernel
def outlook(
    pinned: Pinned[ballot.Voters],
    weights: standing.Weights,
    seen: ballot.Views,
    totals: Array,
    touched: Lists,
    sums: Array,
    listed: Array,
    blank: Array,
) -> tuple[Pinned[Outlook], Array, int]:
    """For one query, from its `sum_paths` and its shortlist. Also returns about how many bytes it holds."""
    voters = pinned.value
    found, near = blank.reshape(-1, 4), np.empty(len(voters.prior) + 1, np.int32)
    count = pairs.spread(voters.neighbours, voters.relation & 1, seen.sources[0], seen.hidden[0], found, near)
    by_links, by_paths = (
        np.zeros((count + 1, 3), np.float32),
        np.zeros((len(touched.entities) + 1, 4), np.float32),
    )
    for place in range(count):
        for k in range(3):
            by_links[place, k] = found[near[place], k]
    pairs.wipe(found, near, count)
    for place in range(len(touched.entities)):
        for k in range(4):
            by_paths[place, k] = sums[k, place]
    tables = seen, totals, _table(touched.entities), by_paths, _table(near[:count]), by_links
    unranked = Outlook(*tables, standing.Field(listed[:0], np.empty(0), 0.0, 0.0))
    sides, scores = np.empty(len(listed), standing.SIDE), np.empty(len(listed))
    room = np.empty(voters.width + len(weights.offsets), np.float32)
    for place in range(len(listed)):
        _fill(sides[place], voters, weights, unranked, listed[place], room)
        scores[place] = sides[place].score
    field = standing.Field(listed, scores, *standing.mass(scores))
    for place in range(len(listed)):
        sides[place].odds = standing.odds(field, scores[place], True)
    size = 32 * len(by_paths) + 28 * count + 4 * len(seen.known.entities) + 8 * voters.A.shape[1] + 12_000
    return pin(Outlook(*tables, field)), sides, size


@kernel
def confidence(pinned: Pinned[Bench], from_subject: Pinned[Outlook], from_object: Pinned[Outlook]) -> float:
    """Of the triple between the two sources. STATED if it is, and the outlooks do not hide it."""
    bench, forth, back = pinned.value, from_subject.value, from_object.value
    subject, object, known = forth.seen.sources[0], back.seen.sources[0], forth.seen.known.entities
    if lookup.holds(known, 0, len(known), object):
        return STATED
    sides = np.empty(2, standing.SIDE)
    room = np.empty(bench.forth.width + len(bench.forth_weights.offsets), np.float32)
    _fill(sides[0], bench.forth, bench.forth_weights, forth, object, room)
    _fill(sides[1], bench.back, bench.back_weights, back, subject, room)
    return judge(bench.judge, subject, object, sides[0], sides[1], np.empty(chance.INPUTS))
