"""The order of training: the families, their vote, the confidence, then what reviews say of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from kbsparql.core.arrays import Array, distinct_except, union
from kbsparql.core.standing import SIDE
from kbsparql.features.factors import Factors
from kbsparql.features.latent import thinning
from kbsparql.features.settings import Effort
from kbsparql.features.solvers import fitter_for
from kbsparql.graph.evidence import Evidence
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model import holdout
from kbsparql.model.ballot import Ballot
from kbsparql.model.calibration_stage import Tried, calibrate
from kbsparql.model.families import Families
from kbsparql.model.families_stage import Bared, fit_families
from kbsparql.model.feedback_stage import fit_feedback
from kbsparql.model.holdout import Fold
from kbsparql.model.norms import Norms
from kbsparql.model.norms_stage import fit_norms
from kbsparql.model.predictor import Predictor
from kbsparql.model.ranker import Ranker, sides
from kbsparql.model.records_stage import records
from kbsparql.model.vote import Vote
from kbsparql.model.vote_stage import fit_vote
from kbsparql.options import TrainingOptions
from kbsparql.parallel import Workers, progress, random_stream

_MOST_BARE_EXAMPLES = 0.2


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
        self._restatements = snapshot.restatements
        self._missing_share = options.missing_share
        self._usable = np.isin(graph.links[:, 1], predicates) & snapshot.constraints.eligible.links
        self._factors = fitter_for(options, effort, workers)

    def run(self) -> tuple[Predictor, Array, Callable[[Workers], Norms]]:
        """The predictor, a HELD_OUT record for each link that it was tried on, and what fits the norms."""
        folds, bare_folds, families = self._fit_folds()
        voted, usual, bare = self._fit_vote(folds, bare_folds)
        ranker, snapshot = Ranker(self._graph, families, voted), self._snapshot
        settings = self._effort.held_out, self._missing_share, self._seed, self._workers
        calibrated = calibrate(ranker, self._predicates, usual, bare, *settings)
        doubts = fit_feedback(
            ranker, calibrated, snapshot.false, snapshot.accepted, self._seed, self._workers
        )
        tried = records(usual, calibrated), records(bare, calibrated)
        norms = partial(
            fit_norms, self._graph, self._usable, folds, families, self._effort.held_out, self._seed
        )
        predictor = Predictor(ranker, calibrated, doubts, snapshot.constraints, self._restatements)
        return predictor, np.concatenate(tried), norms

    def _fit_folds(self) -> tuple[list[Fold], list[Fold], Families]:
        """The folds, the same with their bare links, and the families of the final model."""
        graph, usable, folds, bare_folds = self._graph, self._usable, [], []
        held_out = holdout.split(graph, usable, self._effort.held_out, self._seed)
        for number, rows in enumerate(progress("Folds" if len(held_out) > 1 else None, items=held_out)):
            bare = holdout.bare_rows(
                graph, self._restatements, rows, random_stream(self._seed, "bare", number)
            )
            bare = bare[usable[bare]]
            stripped = self._restatements.with_theirs(bare)
            unseen = union(rows, stripped)
            rest = graph.without(unseen)
            if len(held_out) > 1:
                factors = self._factors.fit(rest, graph.links[rows])
            else:
                factors, final = self._workers.once(partial(self._fit_and_catch_up, rest, rows))
            families = self._fit_families(rest, unseen, factors)
            folds.append(Fold(graph.links[rows], families, graph))
            if len(bare):
                bare_folds.append(Fold(graph.links[bare], families, graph.without(stripped)))
        if len(folds) > 1:
            return folds, bare_folds, self._fit_families(graph, rows[:0], self._factors.fit(graph))
        # On a large graph a few more examples would not move the other families' weights.
        return folds, bare_folds, replace(families, factors=final)

    def _fit_and_catch_up(self, rest: LinkGraph, held_out: Array) -> tuple[Factors, Factors]:
        return self._factors.fit(rest, self._graph.links[held_out]), self._factors.catch_up(self._graph)

    def _fit_families(self, rest: Evidence, unseen: Array, factors: Factors) -> Families:
        """rest: the graph without the rows `unseen`."""
        graph, restated = self._graph, np.intersect1d(self._restatements.predicates, self._predicates)
        chance = np.zeros(graph.predicate_count)
        chance[restated] = np.minimum(
            self._effort.examples / np.sqrt(graph.link_counts[restated]), _MOST_BARE_EXAMPLES
        )
        luck = random_stream(self._seed, "bare examples").random(len(graph.links))
        rows, bared = distinct_except(np.flatnonzero(luck < chance[graph.links[:, 1]]), unseen), None
        if len(rows):
            stripped = union(unseen, self._restatements.with_theirs(rows))
            bared = Bared(graph.without(stripped), graph.with_links(graph.links[rows]))
            if thinning(graph) < 1:  # it lacks few more links, and a second graph would double the memory
                rest = bared.rest
        settings = self._names, factors, self._effort, self._seed, self._workers
        return fit_families(rest, bared, self._predicates, *settings)

    def _fit_vote(self, folds: list[Fold], bare_folds: list[Fold]) -> tuple[Vote, Tried, Tried]:
        relations = [2 * predicate + way for predicate in self._predicates for way in (0, 1)]

        def try_out(relation: int) -> tuple[Ballot | None, int]:
            """The ballot, and how many of its queries come before the bare ones."""
            usual = holdout.try_out(folds, relation)
            both = usual + holdout.try_out(bare_folds, relation)
            return Ballot.joined(both) if both else None, sum(len(part.known) for part in usual)

        tried = dict(
            zip(relations, self._workers.farm(try_out, relations, "Trying held-out links"), strict=True)
        )
        ballots = {relation: ballot for relation, (ballot, _) in tried.items() if ballot}
        voted = fit_vote(ballots, self._graph, "latent" in self._names, self._seed, self._workers)
        own = self._workers.map(lambda r: sides(ballots[r], voted, r)[~ballots[r].listed], list(ballots))
        held = dict.fromkeys(relations, np.zeros(0, SIDE)) | dict(zip(ballots, own, strict=True))
        shared = self._restatements, self._snapshot.constraints.eligible.link_counts
        usual = Tried(folds, {r: held[r][: tried[r][1]] for r in held}, *shared, False)
        return (
            voted,
            usual,
            Tried(bare_folds, {r: held[r][tried[r][1] :] for r in held}, *shared, True),
        )
