"""The Countries tasks (Bouchard et al. 2015): AUC-PR over each test country paired with each region."""

from itertools import repeat

import numpy as np

from benchmarks.dataset import Array, Row
from benchmarks.experiments.graph import Graph
from benchmarks.experiments.lab import Lab, Rows, spread
from kbsparql import UsageError

HEADER = ("Countries", "Regions", "AUC-PR")


def average_precision(scores: Array, is_true: Array) -> float:
    """The area under the stepped precision-recall curve. Tied scores make one step."""
    return float(np.mean([is_true[scores >= score].mean() for score in scores[is_true]]))


def candidates(graph: Graph) -> list[Row]:
    """Regions are where things are located, but are located nowhere themselves."""
    predicate, *others = {row[1] for row in graph.test}
    located = [row for row in graph.true if row[1] == predicate]
    regions = {row[2] for row in located} - {row[0] for row in located}
    if others or not regions >= {row[2] for row in graph.test}:
        raise UsageError("Its test rows do not place countries in regions.")
    countries = sorted({row[0] for row in graph.test})
    return [(country, predicate, region) for country in countries for region in sorted(regions)]


def _trial(effort: str, graph: Graph, seed: int) -> float:
    asked, true = candidates(graph), graph.true
    return average_precision(
        graph.learn(effort, seed=seed).score(asked), np.array([row in true for row in asked])
    )


def rows(lab: Lab, graph: Graph, seeds: int) -> Rows:
    countries, _, regions = (len(set(column)) for column in zip(*candidates(graph), strict=True))
    yield [countries, regions, spread(lab.map(_trial, repeat(graph), range(seeds)))]
