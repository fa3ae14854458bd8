"""The last stage: how far the rules fell short of their confidences in reviews."""

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.model import sampling
from kbsparql.model.calibration import Calibration
from kbsparql.model.feedback import Feedback
from kbsparql.model.ranker import Ranker
from kbsparql.parallel import Workers, random_stream

_SOURCES = 1000
_PRIOR_MASS = 5.0
_WORTH_A_REVIEW = 0.5


def _factors(rules: int, rule: Array, confidence: Array, is_rejected: Array, unreviewed: Array) -> Array:
    """How far each rule's confidences fell short, shrunk toward the same for all the rules together.

    A row is a reviewed triple, or else stands for so many `unreviewed` candidates. Users who accept
    nothing may have rejected every error that they found, so then the others count as right.
    """
    accepted = np.count_nonzero(~is_rejected & (unreviewed == 0))
    weight = np.where(unreviewed > 0, unreviewed * (confidence >= _WORTH_A_REVIEW) / (1 + accepted), 1.0)
    place = rule.astype(int) % (rules + 1)
    promised = np.bincount(place, weight * confidence, rules + 1)
    shortfall = promised - np.bincount(place, weight * ~is_rejected, rules + 1)
    overall = max(shortfall.sum(), 0) / (promised.sum() + _PRIOR_MASS)
    return 1 - np.maximum(shortfall + _PRIOR_MASS * overall, 0) / (promised + _PRIOR_MASS)


def fit_feedback(
    ranker: Ranker,
    calibrated: Calibration,
    false: Array,
    true: Array,
    seed: int,
    workers: Workers,
    unstated: dict[int, sampling.Drawn] | None = None,
) -> Feedback:
    """false and true: rows of the triples that users have judged. unstated: by predicate, if drawn."""
    rejected, accepted = ranker.graph.with_links(false), ranker.graph.with_links(true)

    def weigh(predicate: int) -> Array:
        relation = int(calibrated.lead[predicate])
        random = random_stream(seed, "feedback", predicate)
        drawn = unstated[predicate] if unstated else sampling.unstated(ranker, relation, _SOURCES, random)
        drawn = drawn.where(~rejected.states(relation, drawn.sources, drawn.answers))
        sources, answers = map(np.append, rejected.edges(relation), accepted.edges(relation), strict=True)
        lead = np.append(ranker.side(relation, sources, answers), drawn.lead)
        other = np.append(ranker.side(relation ^ 1, answers, sources), drawn.other)
        return _factors(
            len(ranker.families.path_models[relation].paths),
            lead["rule"],
            calibrated.confidence(predicate, lead, other),
            np.arange(len(lead)) < rejected.link_counts[predicate],
            np.append(np.zeros(len(sources)), drawn.weight),
        )

    doubted = [
        p for p in np.flatnonzero(rejected.link_counts).tolist() if 2 * p in ranker.families.path_models
    ]
    return Feedback(dict(zip(doubted, workers.map(weigh, doubted), strict=True)))
