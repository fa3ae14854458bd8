"""The order of training: the families, their vote, the confidence, then what reviews say of it."""

from dataclasses import replace

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.features.latent import Factors
from kbsparql.features.latent_choice import FactorFitter
from kbsparql.features.settings import Effort
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model import calibration, calibration_fit, feedback, holdout, sampling, vote
from kbsparql.model.baseline import frequency_ranks
from kbsparql.model.families import Families, fit_families
from kbsparql.model.holdout import Fold
from kbsparql.model.predictor import Predictor
from kbsparql.model.ranker import SIDE, Ranker, sides
from kbsparql.model.sample import Census, Sample
from kbsparql.options import TrainingOptions
from kbsparql.parallel import Workers, progress, random_stream

_SOURCES_PER_HELD_OUT_LINK = 1.5
_SOURCES_FOR_EACH_PREDICATE = 0.003
_SOURCES_BESIDE_REVIEWS = 1000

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
        snapshot: Snapshot,
        predicates: list[int],
        options: TrainingOptions,
        effort: Effort,
        workers: Workers,
    ) -> None:
        graph = snapshot.graph
        self._snapshot, self._graph, self._workers = snapshot, graph, workers
        self._predicates = sorted(predicates, key=lambda p: -graph.link_counts[p])  # long tasks first
        self._names, self._effort, self._seed = options.families, effort, options.seed
        self._missing_share = options.missing_share
        self._factors = FactorFitter(self._effort, self._seed, workers, "latent" in self._names)

    def run(self) -> tuple[Predictor, Array]:
        """The trained predictor, and a HELD_OUT record for each link that it was tried on."""
        folds, families = self._fit_folds()
        voted, held = self._fit_vote(folds)
        ranker = Ranker(self._graph, families, voted)
        calibrated = self._calibrate(folds, ranker, held)
        predictor = Predictor(
            ranker, calibrated, self._fit_feedback(ranker, calibrated), self._snapshot.constraints
        )
        return predictor, _records(self._graph, folds, held, calibrated)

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

    def _calibrate(self, folds: list[Fold], final: Ranker, held: dict[int, Array]) -> calibration.Calibration:
        graph, links = self._graph, self._graph.link_counts
        held_out = np.bincount(np.concatenate([fold.links[:, 1] for fold in folds]), minlength=len(links))
        shares = _SOURCES_FOR_EACH_PREDICATE + links / links[self._predicates].sum()
        budget = _SOURCES_PER_HELD_OUT_LINK * self._effort.held_out * shares / len(folds)
        lead, single_valued, _ = shape = calibration.lead_relations(graph)
        nothing = np.zeros(0, SIDE)

        def draw(predicate: int) -> tuple[Sample, list[Census]]:
            relation, random = int(lead[predicate]), random_stream(self._seed, "calibrate", predicate)
            # Held-out and unstated pairs must be judged by the same families, or they would differ by that.
            rankers = [Ranker(graph, fold.families, final.vote) for fold in folds]
            unstated = [sampling.unstated(ranker, relation, budget[predicate], random) for ranker in rankers]
            both = held.get(relation, nothing), held.get(relation ^ 1, nothing)
            single = [way for way in (relation, relation ^ 1) if single_valued[way]]
            return (
                sampling.sample(both, unstated, max(held_out[predicate], 0.5) / links[predicate]),
                [sampling.without_a_value(rankers[0], way, random) for way in single],
            )

        drawn = self._workers.map(draw, self._predicates, "Calibrating")
        samples = {predicate: own[0] for predicate, own in zip(self._predicates, drawn, strict=True)}
        sources = [census for own in drawn for census in own[1]]
        fitted = self._workers.run(lambda: calibration_fit.fit(shape, samples, sources, self._missing_share))
        if len(folds) == 1:  # its families are nearly the final ones
            return fitted

        def draw_again(predicate: int) -> sampling.Drawn:
            random = random_stream(self._seed, "final", predicate)
            return sampling.unstated(final, int(lead[predicate]), budget[predicate] * len(folds), random)

        again = dict(zip(self._predicates, self._workers.map(draw_again, self._predicates), strict=True))
        return calibration_fit.no_bolder(fitted, samples, again)

    def _fit_feedback(self, ranker: Ranker, calibrated: calibration.Calibration) -> feedback.Feedback:
        false, accepted = (
            self._graph.with_links(rows) for rows in (self._snapshot.false, self._snapshot.accepted)
        )

        def weigh(predicate: int) -> Array:
            relation, random = (
                int(calibrated.lead[predicate]),
                random_stream(self._seed, "feedback", predicate),
            )
            drawn = sampling.unstated(ranker, relation, _SOURCES_BESIDE_REVIEWS, random)
            is_open = ~false.states(relation, drawn.sources, drawn.answers)
            sources, answers = map(np.append, false.edges(relation), accepted.edges(relation))
            lead = np.append(ranker.side(relation, sources, answers), drawn.lead[is_open])
            other = np.append(ranker.side(relation ^ 1, answers, sources), drawn.other[is_open])
            return feedback.factors(
                len(ranker.families.path_models[relation].paths),
                lead["rule"],
                calibrated.confidence(predicate, lead, other),
                np.arange(len(lead)) < false.link_counts[predicate],
                np.append(np.zeros(len(sources)), drawn.weight[is_open]),
            )

        doubted = sorted(predicate for predicate in self._predicates if false.link_counts[predicate])
        return feedback.Feedback(dict(zip(doubted, self._workers.map(weigh, doubted), strict=True)))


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
