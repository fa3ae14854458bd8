"""The latent family: RESCAL factors, trained by sampled softmax."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kbsparql.core import rescal
from kbsparql.core.arrays import Array, ids
from kbsparql.core.solver import MARGIN
from kbsparql.features.factors import Factors
from kbsparql.features.settings import Effort
from kbsparql.graph.evidence import Evidence
from kbsparql.parallel import Workers, progress, random_stream

PENALTY = 0.04

_BATCH = 256
_UNDER_WAY = 6  # batches; more would serve more threads, with staler gradients
_RATE = 0.1
_CORE_RATE = 0.06
_INIT = 0.05
_FIRST_SQUARES = 1.0
_WARM_UP = 0.2  # under the whole penalty from the start, factors can collapse to zero
_COOL_DOWN = 0.6
_BATCHES_PER_EPOCH_TO_SETTLE = 500
_MOST_EXTRA_EPOCHS = 8
_NUMBERS_PER_RANK = 800_000
_EDGES_FOR_ALL_EPOCHS = 600_000
_MARKS_PER_LINK = 0.5  # in an epoch, at most


class _Batch(NamedTuple):
    relation: int
    entities: Array
    pace: float
    inputs: tuple[Any, ...]  # of rescal.gradients


def affordable_rank(graph: Evidence, effort: Effort) -> int:
    """Lower than the effort's where there are so many entities or predicates that memory would run out."""
    ranks, most = range(effort.rank, 16, -16), _NUMBERS_PER_RANK * effort.rank
    fitting = (it for it in ranks if it * (graph.entity_count + it * graph.relation_count) <= most)
    return next(fitting, min(effort.rank, 16))


def thinning(graph: Evidence) -> float:
    """The share of the epochs that a large graph gets. Its work grows with the root of its edges."""
    return min(1.0, math.sqrt(_EDGES_FOR_ALL_EPOCHS / max(graph.edge_count, 1)))


def marks_of(graph: Evidence, with_classes: bool) -> sparse.csr_array:
    """(entities, tokens and classes): what is factorised together with the links."""
    return sparse.hstack([graph.tokens.held] + [graph.types] * with_classes, format="csr")


