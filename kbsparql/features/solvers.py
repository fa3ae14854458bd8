"""RESCAL's own solvers in the place of the sampled softmax."""

import math
from typing import Any, NamedTuple

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.features import als, logistic
from kbsparql.features.choice import is_better
from kbsparql.features.factors import Factors, Solved
from kbsparql.features.judge import Judge
from kbsparql.features.latent import affordable_rank, marks_of
from kbsparql.features.latent_choice import FactorFitter
from kbsparql.features.settings import Effort
from kbsparql.graph.evidence import Evidence, triples_of
from kbsparql.options import ALS, SOFTMAX, TrainingOptions
from kbsparql.parallel import Workers

_PENALTY = 1.0
_PENALTY_STEP = 4.0
_MOST_STEPS = 2
_LOWEST_RANK = 4
_ITERATIONS_PER_EPOCH = 3
_PASSES_PER_EPOCH = 3
_LINKS_TO_SETTLE = 50_000  # a smaller graph has few steps in a pass, and needs more passes
_MOST_EXTRA_PASSES = 5


class _Setting(NamedTuple):
    rank: int
    penalty: float


class SolverFitter:
    """Fits factors to one graph after another, with the setting and sharpness that the first one chose."""

    def __init__(self, options: TrainingOptions, effort: Effort, workers: Workers) -> None:
        self._options, self._effort, self._workers = options, effort, workers
        self._chosen: tuple[_Setting, Array] | None = None

    def fit(self, graph: Evidence, held_out: Array | None = None) -> Factors:
        """held_out: links that the graph lacks. The first call needs them."""
        if self._chosen is None:
            assert held_out is not None
            judge = Judge(graph, held_out, self._options.seed, self._workers)
            setting, factors = self._best(graph, judge)
            self._chosen = setting, judge.sharpness(factors)
        else:
            factors = self._solved(graph, self._chosen[0])
        setting, sharpness = self._chosen
        solved = Solved(self._options.solver, setting.penalty, sharpness)
        return Factors(factors.A, factors.R * sharpness[:, None, None], solved)

    def catch_up(self, graph: Evidence) -> Factors:
        return self.fit(graph)

    def _best(self, graph: Evidence, judge: Judge) -> tuple[_Setting, Factors]:
        """Raise or else lower the penalty, then halve the rank, each while that is clearly better."""
        # At full rank, least squares would only learn the graph by heart.
        best = first = _Setting(
            min(affordable_rank(graph, self._effort), math.ceil(graph.entity_count / 2)), _PENALTY
        )
        factors = self._solved(graph, best)
        ranks = judge.reciprocal_ranks(factors)

        def is_taken(setting: _Setting) -> bool:
            nonlocal best, factors, ranks
            tried = self._solved(graph, setting)
            if not is_better((own := judge.reciprocal_ranks(tried)) - ranks):
                return False
            best, factors, ranks = setting, tried, own
            return True

        if self._options.solver == ALS or self._effort.tries_penalties:
            for step in _PENALTY_STEP, 1 / _PENALTY_STEP:
                if best == first:
                    all(is_taken(best._replace(penalty=best.penalty * step)) for _ in range(_MOST_STEPS))
        while best.rank // 2 >= _LOWEST_RANK and is_taken(best._replace(rank=best.rank // 2)):
            pass
        return best, factors

    def _solved(self, graph: Evidence, setting: _Setting) -> Factors:
        predicates, epochs = graph.relation_count // 2, self._effort.epochs
        triples = np.concatenate([triples_of(2 * p, *graph.edges(2 * p)) for p in range(predicates)])
        data = graph.entity_count, triples, marks_of(graph, "types" in self._options.families)
        shared: dict[str, Any] = dict(setting._asdict(), seed=self._options.seed, predicate_count=predicates)
        if self._options.solver == ALS:
            iterations = math.ceil(_ITERATIONS_PER_EPOCH * epochs)
            A, R = als.factorise(*data, iterations=iterations, workers=self._workers, **shared)[:2]
        else:
            extra = np.clip(_LINKS_TO_SETTLE / len(triples), 1, _MOST_EXTRA_PASSES)
            passes = math.ceil(_PASSES_PER_EPOCH * epochs * extra)
            A, R = logistic.factorise(*data, passes=passes, workers=self._workers, **shared)[:2]
        both_ways = np.stack([R, R.transpose(0, 2, 1)], axis=1).reshape(-1, *R.shape[1:])
        return Factors(np.ascontiguousarray(A), np.ascontiguousarray(both_ways))


def fitter_for(options: TrainingOptions, effort: Effort, workers: Workers) -> FactorFitter | SolverFitter:
    if options.solver != SOFTMAX:
        return SolverFitter(options, effort, workers)
    families = options.families
    return FactorFitter(effort, options.seed, workers, "latent" in families, "types" in families)
