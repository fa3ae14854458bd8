"""The voted L1 penalty against a uniform one of the same total, on clean and on corrupted links."""

from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from itertools import product, repeat

import numpy as np

from benchmarks import internals
from benchmarks.experiments.graph import Graph
from benchmarks.experiments.lab import Lab, Rows, spread

HEADER = ("Corrupted", "Penalty", "MRR", "Active path weights", "Active profile weights")

_SHARES = (0.0, 0.2)
_TRIES = 20


def corrupted(graph: Graph, share: float, seed: int) -> Graph:
    """Replace one end of a share of the training links, so that each becomes a new false link.

    The new end comes from the same place of the same predicate, unless a few draws find none.
    """
    random, taken, train = np.random.default_rng(seed), graph.true, list(graph.train)
    alike = defaultdict(list)
    for row in graph.train:
        alike[row[1]].append(row)
    replaced = []
    for at in random.permutation(len(train))[: round(share * len(train))]:
        s, p, o = train[at]
        for pool in [alike[p]] * _TRIES + [graph.train] * _TRIES:
            donor = pool[random.integers(len(pool))]
            false = (donor[0], p, o) if random.random() < 0.5 else (s, p, donor[2])
            if false not in taken:
                taken.add(false)
                replaced.append(train[at])
                train[at] = false
                break
    # The replaced links are still true, so they are no rivals.
    return replace(graph, train=train, known=graph.known + replaced)


def _trial(effort: str, graph: Graph, share: float, setting: tuple[str, int]) -> tuple[float, int, int]:
    penalty, seed = setting
    graph = corrupted(graph, share, seed)
    with internals.uniform_penalty() if penalty == "uniform" else nullcontext():
        model = graph.learn(effort, seed=seed)
    return graph.mrr(model), *internals.active_features(model)


def rows(lab: Lab, graph: Graph, seeds: int) -> Rows:
    penalties = "voted", "uniform"
    for share in _SHARES:
        trials = lab.map(_trial, repeat(graph), repeat(share), product(penalties, range(seeds)))
        for at, penalty in enumerate(penalties):
            mrr, paths, profiles = zip(*trials[at * seeds : (at + 1) * seeds], strict=True)
            yield [f"{share:.0%}", penalty, spread(mrr), spread(paths, 0), spread(profiles, 0)]