class Trainer:
    """Holds factors between calls to `run`, so that training can branch, or go on with more edges."""

    def __init__(
        self, graph: Evidence, effort: Effort, seed: int, penalty: float = PENALTY, with_classes: bool = False
    ) -> None:
        random = random_stream(seed, "factors")
        # The coupled factorisation: tokens and classes get rows after the entities, and a relation.
        self._marks = held = marks_of(graph, with_classes)
        # Few entities or few facts cannot fill many dimensions.
        widest = min(graph.entity_count / 2, math.sqrt(graph.edge_count / 2 + held.nnz))
        rank = min(affordable_rank(graph, effort), 16 * math.ceil(widest / 16))
        self._entities, self._relations = graph.entity_count, graph.relation_count
        cores = self._relations + (2 if held.shape[1] else 0)
        self._A = _INIT * random.standard_normal((sum(held.shape), rank), np.float32)
        self._R = random.standard_normal((cores, rank, rank), np.float32) * np.float32(0.3 / math.sqrt(rank))
        # Near the identity, linked entities start out alike, which suits relations with few edges.
        self._R += np.eye(rank, dtype=np.float32)
        self._A_history = np.full_like(self._A, _FIRST_SQUARES)
        self._R_history = np.full_like(self._R, _FIRST_SQUARES)
        self._core_rows = ids(np.arange(rank))
        self._effort, self._random, self.penalty = effort, random, penalty

    def factors(self) -> Factors:
        return Factors(self._A[: self._entities].copy(), self._R[: self._relations].copy())

    def run(self, graph: Evidence, workers: Workers, start: float = 0.0, end: float = 1.0) -> None:
        """Do the part of the schedule from `start` to `end`, where the whole is 0 to 1."""
        edges = [graph.edges(relation) for relation in range(graph.relation_count)]
        sizes = [len(answers) for _, answers in edges]
        per_epoch = sum(math.ceil(size / _BATCH) for size in sizes)
        spans = [(0, self._entities)] * len(edges)
        # A small graph has few batches in an epoch, and needs more epochs to settle.
        epochs = self._effort.epochs * np.clip(
            _BATCHES_PER_EPOCH_TO_SETTLE / per_epoch, 1, _MOST_EXTRA_EPOCHS
        )
        epochs *= thinning(graph)
        if self._marks.nnz:
            holders, marks = self._marks.nonzero()
            edges += [
                (ids(holders), ids(marks + self._entities)),
                (ids(marks + self._entities), ids(holders)),
            ]
            spans += [(self._entities, len(self._A)), (0, self._entities)]
            sizes += [min(len(marks), math.ceil(_MARKS_PER_LINK * sum(sizes) / 2))] * 2
            per_epoch += 2 * math.ceil(sizes[-1] / _BATCH)
        sorted_answers = [np.sort(answers) - span[0] for (_, answers), span in zip(edges, spans, strict=True)]
        times = np.linspace(start, end, math.ceil((end - start) * epochs * per_epoch), endpoint=False)

        def batches() -> Iterator[_Batch]:
            for now, (relation, chosen) in zip(
                times, self._draws(list(map(len, sorted_answers)), sizes), strict=False
            ):
                sources, answers = (side[chosen] for side in edges[relation])
                luck = self._random.random(self._effort.rivals)
                first, last = spans[relation]
                counting = partial(graph.answer_counts, relation ^ 1) if relation < self._relations else None
                rivals, bias = shared_rivals(last - first, sorted_answers[relation], luck, counting)
                rivals += first
                entities = np.concatenate([sources, answers, rivals])
                # Copies, so that a gradient does not depend on when its thread gets to it.
                factors = self._A.take(entities, axis=0), self._R[relation].copy()
                penalty = np.float32(self.penalty * min(1, now / _WARM_UP))
                pace = min(1, (1 - now) / _COOL_DOWN + 0.05)
                yield _Batch(relation, entities, pace, (*factors, answers, rivals, bias, penalty))

        found = workers.ahead(lambda batch: (batch, rescal.gradients(*batch.inputs)), batches(), _UNDER_WAY)
        for batch, gradients in progress("Latent factors", len(times), found):
            self._step(batch, *gradients)

    def _draws(self, counts: list[int], sizes: list[int]) -> Iterator[tuple[int, Array]]:
        """A relation and some of its edges, epoch after epoch. An epoch has `sizes` of its `counts`."""
        while True:
            epoch = [
                (relation, chosen)
                for relation, (count, size) in enumerate(zip(counts, sizes, strict=True))
                if size
                for chosen in np.array_split(self._random.permutation(count)[:size], math.ceil(size / _BATCH))
            ]
            yield from (epoch[at] for at in self._random.permutation(len(epoch)))

    def _step(self, batch: _Batch, at_entities: Array, at_core: Array) -> None:
        rescal.adagrad(self._A, self._A_history, batch.entities, at_entities, np.float32(batch.pace * _RATE))
        core, history = self._R[batch.relation], self._R_history[batch.relation]
        rescal.adagrad(core, history, self._core_rows, at_core, np.float32(batch.pace * _CORE_RATE))


def shared_rivals(
    entity_count: int, sorted_answers: Array, luck: Array, counting: Callable[[Array], Array] | None = None
) -> tuple[Array, Array]:
    """Rivals that a batch shares, half of them answers of the relation, with their log-Q correction.

    counting: a quicker way to how often each is among the answers.
    """
    if entity_count <= len(luck):
        return ids(np.arange(entity_count)), np.full(entity_count, MARGIN, np.float32)
    half = len(luck) // 2
    drawn = sorted_answers[ids(luck[:half] * len(sorted_answers))], ids(luck[-half:] * entity_count)
    rivals, times = np.unique(np.concatenate(drawn), return_counts=True)
    if counting:
        frequency = counting(rivals)
    else:
        frequency = np.searchsorted(sorted_answers, rivals, "right") - np.searchsorted(sorted_answers, rivals)
    expected = half * (frequency / len(sorted_answers) + 1 / entity_count)
    return rivals, (MARGIN + np.log(times / expected)).astype(np.float32)
