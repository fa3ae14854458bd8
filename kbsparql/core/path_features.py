"""From walks to scores and training examples.

A path gives an entity two features: 1 if the walk reaches it, and the square root of the
probability. `weights` is float32 (trie nodes, 2), and `rules` lists the nodes that count.
"""

import numpy as np

from kbsparql.core.arrays import Array, Examples, Lists, Reach
from kbsparql.core.jit import kernel


@kernel
def sum_paths(
    reach: Reach, queries: int, rules: Array, weights: Array, entity_count: int, blank: Array
) -> tuple[Lists, Array]:
    """The entities that each query's rules reach, and four rows with a column for each: its summed
    path score, the highest score of one rule, the number of rules, and that rule's place from 1 if its
    score is positive. The last column is zero."""
    nodes = len(weights)
    capacity = min(reach.offsets[queries * nodes], queries * entity_count) + 1
    offsets = np.zeros(queries + 1, np.int64)
    entities = np.empty(capacity, np.int32)
    sums = np.empty((4, capacity), np.float32)
    totals = blank.reshape(-1, 4)  # an entity's sums share a cache line
    size = 0
    for query in range(queries):
        start = size
        for place, node in enumerate(rules):
            cell = query * nodes + node
            flat, graded, number = weights[node, 0], weights[node, 1], np.float32(place + 1)
            for at in range(np.uint64(reach.offsets[cell]), np.uint64(reach.offsets[cell + 1])):
                entity = np.uint32(reach.entities[at])
                score = flat + graded * np.sqrt(reach.probability[at])
                entities[np.uint64(size)] = entity
                size += totals[entity, 2] == 0
                totals[entity, 0] += score
                # Places only grow, so this needs no branch.
                totals[entity, 3] = max(totals[entity, 3], number * np.float32(score > totals[entity, 1]))
                totals[entity, 1] = max(totals[entity, 1], score)
                totals[entity, 2] += np.float32(1)
        for at in range(start, size):
            for k in range(4):
                sums[k, at], totals[entities[at], k] = totals[entities[at], k], 0.0
        offsets[query + 1] = size
    sums[:, -1] = 0.0
    return Lists(offsets, entities[:size]), sums


@kernel
def count_hits(reach: Reach, nodes: int, answers: Array, known: Lists, blank: Array) -> tuple[Array, Array]:
    """Per query and node: the probability of reaching answers[query], and how many entities it
    reaches that are not in known[query]."""
    hits = np.zeros((len(answers), nodes), np.float32)
    misses = np.zeros((len(answers), nodes), np.int32)
    for query in range(len(answers)):
        own = known.entities[known.offsets[query] : known.offsets[query + 1]]
        for entity in own:
            blank[entity] = 1
        for node in range(nodes):
            cell = query * nodes + node
            missed = 0
            for at in range(reach.offsets[cell], reach.offsets[cell + 1]):
                missed += blank[reach.entities[at]] == 0
                if reach.entities[at] == answers[query]:
                    hits[query, node] = reach.probability[at]
            misses[query, node] = missed
        for entity in own:
            blank[entity] = 0
    return hits, misses


@kernel
def sample_rivals(
    touched: Lists,
    scores: Array,
    answers: Array,
    known: Lists,
    prior: Array,
    draws: Array,
    draw_bias: Array,
    wanted: int,
    luck: Array,
) -> tuple[Lists, Array]:
    """Each query's answer, then rivals that stand for all entities outside known[query].

    About `wanted` rivals are sampled from the touched entities, favouring high scores[·] +
    prior[·]. The rest are those of draws[query] that are untouched, with their draw_bias.
    Also returns, per row, the log of how many entities it stands for. luck: uniform, one a query.
    """
    queries = len(answers)
    offsets = np.zeros(queries + 1, np.int64)
    entities = np.empty(queries * (wanted + draws.shape[1] + 2), np.int32)
    bias = np.zeros(len(entities), np.float32)
    taken_by = np.full(len(prior), -1, np.int32)
    appeal = np.empty(len(touched.entities))
    size = 0
    for query in range(queries):
        entities[size] = answers[query]
        size += 1
        for at in range(known.offsets[query], known.offsets[query + 1]):
            taken_by[known.entities[at]] = query
        first, last = touched.offsets[query], touched.offsets[query + 1]
        for at in range(first, last):
            entity = touched.entities[at]
            # Flatter than the softmax, so that the sample still serves once the weights have moved.
            score = min(0.6 * (scores[at] + prior[entity]), 200.0)
            appeal[at] = 0.0 if taken_by[entity] == query else np.exp(score)
            taken_by[entity] = query
        scale = 0.0
        for _ in range(4):  # rivals that are certain to be drawn pass their surplus to the others
            certain, rest = 0, 1e-300
            for at in range(first, last):
                if appeal[at] * scale >= 1.0:
                    certain += 1
                else:
                    rest += appeal[at]
            scale = max(scale, min((wanted - certain) / rest, 1e100))
        position = luck[query]
        for at in range(first, last):
            chance = min(appeal[at] * scale, 1.0)
            position += chance
            if position >= 1.0:
                position -= 1.0
                entities[size], bias[size] = touched.entities[at], -np.log(chance)
                size += 1
        for i in range(draws.shape[1]):
            if taken_by[draws[query, i]] != query:
                entities[size], bias[size] = draws[query, i], draw_bias[query, i]
                size += 1
        offsets[query + 1] = size
    return Lists(offsets, entities[:size]), bias[:size]


@kernel
def path_rows(
    reach: Reach, nodes: int, rules: Array, rows: Lists, bias: Array, entity_count: int
) -> Examples:
    """The path features of each listed entity; rule k owns columns 2k and 2k + 1.

    An entity that a rule reaches must be listed at most once per query.
    """
    queries = len(rows.offsets) - 1
    row_of = np.full(entity_count, -1, np.int32)
    capacity = min(reach.offsets[queries * nodes], len(rows.entities) * len(rules)) + 1
    found = np.empty((capacity, 3), np.int32)
    first_entry = np.zeros(len(rows.entities) + 2, np.int64)
    size = 0
    for query in range(queries):
        first = rows.offsets[query]
        for row in range(first, rows.offsets[query + 1]):
            row_of[rows.entities[row]] = row
        for rule in range(len(rules)):
            cell = query * nodes + rules[rule]
            for at in range(reach.offsets[cell], reach.offsets[cell + 1]):
                row = row_of[reach.entities[at]]
                if row >= first:
                    found[size, 0], found[size, 1], found[size, 2] = row, rule, at
                    first_entry[row + 2] += 2
                    size += 1
    for row in range(2, len(first_entry)):
        first_entry[row] += first_entry[row - 1]
    columns = np.empty(2 * size, np.int32)
    values = np.empty(2 * size, np.float32)
    for i in range(size):  # a counting sort by row, which moves first_entry into place
        entry = first_entry[found[i, 0] + 1]
        first_entry[found[i, 0] + 1] += 2
        columns[entry], columns[entry + 1] = 2 * found[i, 1], 2 * found[i, 1] + 1
        values[entry], values[entry + 1] = 1.0, np.sqrt(reach.probability[found[i, 2]])
    return Examples(rows.offsets, bias, first_entry[:-1], columns, values)
