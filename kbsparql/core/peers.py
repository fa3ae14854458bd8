"""Whether a link's source resembles the other sources of its answer, by the edges that they have."""

import numpy as np

from kbsparql.core import lookup, walk
from kbsparql.core.arrays import Array, Steps
from kbsparql.core.jit import kernel, part

SIGNS = 11

_MOST = 48  # peers, and edges of the source
_MOST_OF_A_RELATION = 16
_SCANS_PER_SEARCH = 16  # a scan has no branch to mispredict


@part
def _edges_but(steps: Steps, source: int, relation: int, answer: int, out: Array, weights: Array) -> int:
    """List edges of the source as rows of relation and target, evenly spaced where it has many."""
    count = 0
    for own in range(len(steps.directory)):
        first, last = walk.edges_of(steps, own, source)
        gap = last
        if last > first and (own == relation or (own == relation ^ 1 and source == answer)):
            at = lookup.first_not_below(steps.targets, first, last, answer)
            gap = at if at < last and steps.targets[at] == answer else last
        size = last - first - (gap < last)
        taken = min(size, _MOST_OF_A_RELATION)
        for turn in range(taken):
            at = first + turn * size // taken
            out[count, 0], out[count, 1], weights[count] = own, steps.targets[at + (at >= gap)], taken**-0.5
            count += 1
    return count


@part
def _mark_holders(steps: Steps, way: int, peers: Array, wanted: Array, slots: Array, held: Array) -> int:
    """Set held[1 + j, k] to whether peer k has an edge to wanted[j]. Returns how many have any edge.

    slots: per entity, all zero before and after.
    """
    able = 0
    for j in range(len(wanted)):
        slots[wanted[j]], held[1 + j] = 1 + j, 0
    for k in range(len(peers)):
        first, last = walk.edges_of(steps, way, peers[k])
        able += last > first
        if last - first <= _SCANS_PER_SEARCH * len(wanted):
            for at in range(np.uint32(first), np.uint32(last)):
                held[slots[np.uint32(steps.targets[at])], k] = 1
        else:
            for j in range(len(wanted)):
                held[1 + j, k] = lookup.holds(steps.targets, first, last, wanted[j])
    for target in wanted:
        slots[target] = 0
    return able


@kernel
def likeness(
    steps: Steps, having: Array, entities: int, relation: int, sources: Array, answers: Array
) -> Array:
    """Per edge, with itself hidden: how many of the source's edges its peers share, and how many would by
    chance. Rare edges weigh more. All zero without peers or edges. having: per relation, its sources."""
    out = np.zeros((len(sources), SIGNS), np.float32)
    room = _MOST_OF_A_RELATION * len(steps.directory)
    edges, weights = np.empty((room, 2), np.int32), np.empty(room)
    peers, shared, wanted = np.empty(_MOST, np.int32), np.empty(_MOST), np.empty(_MOST, np.int32)
    slots, held = np.zeros(32 * steps.directory.shape[1], np.uint8), np.empty((1 + _MOST, _MOST), np.uint8)
    for i in range(len(sources)):
        count = _edges_but(steps, sources[i], relation, answers[i], edges, weights)
        first, last = walk.edges_of(steps, relation ^ 1, answers[i])
        gap = lookup.first_not_below(steps.targets, first, last, sources[i])
        gap = gap if gap < last and steps.targets[gap] == sources[i] else last
        size = last - first - (gap < last)
        asked, compared, looked_up, start, able = min(size, _MOST), min(count, _MOST), -1, 0, 0
        for turn in range(asked):
            at = first + turn * size // asked
            peers[turn], shared[turn] = steps.targets[at + (at >= gap)], 0.0
        total = chance = covered = lifts = weighed = weight = alike = highest = lowest = own = owns = 0.0
        for turn in range(compared if asked else 0):
            at = turn * count // compared
            way, target = edges[at, 0], edges[at, 1]
            first, last = walk.edges_of(steps, way ^ 1, target)
            holders, holding = last - first - 1, 0
            if holders <= 0:
                continue
            if way != looked_up:
                looked_up, start, end = way, turn, turn
                while end < compared and edges[end * count // compared, 0] == way:
                    wanted[end], end = edges[end * count // compared, 1], end + 1
                able = _mark_holders(steps, way, peers[:asked], wanted[start:end], slots, held)
            rarity = max(np.log(entities / holders), 0.01) * weights[at]
            for k in range(asked):
                holds = held[1 + turn - start, k]
                holding, shared[k] = holding + holds, shared[k] + rarity * holds
            expected = able * min(holders / max(having[way] - 1, 1), 1.0)
            lift = np.log((holding + 0.5) / (expected + 0.5))
            total, chance, covered = (
                total + rarity,
                chance + rarity * expected,
                covered + rarity * (holding > 0),
            )
            lifts, highest, lowest = lifts + lift, max(highest, lift), min(lowest, lift)
            weight, weighed = weight + weights[at], weighed + weights[at] * lift
            alike += weights[at] * np.log((able + 0.5) / (asked + 0.5))
            own, owns = own + lift * (way == relation), owns + (way == relation)
        if total:
            row, every, closest = out[i], 0.0, 0.0
            for k in range(asked):
                every, closest = every + shared[k], max(closest, shared[k])
            row[0], row[1], row[2] = 1, np.log(every / asked / total + 0.01), np.log(closest / total + 0.02)
            row[3], row[4], row[5] = np.log(chance / asked / total + 0.01), covered / total, np.arcsinh(lifts)
            row[6], row[7], row[8] = highest, lowest, weighed / weight
            row[9], row[10] = own / max(owns, 1.0), alike / weight
    return out
