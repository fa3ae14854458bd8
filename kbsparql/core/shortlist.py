"""Choosing the candidates that the families vote on."""

from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, Lists, ids
from kbsparql.core.jit import kernel, part, vector_kernel
from kbsparql.core.linear import log_sum

_BARRED = np.float32(-1e35)
_LOWEST_KEY = np.float32(-1e4)


class Pool(NamedTuple):
    """The entities that are candidates whether or not a path reaches them.

    place: per entity, its place in the pool or -1. prior: per entity, a float32 log probability.
    own_prior: that of the pool's entities. outside: the probability of all the others.
    """

    entities: Array
    place: Array
    prior: Array
    own_prior: Array
    outside: float

    @staticmethod
    def of(entities: Array, prior: Array) -> Pool:
        place = np.full(len(prior), NOBODY, np.int32)
        place[entities] = np.arange(len(entities))
        return Pool(ids(entities), place, prior, prior[entities], 1.0 - np.exp(log_sum(prior[entities])))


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


@part
def _slot(pool: Pool, marks: Array, entity: int) -> int:
    """The entity's place among the candidates, or -1."""
    return pool.place[entity] + marks[entity, 0]


@part
def _admit(pool: Pool, marks: Array, members: Array, graph: Array, count: int, entity: int) -> int:
    """Make the entity a candidate if it is none, and return their number."""
    if _slot(pool, marks, entity) >= 0:
        return count
    marks[entity, 0], members[count], graph[count] = count + 1, entity, pool.prior[entity]
    return count + 1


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
    blank: Array,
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
    most = pooled + len(touched.entities) + len(suggested.entities) + 2
    members, graph = np.empty(most, np.int32), np.empty(most, np.float32)
    latent, least_pooled = np.full(pooled, _BARRED), np.float32(0)
    for i in range(pooled):
        members[i], least_pooled = pool.entities[i], min(least_pooled, pool.own_prior[i])
    # Per entity, counted from 1: its place among the candidates, unless it is pooled, and in `touched`.
    marks = blank.view(np.int32).reshape(-1, 4)
    rows = 0
    for query in range(queries):
        for i in range(pooled):
            graph[i] = pool.own_prior[i]
        for i in range(pool_latent.shape[1]):
            latent[i] = pool_latent[query, i]
        count, source, answer = pooled, sources[query], hidden[query]
        first, last = touched.offsets[query], touched.offsets[query + 1]
        for at in range(first, last):
            entity = touched.entities[at]
            count = _admit(pool, marks, members, graph, count, entity)
            graph[_slot(pool, marks, entity)] += path_scores[at]
            marks[entity, 1] = at + 1
        count = _admit(pool, marks, members, graph, count, source)
        graph[_slot(pool, marks, source)] += self_score
        for at in range(suggested.offsets[query], suggested.offsets[query + 1]):
            count = _admit(pool, marks, members, graph, count, suggested.entities[at])
        # The pool was chosen with the hidden edge in the graph, which can make its answer implausible.
        if answer >= 0 and hidden_prior[query] > least_pooled:
            count = _admit(pool, marks, members, graph, count, answer)
        lump = pool.outside
        for i in range(pooled, count):
            lump -= np.exp(prior[members[i]])
        if answer >= 0 and _slot(pool, marks, answer) >= 0:
            graph[_slot(pool, marks, answer)] += hidden_prior[query] - prior[answer]
        if pool.place[source] >= 0:  # factors tend to rank the source first, which would squash the others
            latent[pool.place[source]] = _BARRED
        for at in range(barred.offsets[query], barred.offsets[query + 1]):
            place = _slot(pool, marks, barred.entities[at])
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
            keys[_slot(pool, marks, suggested.entities[at])] = 0.5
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
            reached[row] = marks[entities[row], 1] - 1
        for i in range(pooled, count):
            marks[members[i], 0] = 0
        for at in range(first, last):
            marks[touched.entities[at], 1] = 0
        offsets[query + 1] = rows
    return Lists(offsets, entities[:rows]), reached[:rows], listed[:rows], normalisers
