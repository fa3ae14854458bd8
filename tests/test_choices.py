"""What training chooses from the data: paths, penalties, rank and cross terms."""

import numpy as np
import pytest
from graphs import ex, snapshot_of, store_of
from scipy import optimize

import kbsparql
from kbsparql.features import path_search, paths, vcrf
from kbsparql.features.neighbourhood import Prior
from kbsparql.model import interplay_fit
from kbsparql.model.contests import Contests
from kbsparql.model.vote import Vote


def picks(random, utility):
    """The order of each contest's rows that puts one drawn by the softmax first."""
    return np.argsort(-(utility + random.gumbel(size=utility.shape)), axis=1)


def examples_with(weights, count=600):
    random = np.random.default_rng(0)
    rows = random.standard_normal((count, 5, len(weights)))
    rows = np.take_along_axis(rows, picks(random, rows @ weights)[..., None], axis=1)
    bias = np.tile([1.0, 0, 0, 0, 0], count)  # cancels the margin
    return vcrf.dense_examples(rows.reshape(-1, len(weights)), np.arange(count + 1) * 5, bias)


def chosen(weights, penalty, depth=None):
    given = np.full(len(weights), penalty), np.full(len(weights), 0.2), 4, np.random.default_rng(0), depth
    return vcrf.chosen_penalty(examples_with(np.array(weights, float)), *given)


def test_the_penalty_falls_for_signal_and_rises_for_noise():
    assert chosen([0.5] * 8, 0.2)[0] < 0.2
    assert chosen([1] + [0] * 150, 0.005)[0] > 0.005


def test_path_lengths_that_only_add_noise_are_barred():
    depth = np.repeat([1, 2, 3], [1, 1, 300])
    assert list(np.isinf(chosen([1, 1] + [0] * 300, 0.0005, depth))) == list(depth == 3)


def test_a_path_for_other_edges_is_preferred_to_a_near_copy():
    credit = np.zeros((100, 21), np.float32)
    credit[:90, :20], credit[90:, 20] = 1, 1
    assert 20 in path_search._complementary(credit, np.ones(21), 8)


def test_entities_that_the_prior_rules_out_are_still_rivals():
    graph = snapshot_of(store_of((f"s{i}", "p", f"o{i}") for i in range(100))).graph
    prior = Prior(graph, 0, np.zeros(len(graph.profiles.blocks), np.float32), True)
    prior.parts[:, 0] = -40 * prior.parts[:, 2]
    sources, answers = graph.edges(0)
    edges, model = (sources, answers, np.zeros((100, Prior.PARTS))), paths.untrained([], np.zeros(0))
    features, _, _ = paths._rows(graph, 0, model, prior, edges, 1000.0, np.random.default_rng(0))
    assert np.count_nonzero(features.toarray()[:, 0] == -40) > 50


def test_a_graph_of_few_groups_gets_a_low_rank_and_its_factors_do_not_collapse():
    """As in kinship: every pair has one predicate, which follows from the two groups."""
    random = np.random.default_rng(0)
    table = random.integers(12, size=(5, 5))
    triples = [(f"e{a}", f"p{table[a % 5, b % 5]}", f"e{b}") for a in range(70) for b in range(70) if a != b]
    test = triples[::10]
    model = kbsparql.train(store_of(sorted(set(triples) - set(test))), effort="quick", families="latent")
    assert model.info().rank < 48
    assert model.evaluate([tuple(map(ex, triple)) for triple in test]).overall.mrr > 0.95


def contests_with(utility_of):
    random, count = np.random.default_rng(0), 10_000
    rows = random.standard_normal((count, 4, 2), np.float32)
    rows = np.take_along_axis(rows, picks(random, utility_of(rows))[..., None], axis=1)
    bias = np.tile([1.0, 0, 0, 0], count)
    return Contests(rows.reshape(-1, 2), bias, np.full(count, 4), random.integers(3, size=count))


def crossed(contests):
    return interplay_fit.fit(contests, np.zeros(len(contests.bias)), 3, np.random.default_rng(0))


def test_cross_terms_learn_a_product_and_their_leads_add_up():
    vote = Vote(np.zeros((3, 2), np.float32), crossed(contests_with(lambda rows: 2 * rows.prod(axis=2))))
    corners = np.float32([[1, 1], [-1, -1], [1, -1], [-1, 1]])
    scores = vote.scores(1, corners)
    assert scores - scores.mean() == pytest.approx([2, 2, -2, -2], abs=0.5)
    assert vote.leads(1, corners[2], corners[0]) == pytest.approx([0, scores[0] - scores[2]], abs=0.1)


def test_cross_terms_that_do_not_pay_are_dropped():
    assert len(crossed(contests_with(lambda rows: 0 * rows[..., 0])).weights) == 0


def test_the_cross_terms_gradient_matches_finite_differences():
    random, shapes = np.random.default_rng(0), [(3, 4), (4,), (2, 4), (4,)]
    batch = Contests(
        random.standard_normal((9, 3)), random.random(9), np.array([2, 4, 3]), np.array([1, 0, 1])
    )

    def at(flat):
        parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return interplay_fit.loss(
            [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)], batch
        )

    flat = random.standard_normal(28)
    expected = optimize.approx_fprime(flat, lambda flat: at(flat)[0].sum())
    np.testing.assert_allclose(np.concatenate(at(flat)[1], axis=None), expected, atol=1e-4)
