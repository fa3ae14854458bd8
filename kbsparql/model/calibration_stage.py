"""Gathering what the confidence is fitted on, and fitting it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.graph.evidence import triples_of
from kbsparql.graph.restatements import Restatements
from kbsparql.model import calibration_fit, sampling
from kbsparql.model.calibration import Calibration, lead_relations
from kbsparql.model.holdout import BARE_PER_HELD_OUT, Fold
from kbsparql.model.ranker import Ranker
from kbsparql.model.sample import Census, Sample
from kbsparql.parallel import Workers, random_stream

_SOURCES_PER_HELD_OUT_LINK = 1.5
_SOURCES_FOR_EACH_PREDICATE = 0.003
_LEAST_BARE = 10


@dataclass(frozen=True)
class Tried:
    """Folds, and per relation the SIDE records of their links."""

    folds: Sequence[Fold]
    sides: dict[int, Array]
    restatements: Restatements
    link_counts: Array  # per predicate, the links that could have been held out
    is_bare: bool

    def sample(self, final: Ranker, relation: int, budget: float, random: np.random.Generator) -> Sample:
        """Held-out and unstated pairs are judged by the same families on the same graph, or they
        would differ by that."""
        drawn, predicate = [], relation // 2
        for fold in self.folds:
            ranker = Ranker(fold.graph, fold.families, final.vote)
            pairs = sampling.unstated(ranker, relation, budget / len(self.folds), random)
            if self.is_bare:
                ends = relation, pairs.sources, pairs.answers
                pairs = pairs.where(
                    ~self.restatements.are_restated(triples_of(*ends)) & ~final.graph.states(*ends)
                )
            drawn.append(pairs)
        held_out = sum(np.count_nonzero(fold.links[:, 1] == predicate) for fold in self.folds)
        share = max(held_out, 0.5) / self.link_counts[predicate]
        sample = sampling.sample((self.sides[relation], self.sides[relation ^ 1]), drawn, share)
        is_twinned = predicate in self.restatements.predicates
        return replace(sample, halves=self.restatements.halves(predicate)) if is_twinned else sample


def calibrate(
    final: Ranker,
    predicates: list[int],
    usual: Tried,
    bare: Tried,
    most_held_out: int,
    missing_share: float | None,
    seed: int,
    workers: Workers,
) -> Calibration:
    links = final.graph.link_counts
    shares = _SOURCES_FOR_EACH_PREDICATE + links / links[predicates].sum()
    budget = _SOURCES_PER_HELD_OUT_LINK * most_held_out * shares
    lead, single_valued, _ = shape = lead_relations(final.graph)

    def draw(predicate: int) -> tuple[Sample, Sample | None, list[Census]]:
        relation, random = int(lead[predicate]), random_stream(seed, "calibrate", predicate)
        own, stripped = usual.sample(final, relation, budget[predicate], random), None
        if len(bare.sides[relation]) >= _LEAST_BARE:
            stripped = bare.sample(final, relation, BARE_PER_HELD_OUT * budget[predicate], random)
        single = [way for way in (relation, relation ^ 1) if single_valued[way]]
        return own, stripped, [sampling.without_a_value(final, way, random) for way in single]

    drawn = dict(zip(predicates, workers.farm(draw, predicates, "Calibrating"), strict=True))
    samples = {predicate: own for predicate, (own, _, _) in drawn.items()}
    bare_samples = {predicate: own for predicate, (_, own, _) in drawn.items() if own}
    sources = [census for _, _, own in drawn.values() for census in own]
    fitted = workers.run(lambda: calibration_fit.fit(shape, samples, bare_samples, sources, missing_share))
    if len(usual.folds) == 1:  # its families are nearly the final ones
        return fitted

    def draw_again(predicate: int) -> sampling.Drawn:
        random = random_stream(seed, "final", predicate)
        return sampling.unstated(final, int(lead[predicate]), budget[predicate], random)

    again = dict(zip(predicates, workers.map(draw_again, predicates), strict=True))
    return calibration_fit.no_bolder(fitted, samples, again)
