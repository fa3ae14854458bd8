"""Logistic RESCAL (Nickel and Tresp 2013), on plain arrays.

It minimises the logistic loss of every cell, plus penalty / 2 · (|A|² + Σ_k |R_k|²). The log-odds of a cell
are A[s] @ R[k] @ A[o], plus those of the predicate's density. The paper visits every zero, which only a
small graph allows. On a larger one each pass samples them, and weighs them by how many they stand for.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy import sparse

from kbsparql.core import logistic, rescal
from kbsparql.core.arrays import Array, Lists, ids
from kbsparql.core.slices import Slice, slices_of
from kbsparql.core.solver import MARGIN
from kbsparql.features.latent import shared_rivals
from kbsparql.parallel import Workers, blocks, progress, random_stream

_ROWS = 256
_RIVALS = 256
_UNDER_WAY = 4  # tiles
_INIT = 0.1
_RATE = 0.15
_CORE_RATE = 0.03
_WARM_UP = 0.2  # under the whole penalty from the start, factors can collapse to zero
_COOL_DOWN = 0.5


class Logits(NamedTuple):
    A: Array  # (entities, rank)
    R: Array  # (predicates, rank, rank)
    offsets: Array  # (predicates,)


class _Tile(NamedTuple):
    predicate: int
    entities: Array
    inputs: tuple[Any, ...]  # of logistic.gradients


def factorise(
    entity_count: int,
    triples: Array,
    attributes: sparse.sparray | None = None,
    *,
    rank: int,
    penalty: float,
    passes: int,
    seed: int,
    predicate_count: int,
    workers: Workers,
) -> Logits:
    """By Adagrad. The arguments are those of `als.factorise`, but an attribute is only there or not."""
    count, slices = entity_count, slices_of(triples, predicate_count)
    if attributes is not None and attributes.nnz:  # they get rows after the entities, and a predicate
        holders, held = attributes.nonzero()
        slices.append(Slice.of(holders, held + count))
        count += attributes.shape[1]
    fit = _Fit(slices, count, rank, seed)
    for now in progress("Latent factors", items=np.arange(passes) / passes):
        fit.one_pass(penalty * min(1, now / _WARM_UP), min(1, (1 - now) / _COOL_DOWN), workers)
    R = [core.T if one.is_transposed else core for one, core in zip(slices, fit.cores, strict=True)]
    return Logits(fit.A[:entity_count], np.array(R[:predicate_count]), fit.offsets[:predicate_count])


class _Fit:
    def __init__(self, slices: list[Slice], count: int, rank: int, seed: int) -> None:
        self._slices, self._random = slices, random_stream(seed, "logistic")
        self._linked = [np.sort(one.links.entities) for one in slices]
        self.offsets = scipy.special.logit(
            [(len(own) + 0.5) / (count**2 + 1) for own in self._linked]
        ).astype("f4")
        self.A = _INIT * self._random.standard_normal((count, rank), np.float32)
        self.cores = self._random.standard_normal((len(slices), rank, rank), np.float32) / math.sqrt(rank)
        self._A_history, self._core_history = np.ones_like(self.A), np.ones_like(self.cores)

    def one_pass(self, penalty: float, pace: float, workers: Workers) -> None:
        rank = self.A.shape[1]
        rate, core_rate, core_rows = np.float32(pace * _RATE), np.float32(pace * _CORE_RATE), ids(range(rank))
        found = workers.ahead(lambda it: (it, logistic.gradients(*it.inputs)), self._tiles(), _UNDER_WAY)
        for (predicate, entities, _), (at_rows, at_core) in found:
            rescal.adagrad(self.A, self._A_history, entities, at_rows, rate)
            rescal.adagrad(
                self.cores[predicate], self._core_history[predicate], core_rows, at_core, core_rate
            )
        # The penalty's proximal step, which cannot overshoot zero.
        self.A /= 1 + rate * float(penalty) / np.sqrt(self._A_history)
        self.cores /= 1 + core_rate * float(penalty) / np.sqrt(self._core_history)

    def _tiles(self) -> Iterator[_Tile]:
        """Each row with a link once, and some of the empty rows of each slice."""
        count, random = len(self.A), self._random
        rows = [self._rows(one) for one in self._slices]
        tiles = [(k, block) for k, own in enumerate(rows) for block in blocks(len(own[0]), _ROWS)]
        for predicate, block in (tiles[at] for at in random.permutation(len(tiles))):
            owners, links, weights = rows[predicate]
            links, linked = links.part(block), self._linked[predicate]
            rivals, bias = shared_rivals(count, linked if len(linked) else owners, random.random(_RIVALS))
            entities = np.concatenate([owners[block], links.entities, rivals])
            # Copies, so that a gradient does not depend on when its thread gets to it.
            factors = self.A.take(entities, axis=0), self.cores[predicate].copy(), self.offsets[predicate]
            yield _Tile(predicate, entities, (*factors, links, weights[block], rivals, np.exp(bias - MARGIN)))

    def _rows(self, one: Slice) -> tuple[Array, Lists, Array]:
        """The rows for one pass, their links, and how many rows each stands for."""
        count, owned = len(self.A), len(one.owners)
        drawn = self._random.choice(count, count if count <= _ROWS else _ROWS // 4, replace=False)
        empty = np.setdiff1d(drawn, one.owners, assume_unique=True)
        weights = np.repeat([1, count / len(drawn)], [owned, len(empty)]).astype(np.float32)
        offsets = np.append(one.links.offsets, np.full(len(empty), one.links.offsets[-1]))
        return ids(np.append(one.owners, empty)), Lists(offsets, one.links.entities), weights
