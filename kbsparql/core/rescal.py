"""RESCAL (Nickel et al. 2011): the score of (s, r, o) is A[s] @ R[r] @ A[o]."""

import numpy as np

from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import vector_kernel
from kbsparql.core.linear import exp_below_zero


@vector_kernel
def _dot(a: Array, b: Array) -> np.float32:
    total = np.float32(0)
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@vector_kernel
def softmax_slopes(scores: Array, true_scores: Array, answers: Array, rivals: Array, bias: Array) -> Array:
    """Turn scores (m, rivals) into d loss / d score, in place; return that of the true scores.

    The loss of row i is the cross-entropy of its answer against the rivals, each raised by its
    bias. A rival that is the row's own answer is ignored.
    """
    true_slopes = np.empty(len(scores), np.float32)
    for i in range(len(scores)):
        row = scores[i]
        highest = true_scores[i]
        for j in range(len(row)):
            row[j] = np.float32(-1e30) if rivals[j] == answers[i] else row[j] + bias[j]
        for j in range(len(row)):
            highest = row[j] if row[j] > highest else highest
        own = exp_below_zero(true_scores[i] - highest)
        total = own
        for j in range(len(row)):
            row[j] = exp_below_zero(row[j] - highest)
            total += row[j]
        for j in range(len(row)):
            row[j] /= total
        true_slopes[i] = own / total - np.float32(1)
    return true_slopes


@vector_kernel
def gradients(
    rows: Array, core: Array, answers: Array, rivals: Array, bias: Array, penalty: np.float32
) -> tuple[Array, Array]:
    """The gradient of one relation's batch, for `rows` and for its core.

    rows: the factors of the sources, the answers and the rivals, stacked. The loss is the softmax
    loss plus DURA (Zhang et al. 2020): penalty / 2 · (|a_s|² + |a_o|² + |a_s R|² + |R a_o|²) per edge.
    """
    count = len(answers)
    heads, tails, others = rows[:count], rows[count : 2 * count], rows[2 * count :]
    queries, back = np.dot(heads, core), np.dot(tails, core.T)
    slopes, true_scores = np.dot(queries, others.T), np.empty(count, np.float32)
    for i in range(count):
        true_scores[i] = _dot(queries[i], tails[i])
    own = softmax_slopes(slopes, true_scores, answers, rivals, bias)
    at_rows = np.empty_like(rows)
    at_heads, at_tails = at_rows[:count], at_rows[count : 2 * count]
    np.dot(slopes.T, queries, at_rows[2 * count :])
    np.dot(back, core, at_tails)
    at_queries = np.dot(slopes, others)
    for i in range(count):
        for k in range(len(core)):
            at_queries[i, k] += own[i] * tails[i, k] + penalty * queries[i, k]
            at_tails[i, k] = own[i] * queries[i, k] + penalty * (tails[i, k] + at_tails[i, k])
    np.dot(at_queries, core.T, at_heads)
    for i in range(count):
        for k in range(len(core)):
            at_heads[i, k] += penalty * heads[i, k]
    at_core, by_penalty = np.dot(heads.T, at_queries), np.dot(back.T, tails)
    for j in range(len(core)):
        for k in range(len(core)):
            at_core[j, k] += penalty * by_penalty[j, k]
    return at_rows, at_core


@vector_kernel
def adagrad(parameters: Array, squares: Array, rows: Array, gradient: Array, rate: np.float32) -> None:
    """One Adagrad step on parameters[rows[i]] for each gradient[i], in order."""
    for i in range(len(rows)):
        values, history, slope = parameters[rows[i]], squares[rows[i]], gradient[i]
        for k in range(len(slope)):
            history[k] += slope[k] * slope[k]
            values[k] -= rate * slope[k] / np.sqrt(history[k])


@vector_kernel
def project(A: Array, core: Array, entities: Array) -> Array:
    """A[entities] @ core. Unlike BLAS, it gives a row the same bits whatever the batch."""
    out = np.zeros((len(entities), A.shape[1]), np.float32)
    for i in range(len(entities)):
        for j in range(A.shape[1]):
            factor, row, total = A[entities[i], j], core[j], out[i]
            for k in range(len(row)):
                total[k] += factor * row[k]
    return out


@vector_kernel
def dot_listed(A: Array, vectors: Array, listed: Lists) -> Array:
    """vectors[i] @ A[e] for each entity e in list i."""
    out = np.empty(len(listed.entities), np.float32)
    for i in range(len(vectors)):
        for at in range(listed.offsets[i], listed.offsets[i + 1]):
            out[at] = _dot(vectors[i], A[listed.entities[at]])
    return out


@vector_kernel
def dot_all(factors: Array, vectors: Array) -> Array:
    """vectors @ factors.T, with the same bits whatever the batch."""
    out = np.empty((len(vectors), len(factors)), np.float32)
    for start in range(0, len(factors), 64):  # a tile stays in the first cache for every vector
        for i in range(len(vectors)):
            for j in range(start, min(start + 64, len(factors))):
                out[i, j] = _dot(vectors[i], factors[j])
    return out


@vector_kernel
def likeness(unit: Array, known: Lists, listed: Lists, most: int) -> Array:
    """Mean and highest cosine of each entity in list i to up to `most` of known[i]; 0 if none.

    unit: the factors, scaled to length 1.
    """
    out = np.zeros((len(listed.entities), 2), np.float32)
    for i in range(len(listed.offsets) - 1):
        count = known.offsets[i + 1] - known.offsets[i]
        used = min(count, most)
        for turn in range(used):
            other = unit[known.entities[known.offsets[i] + turn * count // used]]
            for at in range(listed.offsets[i], listed.offsets[i + 1]):
                cosine = _dot(other, unit[listed.entities[at]])
                out[at, 0] += cosine / used
                out[at, 1] = cosine if turn == 0 else max(cosine, out[at, 1])
    return out


@vector_kernel
def likeness_of_sources(unit: Array, pointing: Lists, sources: Array, listed: Lists, most: int) -> Array:
    """For each entity e in list i, the mean and highest cosine of sources[i] to up to `most` others
    of pointing[e]; 0 if there are none."""
    out = np.zeros((len(listed.entities), 2), np.float32)
    for i in range(len(sources)):
        own = unit[sources[i]]
        for at in range(listed.offsets[i], listed.offsets[i + 1]):
            first = pointing.offsets[listed.entities[at]]
            used, total, highest = 0, np.float32(0), np.float32(-1)
            for place in range(first, pointing.offsets[listed.entities[at] + 1]):
                if pointing.entities[place] != sources[i]:
                    cosine = _dot(own, unit[pointing.entities[place]])
                    used, total, highest = used + 1, total + cosine, max(highest, cosine)
                    if used == most:
                        break
            if used:
                out[at, 0], out[at, 1] = total / used, highest
    return out
