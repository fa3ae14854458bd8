"""Choosing the candidates that the families vote on."""

import numpy as np

from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import kernel

_NEGLIGIBLE = -16.0


@kernel
def _offer(keys: Array, items: Array, key: float, item: int) -> None:
    """Replace the least entry of a min-heap."""
    at = 0
    while 2 * at + 1 < len(keys):
        child = 2 * at + 1
        if child + 1 < len(keys) and keys[child + 1] < keys[child]:
            child += 1
        if keys[child] >= key:
            break
        keys[at], items[at] = keys[child], items[child]
        at = child
    keys[at], items[at] = key, item


@kernel
def _log_sum(values: Array, count: int) -> float:
    highest = -1e30
    for i in range(count):
        highest = max(highest, values[i])
    total = 1e-30
    for i in range(count):
        if values[i] - highest > _NEGLIGIBLE:
            total += np.exp(np.float32(values[i] - highest))
    return highest + np.log(total)


@kernel
def shortlist(
    touched: Lists,
    path_scores: Array,
    prior: Array,
    prior_mass: Array,
    pool: Array,
    pool_latent: Array,
    sources: Array,
    self_score: float,
    barred: Lists,
    hidden: Array,
    hidden_prior: Array,
    targets: Lists,
    size: int,
) -> tuple[Lists, Array, Array, Array]:
    """Per query, the `size` entities that either the graph or the latent softmax likes best.

    The graph score is path score + prior, plus self_score for the source. prior_mass is
    exp(prior) and sums to 1; untouched entities enter the normaliser through it, as one lump.
    hidden[i], unless negative, has the prior hidden_prior[i]. pool_latent (queries, pool) holds
    the latent scores of the pool, or has no columns. Candidates are the touched entities, the
    pool and the source, less barred[i].

    Returns lists of the shortlisted entities followed by targets[i]; each row's path score;
    whether it is shortlisted; and per query the log normalisers of the two softmaxes.
    """
    queries = len(sources)
    offsets = np.zeros(queries + 1, np.int64)
    entities = np.empty(queries * size + len(targets.entities), np.int32)
    row_paths = np.zeros(len(entities), np.float32)
    listed = np.zeros(len(entities), np.bool_)
    normalisers = np.zeros((queries, 2))
    # The entities under consideration, as a sparse set with parallel values.
    slot = np.empty(len(prior), np.int32)
    members = np.empty(len(prior), np.int32)
    paths = np.empty(len(prior), np.float32)
    graph = np.empty(len(prior))
    latent = np.empty(len(prior))
    keys, items = np.empty(size), np.empty(size, np.int32)
    rows = 0
    for query in range(queries):
        count, lump = 0, 1.0
        first, last = touched.offsets[query], touched.offsets[query + 1]
        first_barred = barred.offsets[query]
        barred_count = barred.offsets[query + 1] - first_barred
        for turn in range(last - first + barred_count + 2):
            extra = turn - (last - first)
            if extra < 0:
                entity = touched.entities[first + turn]
            elif extra < barred_count:
                entity = barred.entities[first_barred + extra]
            else:
                entity = sources[query] if extra == barred_count else hidden[query]
                if entity < 0:
                    continue
            place = slot[entity]
            if not (0 <= place < count and members[place] == entity):
                place = slot[entity] = count
                count += 1
                members[place], latent[place] = entity, -np.inf
                paths[place] = path_scores[first + turn] if extra < 0 else 0.0
                graph[place] = paths[place] + (
                    hidden_prior[query] if entity == hidden[query] else prior[entity]
                )
                graph[place] += self_score if entity == sources[query] else 0.0
                lump -= prior_mass[entity]
            if 0 <= extra < barred_count:
                graph[place] = -np.inf
        graph_total = np.logaddexp(_log_sum(graph, count), np.log(max(lump, 1e-12)))
        for i in range(len(pool)):
            place = slot[pool[i]]
            if not (0 <= place < count and members[place] == pool[i]):
                place = slot[pool[i]] = count
                count += 1
                members[place], paths[place] = pool[i], 0.0
                graph[place], latent[place] = prior[pool[i]], -np.inf
            # Factors tend to rank the source first, which would squash all the others.
            if pool_latent.shape[1] and graph[place] > -np.inf and pool[i] != sources[query]:
                latent[place] = pool_latent[query, i]
        latent_total = _log_sum(latent, count)
        normalisers[query, 0], normalisers[query, 1] = graph_total, latent_total

        for i in range(size):
            keys[i], items[i] = -np.inf, -1
        for place in range(count):
            key = max(graph[place] - graph_total, latent[place] - latent_total)
            if key > keys[0]:
                _offer(keys, items, key, place)
        for i in range(size):
            if items[i] >= 0:
                entities[rows], row_paths[rows], listed[rows] = members[items[i]], paths[items[i]], True
                rows += 1
        for at in range(targets.offsets[query], targets.offsets[query + 1]):
            entities[rows] = targets.entities[at]
            place = slot[entities[rows]]
            if 0 <= place < count and members[place] == entities[rows]:
                row_paths[rows] = paths[place]
            rows += 1
        offsets[query + 1] = rows
    return Lists(offsets, entities[:rows]), row_paths[:rows], listed[:rows], normalisers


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
        end, highest = first, -1e30
        while end < last and listed[end]:
            highest = max(highest, scores[end])
            end += 1
        for other in range(first, end):
            mass[other] = np.exp(scores[other] - highest)
        for row in range(first, last):
            rest, ahead, same = 1e-9, 0, 0
            for other in range(np.uint64(first), np.uint64(end)):
                differs = entities[other] != entities[row]
                rest += differs * mass[other]
                ahead += differs * ((scores[other] > scores[row]) * 1 + (scores[other] >= scores[row]) * 1)
                same += not differs
            out[row, 0] = min(scores[row] - highest - np.log(rest), 20.0)
            out[row, 1], out[row, 2] = 1 + ahead / 2, same
    return out
