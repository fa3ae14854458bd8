"""The kernels of the clues against plain NumPy, and the clues against their own edge."""

import numpy as np
import pytest
from graphs import RDF_TYPE, ex, random_triples, snapshot_of, store_of

from kbsparql.core import marks
from kbsparql.core.arrays import NOBODY, Lists, ids
from kbsparql.features.clues import Clues
from kbsparql.options import FAMILIES


def lists_of(mask):
    return Lists.grouped(*np.nonzero(mask), len(mask))


@pytest.mark.parametrize("pairs", [0, 60])
def test_kernels(pairs):
    random = np.random.default_rng(0)
    held, edges = random.random((20, 9)) < 0.3, random.random((20, 20)) < 0.08
    sources, answers = ids(random.integers(20, size=(2, pairs)))
    usual, counts, is_source = random.uniform(0.01, 0.5, pairs), 1.0 * edges.T @ held, edges.any(axis=1)
    tally = marks.Tally(lists_of(counts), *map(np.float32, (counts[counts > 0], 1.0 * is_source @ held)))
    own = np.column_stack([is_source[sources], edges[sources, answers]]).astype(np.float32)
    found = marks.lifts(lists_of(held), tally, sources, answers, own, usual)
    for source, answer, share, row in zip(sources, answers, usual, found, strict=True):
        others = held[:, held[source]] & (np.arange(20) != source)[:, None]
        n, c = others[is_source].sum(axis=0), others[edges[:, answer]].sum(axis=0)
        best = np.log((c + marks.SMOOTHING * share) / (n + marks.SMOOTHING) / share).max(initial=0)
        summed = np.log((c + 0.5) / (n * share + 0.5)).sum() / np.sqrt(max(1, len(n)))
        np.testing.assert_allclose(row, [best, summed], atol=1e-5)
    weights = random.random(9, np.float32)
    expected = (held[sources] & held[answers]) @ weights * (sources != answers)
    np.testing.assert_allclose(marks.shared(lists_of(held), weights, sources, answers), expected, atol=1e-6)


@pytest.mark.parametrize("way", [0, 1])
def test_a_hidden_edge_has_the_clues_that_it_would_have_had(way):
    types = [(f"e{e}", RDF_TYPE, f"c{e % classes}-{classes}") for e in range(12) for classes in (2, 5)]
    snapshot = snapshot_of(store_of(random_triples(0, entities=12, links=50) + types))
    graph, predicate = snapshot.graph, snapshot.names.predicate(ex("p0"))
    relation = 2 * predicate + way
    sources, answers = graph.edges(relation)
    found = Clues(graph, relation, FAMILIES).features(sources, answers, Lists.singles(answers))
    assert found[:, :4].any(axis=0).all()
    for place, row in enumerate(np.flatnonzero(graph.links[:, 1] == predicate)):
        clues = Clues(graph.without(row), relation, FAMILIES)
        expected = clues.features(sources[[place]], ids([NOBODY]), Lists.singles(answers[[place]]))
        np.testing.assert_allclose(found[[place]], expected, atol=1e-6)
