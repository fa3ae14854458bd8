"""Choosing the factors' penalty and rank on held-out links."""

import copy

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.features.choice import is_better
from kbsparql.features.factors import Factors
from kbsparql.features.judge import Judge
from kbsparql.features.latent import PENALTY, Trainer, thinning
from kbsparql.features.settings import Effort
from kbsparql.graph.evidence import Evidence
from kbsparql.parallel import Workers

_TRIAL = 0.35, 0.5  # the part of the training that is tried with each penalty
_PENALTY_FACTORS = 1.0, 0.4, 2.0
_CATCH_UP = 0.25
_LOWEST_RANK = 8
_GOOD_ENOUGH = 0.995


class FactorFitter:
    """Fits factors to one graph after another, with the penalty and rank that the first one chose."""

    def __init__(
        self, effort: Effort, seed: int, workers: Workers, is_used: bool, with_classes: bool = False
    ) -> None:
        self._effort, self._seed, self._workers, self._is_used = effort, seed, workers, is_used
        self._last: Trainer | None = None
        self._rank, self._with_classes = effort.rank, with_classes

    def fit(self, graph: Evidence, held_out: Array | None = None) -> Factors:
        """held_out: links that the graph lacks."""
        if not self._is_used:
            return Factors.none(graph)
        is_first = self._last is None
        penalty = self._last.penalty if self._last else PENALTY
        trainer = Trainer(graph, self._effort, self._seed, penalty, self._with_classes)
        if is_first and held_out is not None:
            judge = Judge(graph, held_out, self._seed, self._workers)
            trainer = self._with_best_penalty(trainer, graph, judge)
            self._rank = _lowest_rank(trainer.factors(), judge)
        else:
            trainer.run(graph, self._workers)
        self._last = trainer
        return trainer.factors().reduced(self._rank)

    def catch_up(self, graph: Evidence) -> Factors:
        """Train the last factors on, with the links that they lacked."""
        last, self._last = self._last, None  # it is twice as large as the factors
        if last is None:
            return Factors.none(graph)
        last.run(graph, self._workers, 1 - _CATCH_UP)
        return last.factors().reduced(self._rank)

    def _with_best_penalty(self, trainer: Trainer, graph: Evidence, judge: Judge) -> Trainer:
        if not self._effort.tries_penalties or thinning(graph) < 1:
            trainer.run(graph, self._workers)
            return trainer
        trainer.run(graph, self._workers, 0.0, _TRIAL[0])
        trials, ranks = [trainer, *(copy.deepcopy(trainer) for _ in _PENALTY_FACTORS[1:])], []
        for trial, factor in zip(trials, _PENALTY_FACTORS, strict=True):
            trial.penalty *= factor
            trial.run(graph, self._workers, *_TRIAL)
            ranks.append(judge.reciprocal_ranks(trial.factors()))
        best = int(np.argmax(np.mean(ranks, axis=1)))
        trainer = trials[best if is_better(ranks[best] - ranks[0]) else 0]
        trainer.run(graph, self._workers, _TRIAL[1])
        return trainer


def _lowest_rank(factors: Factors, judge: Judge) -> int:
    """Halve the rank for as long as that clearly costs next to nothing."""
    bar, rank = _GOOD_ENOUGH * judge.reciprocal_ranks(factors), factors.rank
    while rank // 2 >= _LOWEST_RANK and is_better(judge.reciprocal_ranks(factors.reduced(rank // 2)) - bar):
        rank //= 2
    return rank
