"""A weighted sample of the unstated pairs that a search for missing links would look at."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from kbsparql.core.arrays import Array, ids
from kbsparql.core.chance import ceiling
from kbsparql.core.standing import SIDE
from kbsparql.model.ranker import Ranker
from kbsparql.model.sample import Census, Sample

_LOWEST_CEILING = 0.05
_MOST_SOURCES_TRIED = 3000


def _chances(appeal: Array, budget: float) -> Array:
    """Inclusion probabilities in proportion to appeal, at most 1, that sum to about the budget."""
    if len(appeal) <= budget:
        return np.ones(len(appeal))
    chance = appeal * budget / appeal.sum()
    for _ in range(5):
        chance = np.minimum(chance * budget / chance.sum(), 1.0)
    return chance


class Drawn(NamedTuple):
    """Pairs with their SIDE records in both directions, and how many pairs each stands for."""

    sources: Array
    answers: Array
    lead: Array
    other: Array
    weight: Array
    source_chance: Array

    def where(self, keep: Array) -> Drawn:
        return Drawn(*(column[keep] for column in self))


def unstated(ranker: Ranker, relation: int, budget: float, random: np.random.Generator) -> Drawn:
    """Pairs from the shortlists of about `budget` sources of a lead relation."""
    expectation = ranker.source_expectation(relation)
    plausible = np.flatnonzero(ceiling(expectation) >= _LOWEST_CEILING)
    source_chance = np.zeros(len(expectation))
    source_chance[plausible] = _chances(np.exp(0.6 * np.minimum(expectation[plausible], 2)), budget)
    chosen = np.flatnonzero(random.random(len(expectation)) < source_chance)
    # A small predicate can afford to look at all its pairs.
    generosity = max(1.0, budget / max(1, len(chosen)))
    sources, answers, lead, weight = from_shortlists(
        ranker, relation, chosen, source_chance, generosity, random
    )
    other = ranker.side(relation ^ 1, answers, sources)
    return Drawn(sources, answers, lead, other, weight, source_chance[sources])


def from_shortlists(
    ranker: Ranker,
    relation: int,
    chosen: Array,
    source_chance: Array,
    generosity: float,
    random: np.random.Generator,
) -> tuple[Array, ...]:
    """The sources, answers, lead records and weights of a `Drawn`. source_chance: per entity."""
    expectation = ranker.source_expectation(relation)
    drawn = [(ids([]), ids([]), np.zeros(0, SIDE), np.zeros(0))]
    # One number per entity, so that blocks of the walk cannot change what is drawn.
    source_luck, answer_luck = random.random((2, len(expectation)))
    for sources, answers, side in ranker.shortlists(relation, ids(chosen)):
        appeal = scipy.special.expit(side["odds"]) * np.maximum(
            1, 0.2 * np.exp(expectation[sources])
        ) + 0.02 * np.exp(np.minimum(expectation[sources], 0)) * (side["known"] == 0)
        chance = np.minimum(generosity * (2 * appeal + 0.004), 1) * (
            ceiling(expectation[sources], side["odds"]) >= _LOWEST_CEILING
        )
        keep = (source_luck[sources] + answer_luck[answers]) % 1 < chance
        drawn.append((sources[keep], answers[keep], side[keep], 1 / (chance * source_chance[sources])[keep]))
    return tuple(map(np.concatenate, zip(*drawn, strict=True)))


def sample(held: tuple[Array, Array], drawn: Sequence[Drawn], held_out_share: float) -> Sample:
    """held: the SIDE records of the held-out links in both directions. drawn: `unstated` for each fold."""
    pairs = Drawn(*map(np.concatenate, zip(*drawn, strict=True)))
    findable = (held[0]["listed"] > 0) & (ceiling(held[1]["expected"], held[0]["odds"]) >= _LOWEST_CEILING)
    found = np.count_nonzero(findable)
    return Sample(
        np.concatenate([held[0][findable], pairs.lead]),
        np.concatenate([held[1][findable], pairs.other]),
        np.arange(found + len(pairs.lead)) < found,
        np.concatenate([np.ones(found), pairs.weight / len(drawn)]),
        np.concatenate([np.arange(found), found + np.unique(pairs.sources, return_inverse=True)[1]]),
        np.concatenate([np.zeros(found), 1 - (1 - pairs.source_chance) ** len(drawn)]),
        len(findable),
        held_out_share,
    )


def without_a_value(ranker: Ranker, relation: int, random: np.random.Generator) -> Census:
    """The sources that have no answer, and those that have one, scored as they would be without it."""
    graph, expectation = ranker.graph, ranker.source_expectation(relation)
    sources, answers = graph.edges(relation)
    only = np.flatnonzero(
        (graph.answer_counts(relation, sources) == 1) & (graph.profiles.degree[sources] > 1)
    )
    tried, prior = random.permutation(only)[:_MOST_SOURCES_TRIED], ranker.panel(relation ^ 1).prior
    having = prior.log_expected(prior.parts_without_edges(answers[tried], sources[tried]))
    lacking = np.delete(expectation, sources)
    # Past as many as have a value, they can bound nothing.
    score = np.concatenate([having, np.sort(lacking)[::-1][: len(only)]])
    has = np.arange(len(score)) < len(having)
    return Census(score, has * len(only) / max(len(tried), 1), 1.0 * ~has, len(tried))
