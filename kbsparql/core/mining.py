"""Finding the paths that join a pair, by searching from both ends."""

import numpy as np

from kbsparql.core.arrays import Adjacency, Array
from kbsparql.core.jit import kernel

_HASH = np.uint64(0x9E3779B97F4A7C15)
_TABLE_BITS = 15
MOST_PATHS_PER_LENGTH = 1500


@kernel
def _step_cost(graph: Adjacency, entities: Array, count: int, widest: int) -> int:
    cost = 0
    for i in range(count):
        for group in range(graph.first_group[entities[i]], graph.first_group[entities[i] + 1]):
            cost += min(graph.first_edge[group + 1] - graph.first_edge[group], widest)
    return cost


@kernel
def connecting_paths(
    graph: Adjacency,
    relation: int,
    sources: Array,
    answers: Array,
    base: int,
    longest: int,
    widest: int,
    budget: int,
) -> Array:
    """The distinct paths from sources[i] to answers[i], for all i in one array.

    A path is an int64 with one digit in `base` per step, relation + 1, the first step highest.
    The edge (sources[i], relation, answers[i]) is not used, and no path runs through either end.
    The cheaper side grows a step at a time, over at most `widest` edges of a group, until that
    would pass `budget` partial paths. So sparse regions get long paths and dense ones short paths.
    """
    found = np.empty(len(sources) * longest * MOST_PATHS_PER_LENGTH, np.int64)
    size = 0
    # Rows 0 and 1 hold the frontiers from the source and from the answer; row 2 is being built.
    entities = np.empty((3, budget), np.int32)
    keys = np.empty((3, budget), np.int64)
    counts = np.empty(2, np.int64)
    costs = np.empty(2, np.int64)
    depths = np.empty(2, np.int64)
    first_at = np.full(len(graph.first_group), -1, np.int32)
    next_at = np.empty(budget, np.int32)
    seen = np.empty(1 << _TABLE_BITS, np.int64)
    seen_by = np.full(1 << _TABLE_BITS, -1, np.int32)
    for pair in range(len(sources)):
        entities[0, 0], entities[1, 0] = sources[pair], answers[pair]
        for side in range(2):
            keys[side, 0], counts[side], depths[side] = 0, 1, 0
            costs[side] = _step_cost(graph, entities[side], counts[side], widest)
        for _ in range(longest):
            side = 0 if costs[0] <= costs[1] else 1
            if depths[1 - side] == 0 and depths[side] > 0:
                side = 1 - side  # both ends leave home first, or the other end is never met
            other = 1 - side
            if depths[side] > 0 and costs[side] > 4 * budget:
                break
            home = sources[pair] if side == 0 else answers[pair]
            goal = answers[pair] if side == 0 else sources[pair]
            for i in range(counts[other]):
                next_at[i] = first_at[entities[other, i]]
                first_at[entities[other, i]] = i
            shift = 1
            for _ in range(depths[1]):
                shift *= base
            grown, joined, limit = 0, 0, size + MOST_PATHS_PER_LENGTH
            for i in range(counts[side]):
                entity = entities[side, i]
                for group in range(graph.first_group[entity], graph.first_group[entity + 1]):
                    step = graph.relation[group] ^ side
                    key = keys[0, i] * base + step + 1 if side == 0 else keys[1, i] + (step + 1) * shift
                    first = graph.first_edge[group]
                    fan_out = graph.first_edge[group + 1] - first
                    # The direct links are all looked at; wide groups are thinned elsewhere.
                    taken = fan_out if depths[other] == 0 else min(fan_out, widest)
                    for turn in range(taken):
                        spot = turn if taken == fan_out else (turn * fan_out // taken + pair) % fan_out
                        target = graph.targets[first + spot]
                        if target == home or (target == goal and step == relation):
                            continue
                        met = first_at[target]
                        while met >= 0 and size < limit and joined < 4 * budget:
                            if side == 0:
                                path = key * shift + keys[1, met]
                            else:
                                path = keys[0, met] * shift * base + key
                            cell = np.int64((np.uint64(path) * _HASH) >> np.uint64(64 - _TABLE_BITS))
                            while seen_by[cell] == pair and seen[cell] != path:
                                cell = (cell + 1) & ((1 << _TABLE_BITS) - 1)
                            if seen_by[cell] != pair:
                                seen_by[cell], seen[cell], found[size] = pair, path, path
                                size += 1
                            joined += 1
                            met = next_at[met]
                        if target != goal and grown < budget:
                            entities[2, grown], keys[2, grown] = target, key
                            grown += 1
            for i in range(counts[other]):
                first_at[entities[other, i]] = -1
            if grown == 0 or size == limit or (grown == budget and depths[side] > 0):
                break
            for i in range(grown):
                entities[side, i], keys[side, i] = entities[2, i], keys[2, i]
            counts[side] = grown
            depths[side] += 1
            costs[side] = _step_cost(graph, entities[side], counts[side], widest)
    return found[:size]
