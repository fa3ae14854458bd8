"""RESCAL (Nickel et al. 2011): the score of (s, r, o) is A[s] @ R[r] @ A[o]."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core.arrays import Array, aligned
from kbsparql.core.jit import kernel, part, vector_kernel, vector_part
from kbsparql.core.linear import exp_below_zero

_LENGTH = 32767


@vector_part
def dot(a: Array, b: Array) -> np.float32:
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
        true_scores[i] = dot(queries[i], tails[i])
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


@vector_part
def add_product(vector: Array, core: Array, out: Array) -> None:
    """out += vector @ core."""
    for j in range(len(vector)):
        factor, row = vector[j], core[j]
        for k in range(len(row)):
            out[k] += factor * row[k]


class Compact(NamedTuple):
    """Factors at half the size, since answering mostly waits for memory. A[e] is scale[e] * rows[e].

    rows: int16, of length _LENGTH.
    """

    rows: Array
    scale: Array

    @staticmethod
    def of(A: Array) -> Compact:
        scale = np.maximum(np.linalg.norm(A, axis=1), np.float32(1e-12)) / np.float32(_LENGTH)
        return Compact(aligned(np.rint(A / scale[:, None]).astype(np.int16)), scale)


@vector_part
def score(factors: Compact, entity: int, vector: Array) -> Any:
    """vector @ A[entity]."""
    total, row = np.float32(0), factors.rows[entity]
    for k in range(len(row)):
        total += vector[k] * np.float32(row[k])
    return total * factors.scale[entity]


@part
def cosine(factors: Compact, entity: int, other: int) -> Any:
    total, row, others = np.int32(0), factors.rows[entity], factors.rows[other]
    for k in range(len(row)):
        total = np.int32(total + row[k] * others[k])
    return np.float32(total) * np.float32(1 / _LENGTH**2)


@kernel
def score_all(factors: Compact, entities: Array, vectors: Array) -> Array:
    """vectors @ A[entities].T. Unlike BLAS, it gives a row the same bits whatever the batch."""
    out = np.empty((len(vectors), len(entities)), np.float32)
    for start in range(0, len(entities), 64):  # a tile stays in the first cache for every vector
        for i in range(len(vectors)):
            for j in range(start, min(start + 64, len(entities))):
                out[i, j] = score(factors, entities[j], vectors[i])
    return out


@part
def likeness(
    factors: Compact, entity: int, others: Array, picks: int, skipped: int, most: int
) -> tuple[Any, Any]:
    """The entity's mean and highest cosine to some of the others, or zeros if there are none.

    Of `picks` others at even spaces, the first `most` that are not `skipped` count.
    """
    used, total, highest = 0, np.float32(0), np.float32(-1)
    for turn in range(picks):
        other = others[turn if picks == len(others) else turn * len(others) // picks]
        if other != skipped:
            alike = cosine(factors, entity, other)
            used, total, highest = used + 1, total + alike, max(highest, alike)
            if used == most:
                break
    return (total / np.float32(used), highest) if used else (total, total)
