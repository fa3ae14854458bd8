"""Fitting the vote's cross terms."""

import math

import numpy as np

from kbsparql.core.arrays import Array, ranges
from kbsparql.core.solver import MARGIN
from kbsparql.features.choice import is_better
from kbsparql.model.contests import Contests
from kbsparql.model.interplay import Interplay
from kbsparql.parallel import blocks, checkpoint

_TERMS = 32
_LEAST_CONTESTS = 10_000
_CHECKED_SHARE = 0.1
_WIDEST_DEVIATION = 6
_EPOCHS = 8
_BATCH = 96
_RATE = 0.01
_DECAY = (0.01, 0.0, 0.3, 0.01)
_STEADYING = (1e-6, 1e-6, 0.3, 1e-6)  # a relation is in few batches, and must not leap in each


def loss(parameters: list[Array], batch: Contests) -> tuple[Array, list[Array]]:
    """Each contest's softmax loss with the margin, and the gradient of their sum.

    parameters: the directions, the offsets that all relations share, their own, and the weights.
    """
    directions, shared, own, weights = parameters
    first, lengths = batch.first_row[:-1], batch.lengths
    terms = np.maximum(batch.features @ directions + np.repeat(shared + own[batch.relations], lengths, 0), 0)
    scores = terms @ weights + batch.bias
    scores[first] -= MARGIN
    scores -= np.repeat(np.maximum.reduceat(scores, first), lengths)
    slopes = np.exp(scores)
    totals = np.add.reduceat(slopes, first)
    slopes /= np.repeat(totals, lengths)
    slopes[first] -= 1
    at_terms = (terms > 0) * weights * slopes[:, None]
    at_offsets, at_own = np.add.reduceat(at_terms, first), np.zeros_like(own)
    np.add.at(at_own, batch.relations, at_offsets)
    gradient = [batch.features.T @ at_terms, at_offsets.sum(axis=0), at_own, slopes @ terms]
    return np.log(totals) - scores[first], gradient


def fit(contests: Contests, scores: Array, relation_count: int, random: np.random.Generator) -> Interplay:
    """Cross terms on top of each row's score, by Adam. None, unless they pay on contests kept from them."""
    count, width = len(contests.lengths), contests.features.shape[1]
    if count < _LEAST_CONTESTS:
        return Interplay.none(width, relation_count)
    mean, spread = contests.features.mean(axis=0), contests.features.std(axis=0) + np.float32(1e-3)
    standard = np.clip((contests.features - mean) / spread, -_WIDEST_DEVIATION, _WIDEST_DEVIATION)
    bias = (contests.bias + scores).astype(np.float32)

    def part(chosen: Array) -> Contests:
        rows = ranges(contests.first_row[chosen], contests.lengths[chosen])
        return Contests(standard[rows], bias[rows], contests.lengths[chosen], contests.relations[chosen])

    checked, learned = np.split(random.permutation(count), [int(_CHECKED_SHARE * count)])
    parameters = [
        random.standard_normal((width, _TERMS), np.float32) / np.float32(math.sqrt(width)),
        *(np.zeros(shape, np.float32) for shape in (_TERMS, (relation_count, _TERMS), _TERMS)),
    ]
    before = loss(parameters, part(checked))[0]
    means, squares = ([np.zeros_like(values) for values in parameters] for _ in range(2))
    order = np.concatenate([random.permutation(learned) for _ in range(_EPOCHS)])
    for step, block in enumerate(blocks(len(order), _BATCH), 1):
        checkpoint()
        rate = _RATE * (1.02 - block.stop / len(order))
        for i, gradient in enumerate(loss(parameters, part(order[block]))[1]):
            means[i] += 0.1 * (gradient - means[i])
            squares[i] += 0.01 * (gradient * gradient - squares[i])
            size = np.sqrt(squares[i] / (1 - 0.99**step)) + _STEADYING[i]
            parameters[i] -= rate * (means[i] / size + _DECAY[i] * parameters[i])
    if not is_better(before - loss(parameters, part(checked))[0]):
        return Interplay.none(width, relation_count)
    directions, shared, own, weights = parameters
    bounds = np.stack([mean - _WIDEST_DEVIATION * spread, mean + _WIDEST_DEVIATION * spread])
    return Interplay(bounds, directions / spread[:, None], shared + own - mean / spread @ directions, weights)
