"""What the marks of two entities, their classes or tokens, say of a link. Lists of marks are sorted."""

from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import kernel

SMOOTHING = 2.0


class Tally(NamedTuple):
    """A relation's edges by the marks of their sources.

    marks: per answer, those of its sources, and in `counts` how many of them have each.
    holders: per mark, the sources that have it.
    """

    marks: Lists
    counts: Array
    holders: Array


@kernel
def lifts(held: Lists, tally: Tally, sources: Array, answers: Array, own: Array, usual: Array) -> Array:
    """Per pair, how much likelier than `usual` the source's marks make the answer, as two logs.

    With n other sources that have a mark, c of them with this answer, these are the log of the highest
    (c + SMOOTHING · usual) / (n + SMOOTHING) / usual if above 1, and
    Σ log((c + ½) / (n · usual + ½)) / √marks.
    own: (pairs, 2), whether the tally counts the source at all, and with this answer.
    """
    out = np.zeros((len(sources), 2), np.float32)
    for i in range(len(sources)):
        low, end = tally.marks.offsets[answers[i]], tally.marks.offsets[answers[i] + 1]
        first, last = held.offsets[sources[i]], held.offsets[sources[i] + 1]
        best, total, product = usual[i], 0.0, 1.0
        for at in range(first, last):
            mark, high = held.entities[at], end
            others = tally.holders[mark] - own[i, 0]
            if others <= 0:
                continue
            while low < high:
                middle = (low + high) >> 1
                low, high = (middle + 1, high) if tally.marks.entities[middle] < mark else (low, middle)
            alike = tally.counts[low] - own[i, 1] if low < end and tally.marks.entities[low] == mark else 0.0
            best = max(best, (alike + SMOOTHING * usual[i]) / (others + SMOOTHING))
            product *= (alike + 0.5) / (others * usual[i] + 0.5)
            if not 1e-100 < product < 1e100:  # a logarithm for each mark would cost more than the rest
                total, product = total + np.log(product), 1.0
        if last > first:
            out[i, 0], out[i, 1] = np.log(best / usual[i]), (total + np.log(product)) / np.sqrt(last - first)
    return out


@kernel
def shared(held: Lists, weights: Array, sources: Array, answers: Array) -> Array:
    """Per pair of two different entities, the sum of the weights of the marks that both have."""
    out = np.zeros(len(sources), np.float32)
    for i in range(len(sources)):
        if sources[i] == answers[i]:
            continue
        at, other = held.offsets[sources[i]], held.offsets[answers[i]]
        while at < held.offsets[sources[i] + 1] and other < held.offsets[answers[i] + 1]:
            mark, others_mark = held.entities[at], held.entities[other]
            if mark == others_mark:
                out[i] += weights[mark]
            at, other = at + int(mark <= others_mark), other + int(others_mark <= mark)
    return out
