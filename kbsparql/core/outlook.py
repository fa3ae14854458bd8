"""A query that stays open, so that any entity can be judged as its answer without another walk."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import ballot, chance, lookup, pairs, standing
from kbsparql.core.arrays import NOBODY, Array
from kbsparql.core.candidates import Candidates
from kbsparql.core.confidence import Judge, judge
from kbsparql.core.jit import Pinned, kernel, part, pin, unpin
from kbsparql.core.standing import SIDE

STATED = -1.0

_FIXED_BYTES = 14_000


class Outlook(NamedTuple):
    """seen: of this one query. path_slots, link_slots: hash tables from an entity to its row of
    by_paths and by_links, whose last rows are zeros. sides: those of the field's entities."""

    seen: ballot.Views
    totals: Array
    path_slots: Array
    by_paths: Array
    link_slots: Array
    by_links: Array
    sides: Array
    field: standing.Field


class Bench(NamedTuple):
    """All that judges one predicate. The pairs are from the subject and from the object."""

    voters: tuple[Pinned[ballot.Voters], Pinned[ballot.Voters]]
    weights: tuple[Pinned[standing.Weights], Pinned[standing.Weights]]
    judge: Pinned[Judge]
    room: int  # for the features and the hinges


@kernel
def _table(keys: Array) -> Array:
    slots = np.full((2 * len(keys) + 1, 2), NOBODY, np.int32)
    for place in range(len(keys)):
        at = lookup.slot_of(slots, keys[place])
        slots[at, 0], slots[at, 1] = keys[place], place
    return slots


@part
def _fill(side: Any, pinned: Pinned[Bench], way: int, of: Outlook, entity: int, room: Array) -> None:
    """Make `side` the entity's SIDE record, but for its place in the field."""
    voters, weights = unpin(pinned).voters[way], unpin(unpin(pinned).weights[way])
    by_paths = of.by_paths[of.path_slots[lookup.slot_of(of.path_slots, entity), 1]]
    by_links = of.by_links[of.link_slots[lookup.slot_of(of.link_slots, entity), 1]]
    features, known = room[: len(weights.own)], len(of.seen.known.entities)
    expected = ballot.describe(voters, of.seen, 0, of.totals, entity, by_paths, by_links, features)
    own = standing.score(weights, features, room[len(features) :])
    standing.fill(side, own, features, by_paths[3] - 1, known, expected)


@kernel
def outlook(
    bench: Pinned[Bench], way: int, pinned: Pinned[Candidates], blank: Array
) -> tuple[Pinned[Outlook], Array, Array, int]:
    """For the candidates of one query without targets. Also its shortlist, their sides, and its bytes."""
    voters, seen, touched, sums, rows, _, _, totals = unpin(pinned)
    neighbours, listed = unpin(voters).neighbours, rows.entities
    found, near = blank.reshape(-1, 4), np.empty(len(neighbours.lists.offsets), np.int32)
    count = pairs.spread(neighbours, way, seen.sources[0], seen.hidden[0], found, near)
    by_links = np.zeros((count + 1, 3), np.float32)
    for place in range(count):
        for k in range(3):
            by_links[place, k] = found[near[place], k]
    pairs.wipe(found, near, count)
    by_paths = np.zeros((len(touched.entities) + 1, 4), np.float32)
    for place in range(len(touched.entities)):
        for k in range(4):
            by_paths[place, k] = sums[k, place]
    sides, scores, room = (
        np.empty(len(listed), SIDE),
        np.empty(len(listed)),
        np.empty(unpin(bench).room, np.float32),
    )
    tables = seen, totals[0], _table(touched.entities), by_paths, _table(near[:count]), by_links, sides
    unranked = Outlook(*tables, standing.Field(listed, scores, 0.0, 0.0))
    for place in range(len(listed)):
        _fill(sides[place], bench, way, unranked, listed[place], room)
        scores[place] = sides[place].score
    field = standing.Field(listed, scores, *standing.mass(scores))
    for place in range(len(listed)):
        standing.place(sides[place], field, True)
    size = (
        32 * len(by_paths) + 28 * count + 4 * len(seen.known.entities) + 8 * seen.vectors.size + _FIXED_BYTES
    )
    return pin(Outlook(*tables, field)), listed, sides, size


@part
def _confidence(
    bench: Pinned[Bench],
    outlooks: tuple[Pinned[Outlook], Pinned[Outlook]],
    sides: Array,
    room: Array,
    inputs: Array,
) -> float:
    ends = unpin(outlooks[0]).seen.sources[0], unpin(outlooks[1]).seen.sources[0]
    known = unpin(outlooks[0]).seen.known.entities
    if lookup.holds(known, 0, len(known), ends[1]):
        return STATED
    for way in range(2):
        of = unpin(outlooks[way])
        at = standing.find(of.field, ends[1 - way])
        if at != NOBODY:
            sides[way] = of.sides[at]
        else:
            _fill(sides[way], bench, way, of, ends[1 - way], room)
            standing.place(sides[way], of.field, False)
    return judge(unpin(bench).judge, ends[0], ends[1], sides[0], sides[1], inputs)


@kernel
def confidence(bench: Pinned[Bench], from_subject: Pinned[Outlook], from_object: Pinned[Outlook]) -> float:
    """Of the triple between the two sources. STATED if it is, and the outlooks do not hide it."""
    sides, room = np.empty(2, SIDE), np.empty(unpin(bench).room, np.float32)
    return _confidence(bench, (from_subject, from_object), sides, room, np.empty(chance.INPUTS))
