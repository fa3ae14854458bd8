"""The order of training: the families, their vote, then the confidence."""

from dataclasses import replace

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.features.latent import Factors
from kbsparql.features.latent_choice import FactorFitter
from kbsparql.features.settings import Effort
from kbsparql.graph.links import LinkGraph
from kbsparql.model import calibration, holdout, sampling, vote
from kbsparql.model.baseline import frequency_ranks
from kbsparql.model.families import Families, fit_families
from kbsparql.model.holdout import Fold
from kbsparql.model.predictor import Predictor
from kbsparql.model.ranker import SIDE, Ranker, sides
from kbsparql.model.sample import Sample
from kbsparql.options import TrainingOptions
from kbsparql.parallel import Workers, progress, random_stream

_SOURCES_PER_HELD_OUT_LINK = 1.5
_SOURCES_FOR_EACH_PREDICATE = 0.003

HELD_OUT = np.dtype(
    [
        ("predicate", np.int32),
        ("rank", np.float32, 2),
        ("baseline_rank", np.float32, 2),
        ("odds", np.float32, 2),
        ("confidence", np.float32),
    ]
)
"""How a held-out link fared, asking for its object and for its subject. A rank past the
shortlist is infinite."""


class Training:
    """One run of training. Each step has its own random stream, so threads cannot change the result."""

    def __init__(
        self,
        graph: LinkGraph,
        predicates: list[int],
        options: TrainingOptions,
        effort: Effort,
        workers: Workers,
    ) -> None:
        self._graph, self._workers = graph, workers
        self._predicates = sorted(predicates, key=lambda p: -graph.link_counts[p])  # long tasks first
        self._names, self._effort, self._seed = options.families, effort, options.seed
        self._missing_share = options.missing_share
        self._factors = FactorFitter(self._effort, self._seed, workers, "latent" in self._names)

    def run(self) -> tuple[Predictor, Array]:
        """The trained predictor, and a HELD_OUT record for each link that it was tried on."""
        folds, families = self._fit_folds()
        voted, held = self._fit_vote(folds)
        calibrated = self._calibrate(folds, voted, held)
        return Predictor(Ranker(self._graph, families, voted), calibrated), _records(
            self._graph, folds, held, calibrated
        )

    def _fit_folds(self) -> tuple[list[Fold], Families]:
        """The folds, and the families of the final model."""
        graph, folds = self._graph, []
        held_out = holdout.split(graph, self._predicates, self._effort.held_out, self._seed)
        for rows in progress("Folds" if len(held_out) > 1 else None, items=held_out):
            rest = graph.without(rows)
            factors = self._factors.fit(rest, graph.links[rows])
            folds.append(Fold(graph.links[rows], self._fit_families(rest, factors)))
        if len(folds) > 1:
            return folds, self._fit_families(graph, self._factors.fit(graph))
        # On a large graph a few more examples would not move the other families' weights.
        return folds, replace(folds[0].families, factors=self._factors.catch_up(graph))

    def _fit_families(self, graph: LinkGraph, factors: Factors) -> Families:
        settings = self._names, factors, self._effort, self._seed, self._workers
        return fit_families(graph, self._predicates, *settings)

    def _fit_vote(self, folds: list[Fold]) -> tuple[vote.Vote, dict[int, Array]]:
        """The vote, and per relation the SIDE records of its held-out links."""
        graph, workers = self._graph, self._workers
        relations = [2 * predicate + way for predicate in self._predicates for way in (0, 1)]
        tried = workers.map(
            lambda relation: holdout.try_out(graph, folds, relation), relations, "Trying held-out links"
        )
        ballots = {relation: ballot for relation, ballot in zip(relations, tried, strict=True) if ballot}
        voted = vote.fit(ballots, graph.relation_count, "latent" in self._names, self._seed, workers)
        held = workers.map(lambda r: sides(ballots[r], voted, r)[~ballots[r].listed], list(ballots))
        return voted, dict(zip(ballots, held, strict=True))

    def _calibrate(
        self, folds: list[Fold], voted: vote.Vote, held: dict[int, Array]
    ) -> calibration.Calibration:
        graph, links = self._graph, self._graph.link_counts
        held_out = np.bincount(np.concatenate([fold.links[:, 1] for fold in folds]), minlength=len(links))
        shares = _SOURCES_FOR_EACH_PREDICATE + links / links[self._predicates].sum()
        budget = _SOURCES_PER_HELD_OUT_LINK * self._effort.held_out * shares / len(folds)
        lead, single_valued = calibration.lead_relations(graph)
        nothing = np.zeros(0, SIDE)

        def draw(predicate: int) -> Sample:
            relation, random = int(lead[predicate]), random_stream(self._seed, "calibrate", predicate)
            # Held-out and unstated pairs must be judged by the same families, or they would differ by that.
            rankers = (Ranker(graph, fold.families, voted) for fold in folds)
            unstated = [sampling.unstated(ranker, relation, budget[predicate], random) for ranker in rankers]
            both = held.get(relation, nothing), held.get(relation ^ 1, nothing)
            return sampling.sample(both, unstated, max(held_out[predicate], 0.5) / links[predicate])

        samples = self._workers.map(draw, self._predicates, "Calibrating")
        by_predicate = dict(zip(self._predicates, samples, strict=True))
        return self._workers.run(
            lambda: calibration.fit(lead, single_valued, by_predicate, self._missing_share)
        )


def _records(
    graph: LinkGraph, folds: list[Fold], held: dict[int, Array], calibrated: calibration.Calibration
) -> Array:
    parts = [np.zeros(0, HELD_OUT)]
    for predicate in sorted({relation // 2 for relation in held}):
        both, lead = (
            np.column_stack([held[2 * predicate], held[2 * predicate + 1]]),
            calibrated.lead[predicate],
        )
        records = np.zeros(len(both), HELD_OUT)
        records["predicate"], records["odds"] = predicate, both["odds"]
        records["rank"] = np.where(both["listed"], both["rank"], np.inf)
        records["confidence"] = calibrated.confidence(predicate, held[lead], held[lead ^ 1])
        for way in 0, 1:
            relation = 2 * predicate + way
            ends = map(np.concatenate, zip(*(fold.edges(graph, relation) for fold in folds), strict=True))
            records["baseline_rank"][:, way] = frequency_ranks(graph, graph, relation, *ends)
        parts.append(records)
    return np.concatenate(parts)
