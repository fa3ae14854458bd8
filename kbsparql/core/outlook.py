"""A query that stays open, so that any entity can be judged as its answer without another walk."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import ballot, chance, lookup, pairs, profile, standing
from kbsparql.core.arrays import NOBODY, Array
from kbsparql.core.candidates import Candidates
from kbsparql.core.confidence import LEAST, Judge, judge
from kbsparql.core.jit import Pinned, address, kernel, part, pin, pinned_at, unpin
from kbsparql.core.standing import SIDE

STATED = -1.0

_NEITHER: Any = np.int64(NOBODY)  # a plain constant would be a type of its own
_FIXED_BYTES = 4000


class Outlook(NamedTuple):
    """seen: of this one query. by_paths, common: see `ballot.describe`.

    Two entities have the same common neighbours from both ends, so only one direction keeps them.
    """

    seen: ballot.Views
    totals: Array
    by_paths: lookup.Table
    common: lookup.Table
    field: standing.Field


class Bench(NamedTuple):
    """All that judges one predicate. The pairs are from the subject and from the object."""

    voters: tuple[Pinned[ballot.Voters], Pinned[ballot.Voters]]
    weights: tuple[Pinned[standing.Weights], Pinned[standing.Weights]]
    judge: Pinned[Judge]
    keeps_common: int  # which way
    room: int  # for the features and the hinges


@part
def _fill(
    side: Any, pinned: Pinned[Bench], way: int, of: Outlook, entity: int, common: float, room: Array
) -> None:
    """Make `side` the entity's SIDE record, but for its place in the field."""
    voters, weights = unpin(pinned).voters[way], unpin(unpin(pinned).weights[way])
    by_paths = of.by_paths.rows[lookup.place(of.by_paths, entity)]
    features, known = room[: len(weights.own)], len(of.seen.known.entities)
    expected = ballot.describe(voters, of.seen, 0, of.totals, entity, by_paths, common, features)
    own = standing.score(weights, features, room[len(features) :])
    standing.fill(side, own, features, by_paths[3] - 1, known, expected)


@kernel
def outlook(
    bench: Pinned[Bench], way: int, pinned: Pinned[Candidates], blank: Array
) -> tuple[Pinned[Outlook], int, int, Array, Array]:
    """For the candidates of one query without targets.

    Also its address, about how many bytes it holds, its shortlist, and their unplaced SIDE records.
    """
    voters, seen, touched, sums, rows, _, _, totals = unpin(pinned)
    neighbours, listed = unpin(voters).neighbours, rows.entities
    near = np.empty(len(neighbours.lists.offsets), np.int32)
    count = pairs.spread(neighbours, seen.sources[0], seen.hidden[0], blank, near)
    kept = np.empty((1, count if way == unpin(bench).keeps_common else 0), np.float32)
    for place in range(kept.shape[1]):
        kept[0, place] = blank[near[place]]
    by_paths, common = lookup.table(touched.entities, sums), lookup.table(near[: kept.shape[1]], kept)
    sides, scores = np.empty(len(listed), SIDE), np.empty(len(listed))
    room = np.empty(unpin(bench).room, np.float32)
    unranked = Outlook(seen, totals[0], by_paths, common, standing.Field(listed, scores, 0.0, 0.0))
    for place in range(len(listed)):
        _fill(sides[place], bench, way, unranked, listed[place], blank[listed[place]], room)
        scores[place] = sides[place].score
    pairs.wipe(blank, near, count)
    made = pin(
        Outlook(seen, totals[0], by_paths, common, standing.Field(listed, scores, *standing.mass(scores)))
    )
    numbers = 6 * len(by_paths.keys) + 3 * len(common.keys) + len(seen.known.entities) + 2 * seen.vectors.size
    return made, address(made), 4 * numbers + _FIXED_BYTES, listed, sides


@part
def _confidence(
    bench: Pinned[Bench],
    outlooks: tuple[Pinned[Outlook], Pinned[Outlook]],
    given: int,
    sides: Array,
    room: Array,
    inputs: Array,
) -> float:
    """given: the way whose record `sides` already has, or _NEITHER."""
    ends = unpin(outlooks[0]).seen.sources[0], unpin(outlooks[1]).seen.sources[0]
    known = unpin(outlooks[0]).seen.known.entities
    if lookup.holds(known, 0, len(known), ends[1]):
        return STATED
    keeper = unpin(bench).keeps_common
    table = unpin(outlooks[keeper]).common
    common = table.rows[lookup.place(table, ends[1 - keeper]), 0]
    for way in range(2):
        if way != given:
            of = unpin(outlooks[way])
            _fill(sides[way], bench, way, of, ends[1 - way], common, room)
            standing.place(sides[way], of.field, standing.lists(of.field, ends[1 - way]))
    return judge(unpin(bench).judge, ends[0], ends[1], sides[0], sides[1], inputs)


@kernel
def confidence(bench: Pinned[Bench], from_subject: Pinned[Outlook], from_object: Pinned[Outlook]) -> float:
    """Of the triple between the two sources. STATED if it is, and the outlooks do not hide it."""
    sides, room = np.empty(2, SIDE), np.empty(unpin(bench).room, np.float32)
    return _confidence(bench, (from_subject, from_object), _NEITHER, sides, room, np.empty(chance.INPUTS))


@kernel
def shortlisted(bench: Pinned[Bench], way: int, own: Pinned[Outlook], listed: Array, others: Array) -> Array:
    """The confidence of each answer in an outlook's shortlist. Places `listed`, their SIDE records.

    others: the address of each answer's outlook, or 0 to get its ceiling instead, as a negative number.
    """
    sides, room, inputs = np.empty(2, SIDE), np.empty(unpin(bench).room, np.float32), np.empty(chance.INPUTS)
    out, field, inverse = np.empty(len(listed)), unpin(own).field, unpin(unpin(bench).voters[1 - way])
    parts, leads = (
        inverse.parts[unpin(own).seen.sources[0]],
        unpin(unpin(bench).judge).leads_from_subject != way,
    )
    expectation = profile.log_expected(inverse.expectation, parts[0], parts[1])
    for place in range(len(listed)):
        standing.place(listed[place], field, True)
        if others[place]:
            sides[way], other = listed[place], pinned_at(own, others[place])
            out[place] = _confidence(bench, (other, own) if way else (own, other), way, sides, room, inputs)
        else:
            out[place] = -max(chance.ceiling_from(leads, expectation, listed[place]), LEAST)
    return out
