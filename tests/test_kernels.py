"""The other kernels, each against plain NumPy."""

import numpy as np
import pytest
from scipy import sparse, special, stats

from kbsparql.core import path_features, rescal, shortlist
from kbsparql.core.arrays import NOBODY, Lists, Reach, distinct_rows, ids, offsets_of, ranges

ENTITIES, NODES = 40, 5
RULES = ids([1, 3, 4])

pytestmark = pytest.mark.parametrize("queries", [0, 1, 9])


@pytest.fixture
def random(queries):
    return np.random.default_rng(queries)


def lists_of(mask):
    return Lists(offsets_of(mask.sum(axis=1)), ids(np.nonzero(mask)[1]))


def some(random, queries, share):
    return random.random((queries, ENTITIES)) < share


def walks(random, queries):
    """Dense probabilities (queries, nodes, entities), and the same as a Reach."""
    dense = random.random((queries, NODES, ENTITIES), np.float32) * (
        random.random((queries, NODES, ENTITIES)) < 0.2
    )
    return dense, Reach(*lists_of(dense.reshape(-1, ENTITIES) > 0), dense[dense > 0])


def spread(listed, values):
    dense = np.zeros((len(listed.offsets) - 1, ENTITIES))
    dense[listed.owners(), listed.entities] = values
    return dense


def test_sum_paths(random, queries):
    dense, reach = walks(random, queries)
    weights = random.standard_normal((NODES, 2), np.float32)
    touched, scores = path_features.sum_paths(reach, queries, RULES, weights, ENTITIES)
    features = np.stack([dense > 0, np.sqrt(dense)], axis=-1)[:, RULES]
    np.testing.assert_allclose(
        spread(touched, scores), np.einsum("qnek,nk->qe", features, weights[RULES]), atol=1e-5
    )
    assert len(scores) == dense[:, RULES].any(axis=1).sum()


def test_count_hits(random, queries):
    dense, reach = walks(random, queries)
    answers, known = ids(random.integers(ENTITIES, size=queries)), some(random, queries, 0.3)
    hits, misses = path_features.count_hits(reach, NODES, answers, lists_of(known), ENTITIES)
    np.testing.assert_array_equal(hits, dense[np.arange(queries), :, answers])
    np.testing.assert_array_equal(misses, ((dense > 0) & ~known[:, None]).sum(axis=2))


def test_path_rows(random, queries):
    dense, reach = walks(random, queries)
    rows = lists_of(some(random, queries, 0.3))
    found = path_features.path_rows(
        reach, NODES, RULES, rows, np.zeros(len(rows.entities), np.float32), ENTITIES
    )
    matrix = sparse.csr_array((found.values, found.columns, found.first_entry), shape=(len(rows.entities), 6))
    chance = dense[rows.owners(), :, rows.entities][:, RULES]
    np.testing.assert_allclose(
        matrix.toarray(), np.stack([chance > 0, np.sqrt(chance)], -1).reshape(-1, 6), atol=1e-6
    )


def test_sampled_rivals_stand_for_all_rivals(random, queries):
    is_touched, known = some(random, queries, 0.5), some(random, queries, 0.1)
    answers = ids(random.integers(ENTITIES, size=queries))
    known[np.arange(queries), answers] = True
    scores, prior = random.standard_normal(is_touched.sum(), np.float32), random.standard_normal(ENTITIES)
    total, rounds = np.zeros((queries, ENTITIES)), 4000
    for _ in range(rounds):
        draws = ids(random.integers(ENTITIES, size=(queries, 10)))
        given = lists_of(is_touched), scores, answers, lists_of(known), prior, draws
        rows, bias = path_features.sample_rivals(
            *given, np.full(draws.shape, np.log(4)), 8, random.random(queries)
        )
        np.add.at(total, (rows.owners(), rows.entities), np.exp(bias))
    np.testing.assert_array_equal(rows.entities[rows.offsets[:-1]], answers)
    total[np.arange(queries), answers] -= rounds
    np.testing.assert_allclose(total / rounds, ~known, atol=0.25)


