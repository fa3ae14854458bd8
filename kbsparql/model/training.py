"""The order of training: the families, their vote, then the confidence."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.features import latent
from kbsparql.features.settings import EFFORTS
from kbsparql.graph.links import LinkGraph
from kbsparql.model import calibration, holdout, sampling, vote
from kbsparql.model.ballot import Ballot
from kbsparql.model.families import Families, fit_families
from kbsparql.model.predictor import Predictor
from kbsparql.model.ranker import SIDE, Ranker, sides
from kbsparql.options import TrainingOptions
from kbsparql.parallel import Workers, progress, random_stream

_CATCH_UP_SHARE = 0.25
_SOURCES_PER_HELD_OUT_EDGE = 2.0
_LEAST_SOURCES = 30_000

HELD_OUT = np.dtype([("predicate", np.int32), ("rank", np.float32, 2), ("odds", np.float32, 2), ("confidence", np.float32)])
"""How a held-out edge fared, asking for its object and for its subject. A rank past the
shortlist is infinite."""


class Training:
    """One run of training. Each step has its own random stream, so threads cannot change the result."""

    def __init__(self, graph: LinkGraph, predicates: list[int], options: TrainingOptions, workers: Workers) -> None:
        self._graph, self._predicates, self._workers = graph, predicates, workers
        self._names, self._effort, self._seed = options.families, EFFORTS[options.effort], options.seed
        self._missing_share = options.missing_share

    def run(self) -> tuple[Predictor, Array]:
        """The trained predictor, and a HELD_OUT record for each edge that it was tried on."""
        graph = self._graph
        folds = holdout.folds(graph, self._predicates, self._effort.held_out, self._seed)
        tried: dict[int, list[Ballot]] = defaultdict(list)
        with progress("Folds" if len(folds) > 1 else None, len(folds)) as bar:
            for rows in folds:
                rest = graph.without(rows)
                families, trainer = self._fit_families(rest)
                for relation, ballot in self._try_out(rest, families, graph.links[rows]).items():
                    tried[relation].append(ballot)
                bar.update()
        if len(folds) > 1:
            families, _ = self._fit_families(graph)
        elif trainer:
            # On a large graph the few held-out edges would not move the other families' weights.
            families = replace(families, factors=trainer.run(graph, self._workers, _CATCH_UP_SHARE))

        ballots = {relation: Ballot.joined(tried.pop(relation)) for relation in sorted(tried)}
        global DEBUG; DEBUG = ballots
        weights, standings = vote.fit(ballots, graph.relation_count, self._seed, self._workers)
        held = {relation: sides(ballot, ~ballot.listed, standings[relation]) for relation, ballot in ballots.items()}
        ranker = Ranker(graph, families, weights)
        calibrated = self._calibrate(ranker, held, graph.links[np.concatenate(folds), 1])
        return Predictor(ranker, calibrated), _records(held, calibrated)

    def _fit_families(self, graph: LinkGraph) -> tuple[Families, latent.Trainer | None]:
        trainer = latent.Trainer(graph, self._effort, self._seed) if "latent" in self._names else None
        factors = trainer.run(graph, self._workers) if trainer else latent.Factors.none(graph)
        return fit_families(graph, self._predicates, self._names, factors, self._effort, self._seed, self._workers), trainer

    def _try_out(self, rest: LinkGraph, families: Families, links: Array) -> dict[int, Ballot]:
        # An entity without any other triple would not be in the graph to be found.
        links = links[(rest.profiles.degree[links[:, [0, 2]]] > 0).all(axis=1)]
        relations = [2 * int(predicate) + way for predicate in np.unique(links[:, 1]) for way in (0, 1)]

        def try_out(relation: int) -> Ballot:
            return holdout.try_out(self._graph, rest, families, relation, links[links[:, 1] == relation // 2])

        return dict(zip(relations, self._workers.map(try_out, relations, "Trying held-out links"), strict=True))

    def _calibrate(
        self, ranker: Ranker, held: dict[int, Array], held_predicates: Array
    ) -> calibration.Calibration:
        counts = self._graph.link_counts
        total = counts[self._predicates].sum()
        sources_per_link = max(_SOURCES_PER_HELD_OUT_EDGE * len(held_predicates), _LEAST_SOURCES) / total
        lead, single_valued = calibration.lead_relations(self._graph)
        nothing = np.zeros(0, SIDE)

        def draw(predicate: int) -> calibration.Sample:
            relation = int(lead[predicate])
            both = held.get(relation, nothing), held.get(relation ^ 1, nothing)
            random = random_stream(self._seed, "calibrate", predicate)
            return sampling.draw(ranker, relation, both, len(both[0]), 50 + sources_per_link * counts[predicate], random)

        samples = dict(zip(self._predicates, self._workers.map(draw, self._predicates, "Calibrating"), strict=True))
        global DEBUG2; DEBUG2 = lead, single_valued, samples, len(held_predicates) / total
        return calibration.fit(lead, single_valued, samples, len(held_predicates) / total, self._missing_share)


def _records(held: dict[int, Array], calibrated: calibration.Calibration) -> Array:
    parts = [np.zeros(0, HELD_OUT)]
    for predicate in sorted({relation // 2 for relation in held}):
        both, lead = np.column_stack([held[2 * predicate], held[2 * predicate + 1]]), calibrated.lead[predicate]
        records = np.zeros(len(both), HELD_OUT)
        records["predicate"], records["odds"] = predicate, both["odds"]
        records["rank"] = np.where(both["listed"], both["rank"], np.inf)
        records["confidence"] = calibrated.confidence(predicate, held[lead], held[lead ^ 1])
        parts.append(records)
    return np.concatenate(parts)
