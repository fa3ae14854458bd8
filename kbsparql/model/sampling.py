"""A weighted sample of the unstated pairs that a search for missing links would look at."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from kbsparql.core.arrays import Array, ids
from kbsparql.model.calibration import ceiling
from kbsparql.model.ranker import SIDE, Ranker
from kbsparql.model.sample import Sample

_LOWEST_CEILING = 0.05


def _chances(appeal: Array, budget: float) -> Array:
    """Inclusion probabilities in proportion to appeal, at most 1, that sum to about the budget."""
    if len(appeal) <= budget:
        return np.ones(len(appeal))
    chance = appeal * budget / appeal.sum()
    for _ in range(5):
        chance = np.minimum(chance * budget / chance.sum(), 1.0)
    return chance


def unstated(
    ranker: Ranker, relation: int, budget: float, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Pairs from the shortlists of about `budget` sources of a lead relation.

    Returns their SIDE records in this direction and in the other, and how many pairs each stands for.
    """
    expectation = ranker.source_expectation(relation)
    plausible = np.flatnonzero(ceiling(expectation) >= _LOWEST_CEILING)
    source_chance = np.zeros(len(expectation))
    source_chance[plausible] = _chances(np.exp(0.6 * np.minimum(expectation[plausible], 2)), budget)
    drawn = [(ids([]), ids([]), np.zeros(0, SIDE), np.zeros(0))]
    chosen = np.flatnonzero(random.random(len(expectation)) < source_chance)
    # A small predicate can afford to look at all its pairs.
    generosity = max(1.0, budget / max(1, len(chosen)))
    # One number per entity, so that blocks of the walk cannot change what is drawn.
    source_luck, answer_luck = random.random((2, len(expectation)))
    for sources, answers, side in ranker.shortlists(relation, ids(chosen)):
        appeal = special.expit(side["odds"]) * np.maximum(
            1, 0.2 * np.exp(expectation[sources])
        ) + 0.02 * np.exp(np.minimum(expectation[sources], 0)) * (side["known"] == 0)
        chance = np.minimum(generosity * (2 * appeal + 0.004), 1) * (
            ceiling(expectation[sources], side["odds"]) >= _LOWEST_CEILING
        )
        keep = (source_luck[sources] + answer_luck[answers]) % 1 < chance
        drawn.append((sources[keep], answers[keep], side[keep], 1 / (chance * source_chance[sources])[keep]))
    sources, answers, lead, weight = map(np.concatenate, zip(*drawn, strict=True))
    return lead, ranker.side(relation ^ 1, answers, sources), weight


def sample(
    held: tuple[Array, Array], drawn: Sequence[tuple[Array, Array, Array]], held_out_share: float
) -> Sample:
    """held: the SIDE records of the held-out links in both directions. drawn: `unstated` for each fold."""
    lead, other, weight = map(np.concatenate, zip(*drawn, strict=True))
    findable = (held[0]["listed"] > 0) & (ceiling(held[1]["expected"], held[0]["odds"]) >= _LOWEST_CEILING)
    found = np.count_nonzero(findable)
    return Sample(
        np.concatenate([held[0][findable], lead]),
        np.concatenate([held[1][findable], other]),
        np.arange(found + len(lead)) < found,
        np.concatenate([np.ones(found), weight / len(drawn)]),
        len(findable),
        held_out_share,
    )