def test_rescal_products(random, queries):
    A, core = random.standard_normal((ENTITIES, 6), np.float32), random.standard_normal((6, 6), np.float32)
    sources, listed = ids(random.integers(ENTITIES, size=queries)), some(random, queries, 0.3)
    vectors = rescal.project(A, core, sources)
    expected = A[sources] @ core @ A.T
    np.testing.assert_allclose(rescal.dot_all(A, vectors), expected, atol=1e-4)
    np.testing.assert_allclose(rescal.dot_listed(A, vectors, lists_of(listed)), expected[listed], atol=1e-4)


def test_likeness(random, queries):
    A = random.standard_normal((ENTITIES, 6), np.float32)
    known, listed = some(random, queries, 0.05), some(random, queries, 0.3)
    products = [A[known[query]] @ A[entity] for query, entity in zip(*np.nonzero(listed), strict=True)]
    expected = np.reshape([(row.mean(), row.max()) if len(row) else (0, 0) for row in products], (-1, 2))
    np.testing.assert_allclose(rescal.likeness(A, lists_of(known), lists_of(listed), 99), expected, atol=1e-4)


def test_adagrad(random, queries):
    values, squares = random.standard_normal((5, 3), np.float32), np.ones((5, 3), np.float32)
    rows, gradient = ids(random.integers(5, size=queries)), random.standard_normal((queries, 3), np.float32)
    expected, history = values.copy(), squares.copy()
    for row, slope in zip(rows, gradient, strict=True):
        history[row] += slope**2
        expected[row] -= 0.1 * slope / np.sqrt(history[row])
    rescal.adagrad(values, squares, rows, gradient, np.float32(0.1))
    np.testing.assert_allclose(values, expected, atol=1e-5)


def test_shortlist(random, queries):
    is_touched, barred, targets = (some(random, queries, share) for share in (0.3, 0.1, 0.1))
    paths = random.standard_normal((queries, ENTITIES), np.float32) * is_touched
    prior = special.log_softmax(random.standard_normal(ENTITIES))
    latent, sources = random.standard_normal((queries, ENTITIES), np.float32), ids(np.arange(queries))
    rows, row_paths, listed, totals = shortlist.shortlist(
        *(lists_of(is_touched), paths[is_touched], prior, np.exp(prior), ids(np.arange(ENTITIES)), latent),
        *(
            sources,
            -2.0,
            lists_of(barred),
            np.full(queries, NOBODY, np.int32),
            np.zeros(queries),
            lists_of(targets),
            7,
        ),
    )
    is_source = np.eye(ENTITIES, dtype=bool)[sources]
    by_graph = np.where(barred, -np.inf, paths + prior - 2 * is_source)
    by_latent = np.where(barred | is_source, -np.inf, latent)
    for query in range(queries):
        both = by_graph[query], by_latent[query]
        np.testing.assert_allclose(totals[query], [special.logsumexp(part) for part in both], atol=1e-5)
        best = np.argsort(-np.maximum(*map(special.log_softmax, both)))[:7]
        own = rows.owners() == query
        assert set(rows.entities[own & listed]) == set(best)
        np.testing.assert_array_equal(rows.entities[own & ~listed], np.flatnonzero(targets[query]))
    np.testing.assert_array_equal(row_paths, paths[rows.owners(), rows.entities])


def test_standings(random, queries):
    """Each query lists six entities, then asks about one of those and about a stranger."""
    scores = random.integers(4, size=(queries, 8)).astype(float)
    scores[:, 6] = scores[:, 2]
    rows = Lists(offsets_of(np.full(queries, 8)), ids(np.tile([0, 1, 2, 3, 4, 5, 2, 9], queries)))
    found = shortlist.standings(rows, np.tile(np.arange(8) < 6, queries), scores.ravel()).reshape(
        queries, 8, 3
    )
    for own, result in zip(scores, found, strict=True):
        chance = special.softmax(own[:6])
        np.testing.assert_allclose(result[:6, 0], special.logit(chance), atol=1e-6)
        np.testing.assert_array_equal(result[:6, 1], stats.rankdata(-own[:6]))
        np.testing.assert_array_equal(result[6], result[2])
        assert list(result[7, 1:]) == [stats.rankdata(-np.delete(own, 6))[-1], 0]


def test_array_helpers(random, queries):
    rows = random.integers(3, size=(5 * queries, 2))
    np.testing.assert_array_equal(distinct_rows(*rows.T), np.unique(rows, axis=0))
    assert list(ranges(*rows.T)) == [i for start, length in rows for i in range(start, start + length)]
