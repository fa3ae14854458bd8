"""For each family, a graph in which it alone carries the signal."""

from itertools import pairwise

import numpy as np
import pytest
from graphs import RDF_TYPE, SUBCLASS, ex, nodes, store_of

import kbsparql
from kbsparql.options import FAMILIES


def path_graph(random):
    """The target holds where a/b/c/d does. Random links at every step leave factors no room for it."""
    chains, steps = range(600), ("s", "l", "m", "n", "o")
    evidence = [
        (f"{x}{i}", p, f"{y}{i}") for i in chains for x, p, y in zip(steps, "abcd", steps[1:], strict=False)
    ]
    evidence += [
        (f"{x}{i}", "noise", f"{x}{j}") for x in "lmn" for i in chains for j in random.integers(600, size=15)
    ]
    return evidence, [(f"s{i}", "target", f"o{i}") for i in range(200)]


def latent_graph(random):
    """Targets stay within a group. Only a walk over two large hubs would tell, and it is pruned."""
    groups, size = 2, 1100
    evidence = [
        (f"{side}{g}_{i}", side + "In", f"{side}Hub{g}")
        for side in "so"
        for g in range(groups)
        for i in range(size)
    ]
    return evidence, [(f"s{g}_{i}", "target", f"o{g}_{i}") for g in range(groups) for i in range(size)]


def neighbour_graph(random, mark):
    """Answers are the entities whose neighbour is marked. All else about them is alike."""
    evidence = [(f"s{i}", "name", f"n{i}") for i in range(100)]
    for i in range(1000):
        evidence += [(f"o{i}", "next", f"w{i}"), *mark(f"w{i}", i < 100)]
    return evidence, [(f"s{i}", "target", f"o{i}") for i in range(100)]


def type_graph(random):
    """The mark is a superclass, above three classes of the neighbour's own.

    Latent factors pick up a mark that is only a few links away.
    """

    def mark(w, marked):
        classes = [f"class{depth}_{w}" for depth in range(3)] + ["Good" if marked else "Bad"]
        return [(w, RDF_TYPE, classes[0]), *((sub, SUBCLASS, sup) for sub, sup in pairwise(classes))]

    return neighbour_graph(random, mark)


def relation_graph(random):
    return neighbour_graph(random, lambda w, marked: [(w, "good" if marked else "bad", f"leaf_{w}")])


GRAPHS = {"paths": path_graph, "latent": latent_graph, "types": type_graph, "relations": relation_graph}


def chance_of_beating_a_lookalike(family, families):
    """How often a held-out answer outscores a wrong one that differs from it only in the signal."""
    random = np.random.default_rng(0)
    evidence, targets = GRAPHS[family](random)
    targets = [targets[i] for i in random.permutation(len(targets))]
    test, known = targets[: len(targets) // 4], targets[len(targets) // 4 :]
    model = kbsparql.train(store_of(evidence + known), [ex("target")], "quick", families=families)
    if family in ("types", "relations"):
        wrong = [(s, p, f"o{i}") for s, p, _ in test for i in random.integers(100, 1000, 20)]
    else:
        wrong = [
            (s, p, o) for s, p, own in test for _, _, o in test[:20] if o.split("_")[0] != own.split("_")[0]
        ]
    state = model._state()

    def votes(triples):
        rows = np.array([state.triple(*triple) for triple in nodes(triples)], np.int32)
        return state.predictor.ranker.side(2 * rows[0, 1], rows[:, 0], rows[:, 2])["score"]

    own = dict(zip((s for s, _, _ in test), votes(test), strict=True))
    return np.mean((np.sign([own[s] for s, _, _ in wrong] - votes(wrong)) + 1) / 2)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_signal_is_learned_with_its_family_and_not_without(family):
    others = [name for name in FAMILIES if name != family]
    assert chance_of_beating_a_lookalike(family, FAMILIES) > 0.95
    assert chance_of_beating_a_lookalike(family, [family]) > 0.95
    assert chance_of_beating_a_lookalike(family, others) < 0.65
