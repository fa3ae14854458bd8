"""Choosing the candidates that the families vote on."""

from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import kernel, vector_kernel
from kbsparql.core.linear import log_sum

_BARRED = np.float32(-1e35)
_LOWEST_KEY = np.float32(-1e4)


class Pool(NamedTuple):
    """The entities that are candidates whether or not a path reaches them.

    place: per entity, its place in the pool or -1. prior: per entity, a float32 log probability.
    """

    entities: Array
    place: Array
    prior: Array


@vector_kernel
def _count_above(keys: Array, bar: np.float32) -> int:
    count = np.int32(0)
    for i in range(len(keys)):
        count += np.int32(keys[i] > bar)
    return int(count)


@kernel
def _bars(keys: Array, size: int) -> tuple[np.float32, np.float32]:
    """The `size` highest keys are those above the second bar, and some that tie above the first."""
    low, high = _LOWEST_KEY, np.float32(1)
    middle = np.float32(-8)
    while low < middle < high:
        count = _count_above(keys, middle)
        if count == size:
            return middle, middle
        low, high = (middle, high) if count > size else (low, middle)
        middle = max((low + high) / np.float32(2), np.float32(2) * high - np.float32(8))
    return low, high


@kernel
def shortlist(
    touched: Lists,
    path_scores: Array,
    pool: Pool,
    pool_latent: Array,
    sources: Array,
    self_score: float,
    barred: Lists,
    hidden: Array,
    hidden_prior: Array,
    suggested: Lists,
    targets: Lists,
    size: int,
) -> tuple[Lists, Array, Array, Array]:
    """Per query, the `size` entities that either the graph or the latent softmax likes best.

    The graph score is path score + prior, plus self_score for the source. hidden[i], unless
    negative, has the prior hidden_prior[i]. pool_latent (queries, pool) holds the latent scores of
    the pool, or has no columns. Candidates are the pool, the touched entities and the source, less
    barred[i]; ties go in that order. The others enter the normaliser as one lump.
    suggested[i], which are few and not barred, are candidates too and always get a place.

    Returns lists of the shortlisted entities followed by targets[i]; each row's place in `touched`,
    or -1; whether it is shortlisted; and per query the log normalisers of the two softmaxes.
    """
    queries, pooled, prior = len(sources), len(pool.entities), pool.prior
    offsets = np.zeros(queries + 1, np.int64)
    entities = np.empty(queries * size + len(targets.entities), np.int32)
    reached = np.empty(len(entities), np.int64)
    listed = np.zeros(len(entities), np.bool_)
    normalisers = np.zeros((queries, 2))
    # The candidates, with parallel values. The pool stays in front.
    slot, members = pool.place.copy(), np.empty(len(prior), np.int32)
    graph, latent = np.empty(len(prior), np.float32), np.full(pooled, _BARRED)
    touched_at = np.full(len(prior), -1, np.int64)
    pool_prior = np.empty(pooled, np.float32)
    for i in range(pooled):
        members[i], pool_prior[i] = pool.entities[i], prior[pool.entities[i]]
    outside, least_pooled = 1.0 - np.exp(log_sum(pool_prior)), pool_prior.min()
    rows = 0
    for query in range(queries):
        for i in range(pooled):
            graph[i] = pool_prior[i]
        for i in range(pool_latent.shape[1]):
            latent[i] = pool_latent[query, i]
        count, source = pooled, sources[query]
        first, last = touched.offsets[query], touched.offsets[query + 1]
        for at in range(first, last + 1):
            entity = np.uint32(touched.entities[at] if at < last else source)
            if slot[entity] < 0:
                slot[entity], members[count], graph[count] = count, entity, prior[entity]
                count += 1
            graph[np.uint32(slot[entity])] += path_scores[at] if at < last else self_score
            if at < last:
                touched_at[entity] = at
        for at in range(suggested.offsets[query], suggested.offsets[query + 1]):
            entity = np.uint32(suggested.entities[at])
            if slot[entity] < 0:
                slot[entity], members[count], graph[count] = count, entity, prior[entity]
                count += 1
        # The pool was chosen with the hidden edge in the graph, which can make its answer implausible.
        if hidden[query] >= 0 and slot[hidden[query]] < 0 and hidden_prior[query] > least_pooled:
            slot[hidden[query]], members[count], graph[count] = count, hidden[query], prior[hidden[query]]
            count += 1
        lump = outside
        for i in range(pooled, count):
            lump -= np.exp(prior[members[i]])
        if hidden[query] >= 0 and slot[hidden[query]] >= 0:
            graph[slot[hidden[query]]] += hidden_prior[query] - prior[hidden[query]]
        if slot[source] < pooled:  # factors tend to rank the source first, which would squash the others
            latent[slot[source]] = _BARRED
        for at in range(barred.offsets[query], barred.offsets[query + 1]):
            place = slot[barred.entities[at]]
            if place < 0:
                lump -= np.exp(prior[barred.entities[at]])
            else:
                graph[place] = _BARRED
                if place < pooled:
                    latent[place] = _BARRED
        graph_total = np.logaddexp(log_sum(graph[:count]), np.log(max(lump, 1e-12)))
        latent_total = log_sum(latent)
        normalisers[query, 0], normalisers[query, 1] = graph_total, latent_total

        keys = graph[:count]
        for i in range(count):
            keys[i] -= np.float32(graph_total)
        for i in range(pooled):
            keys[i] = max(keys[i], latent[i] - np.float32(latent_total))
        for at in range(suggested.offsets[query], suggested.offsets[query + 1]):
            keys[slot[suggested.entities[at]]] = 0.5
        low, high = _bars(keys, size)
        ties = size - _count_above(keys, high)
        for i in range(count):
            if keys[i] > low and (keys[i] > high or ties > 0):
                ties -= keys[i] <= high
                entities[rows], listed[rows] = members[i], True
                rows += 1
        for at in range(targets.offsets[query], targets.offsets[query + 1]):
            entities[rows] = targets.entities[at]
            rows += 1
        for row in range(offsets[query], rows):
            reached[row] = touched_at[entities[row]] if touched_at[entities[row]] >= first else -1
        for i in range(pooled, count):
            slot[members[i]] = -1
        offsets[query + 1] = rows
    return Lists(offsets, entities[:rows]), reached[:rows], listed[:rows], normalisers


@kernel
def standings(rows: Lists, listed: Array, scores: Array) -> Array:
    """Where each row stands against the other entities of its query's shortlist.

    The columns are the log-odds under the softmax, the rank with ties averaged, and 1 if the
    row's entity is itself shortlisted. A query's listed rows come before its others.
    """
    offsets, entities = rows
    out = np.zeros((len(scores), 3))
    mass = np.empty(len(scores))
    for query in range(len(offsets) - 1):
        first, last = offsets[query], offsets[query + 1]
        end, highest, total = first, -1e30, 0.0
        while end < last and listed[end]:
            highest = max(highest, scores[end])
            end += 1
        for other in range(first, end):
            mass[other] = np.exp(scores[other] - highest)
            total += mass[other]
        for row in range(first, last):
            own, score, ahead = row if row < end else -1, scores[row], 0
            for other in range(first, end if row >= end else first):
                own = other if entities[other] == entities[row] else own
            for other in range(np.uint64(first), np.uint64(end)):
                ahead += int(scores[other] > score) + int(scores[other] >= score)
            rest = total - mass[own] if own >= 0 else total
            out[row, 0] = min(score - highest - np.log(rest + 1e-9), 20.0)
            out[row, 1], out[row, 2] = 1 + (ahead - (own >= 0)) / 2, own >= 0
    return out
