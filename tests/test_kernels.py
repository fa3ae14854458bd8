"""The other kernels, each against plain NumPy."""

import numba
import numpy as np
import pytest
from scipy import sparse, special, stats

from kbsparql.core import linear, lookup, pairs, path_features, rescal, shortlist, standing
from kbsparql.core.arrays import NOBODY, Lists, Reach, Weighted, distinct_rows, ids, offsets_of, ranges
from kbsparql.core.scratch import blank

ENTITIES, NODES = 40, 5
RULES = ids([1, 3, 4])
LIKENESS, HINGES, PLACE = map(numba.njit, (rescal.likeness, linear.hinges, lookup.place))
LINKS_BETWEEN, SPREAD, WIPE = map(numba.njit, (pairs.links_between, pairs.spread, pairs.wipe))

pytestmark = pytest.mark.parametrize("queries", [0, 1, 9])


@pytest.fixture
def random(queries):
    return np.random.default_rng(queries)


@pytest.fixture(autouse=True)
def _scratch_is_left_blank():
    yield
    assert not blank(ENTITIES).any()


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
    touched, sums = path_features.sum_paths(reach, queries, RULES, weights, ENTITIES, blank(ENTITIES))
    features = np.stack([dense > 0, np.sqrt(dense)], axis=-1)[:, RULES]
    by_rule, reached = np.einsum("qnek,nk->qne", features, weights[RULES]), dense[:, RULES] > 0
    strongest = np.pad(by_rule, ((0, 0), (1, 0), (0, 0))).argmax(axis=1)
    expected = by_rule.sum(axis=1), by_rule.max(axis=1, initial=0), reached.sum(axis=1), strongest
    for found, wanted in zip(sums, expected, strict=True):
        np.testing.assert_allclose(spread(touched, found[: len(touched.entities)]), wanted, atol=1e-5)
    assert len(touched.entities) == reached.any(axis=1).sum() and not sums[:, -1].any()


def test_count_hits(random, queries):
    dense, reach = walks(random, queries)
    answers, known = ids(random.integers(ENTITIES, size=queries)), some(random, queries, 0.3)
    hits, misses = path_features.count_hits(reach, NODES, answers, lists_of(known), blank(ENTITIES))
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
    A, vectors = (random.standard_normal((count, 6), np.float32) for count in (ENTITIES, queries))
    entities = ids(random.integers(ENTITIES, size=70))
    np.testing.assert_allclose(
        rescal.score_all(rescal.Compact.of(A), entities, vectors), vectors @ A[entities].T, atol=5e-4
    )


@pytest.mark.parametrize(("picks", "most"), [(9, 3), (3, 3), (9, 9)])
def test_likeness(random, queries, picks, most):
    A = random.standard_normal((ENTITIES, 6), np.float32)
    A /= np.linalg.norm(A, axis=1, keepdims=True)
    others, picks = ids(np.arange(queries)), min(picks, queries)
    picked = others[np.arange(picks) * queries // max(picks, 1)]
    cosines = A[picked[picked != 3][:most]] @ A[20]
    expected = (cosines.mean(), cosines.max()) if queries else (0, 0)
    np.testing.assert_allclose(
        LIKENESS(rescal.Compact.of(3 * A), 20, others, picks, 3, most), expected, atol=1e-4
    )


def test_table(random, queries):
    entities = ids(random.permutation(ENTITIES)[: 4 * queries])
    columns, expected = random.random((2, len(entities)), np.float32), np.zeros((ENTITIES, 2))
    expected[entities] = columns.T
    table = lookup.table(entities, columns)
    np.testing.assert_array_equal([table.rows[PLACE(table, entity)] for entity in range(ENTITIES)], expected)


def test_adagrad(random, queries):
    values, squares = random.standard_normal((5, 3), np.float32), np.ones((5, 3), np.float32)
    rows, gradient = ids(random.integers(5, size=queries)), random.standard_normal((queries, 3), np.float32)
    expected, history = values.copy(), squares.copy()
    for row, slope in zip(rows, gradient, strict=True):
        history[row] += slope**2
        expected[row] -= 0.1 * slope / np.sqrt(history[row])
    rescal.adagrad(values, squares, rows, gradient, np.float32(0.1))
    np.testing.assert_allclose(values, expected, atol=1e-5)


def shortlisted(
    is_touched, paths, prior, pooled, latent, barred, hidden, hidden_prior, targets, suggested=None
):
    pool = shortlist.Pool.of(np.flatnonzero(pooled), prior)
    given = lists_of(is_touched), paths[is_touched], pool, np.ascontiguousarray(latent[:, pooled])
    sources = ids(np.arange(len(paths)))
    suggested = Lists.empty(len(paths)) if suggested is None else lists_of(suggested)
    return shortlist.shortlist(
        *given,
        sources,
        -2.0,
        lists_of(barred),
        hidden,
        hidden_prior,
        suggested,
        lists_of(targets),
        7,
        blank(ENTITIES),
    )


def test_shortlist(random, queries):
    is_touched, barred, targets = (some(random, queries, share) for share in (0.3, 0.1, 0.1))
    paths = random.standard_normal((queries, ENTITIES), np.float32) * is_touched
    prior = special.log_softmax(random.standard_normal(ENTITIES, np.float32))
    latent, pooled = random.standard_normal((queries, ENTITIES), np.float32), random.random(ENTITIES) < 0.6
    hidden, hidden_prior = ids(random.choice(np.flatnonzero(pooled), queries)), -4 * random.random(queries)
    suggested = some(random, queries, 0.04) & ~barred
    rows, reached, listed, totals = shortlisted(
        is_touched, paths, prior, pooled, latent, barred, hidden, hidden_prior, targets, suggested
    )
    is_source, is_hidden = np.eye(ENTITIES, dtype=bool)[:queries], np.eye(ENTITIES, dtype=bool)[hidden]
    by_graph = paths + np.where(is_hidden, hidden_prior[:, None], prior) - 2 * is_source
    both = np.where(barred, -np.inf, by_graph), np.where(barred | is_source | ~pooled, -np.inf, latent)
    np.testing.assert_allclose(totals.T, special.logsumexp(both, axis=2), atol=1e-3)
    keys = np.where(pooled | is_touched | is_source, np.max(both - totals.T[..., None], axis=0), -np.inf)
    keys[suggested] = np.inf
    for query in range(queries):
        own = rows.owners() == query
        assert set(rows.entities[own & listed]) == set(np.argsort(-keys[query])[:7])
        np.testing.assert_array_equal(rows.entities[own & ~listed], np.flatnonzero(targets[query]))
    np.testing.assert_array_equal(
        np.append(paths[is_touched], 0)[reached], paths[rows.owners(), rows.entities]
    )


def test_a_hidden_answer_wins_no_ties(random, queries):
    nothing, flat = some(random, queries, 0), np.zeros((queries, ENTITIES), np.float32)
    prior, everyone = np.full(ENTITIES, -np.log(ENTITIES), np.float32), np.ones(ENTITIES, bool)
    lists = [
        shortlisted(
            nothing, flat, prior, everyone, flat, nothing, hidden, prior[hidden].astype(float), nothing
        )[0]
        for hidden in (ids([NOBODY] * queries), ids([ENTITIES - 1] * queries))
    ]
    assert list(lists[0].entities) == list(lists[1].entities) and list(lists[0].lengths()) == [7] * queries


def test_a_hidden_answer_is_a_candidate_if_it_would_have_been_pooled(queries, random):
    nothing, flat = some(random, queries, 0), np.zeros((queries, ENTITIES), np.float32)
    prior = special.log_softmax(-np.arange(ENTITIES, dtype=np.float32))
    pooled, hidden = np.arange(ENTITIES) < 4, ids([ENTITIES - 1] * queries)
    for hidden_prior, expected in (prior[2], queries), (prior[5], 0):
        priors = np.full(queries, hidden_prior, float)
        rows = shortlisted(nothing, flat, prior, pooled, flat, nothing, hidden, priors, nothing)[0]
        assert np.count_nonzero(rows.entities == ENTITIES - 1) == expected


def test_weighted_sums(random, queries):
    rows, weights = random.standard_normal((queries, 5), np.float32), random.standard_normal(5, np.float32)
    weights[1] = 0
    np.testing.assert_allclose(linear.weigh_rows(rows, weights.astype(float)), rows @ weights, atol=1e-5)
    matrix = sparse.csc_array(rows)
    both = np.column_stack([weights, weights[::-1]])
    found = linear.weigh_columns(Weighted(Lists.of_rows(matrix), matrix.data), both, queries)
    np.testing.assert_allclose(found, rows @ both, atol=1e-5)
    assert linear.log_sum(20 * weights) == pytest.approx(special.logsumexp(20 * weights), abs=1e-3)


def test_hinges(random, queries):
    rows, directions, (offsets, weights) = (
        random.standard_normal(shape, np.float32) for shape in ((queries, 5), (5, 3), (2, 3))
    )
    bounds = np.repeat(np.float32([[-1], [0.5]]), 5, axis=1)
    expected = np.maximum(np.clip(rows, -1, 0.5) @ directions + offsets, 0) @ weights
    found = [HINGES(row, bounds, directions, offsets, weights, np.empty(3, np.float32)) for row in rows]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_closeness(random, queries):
    links = (random.poisson(0.15, (ENTITIES, ENTITIES)) * (1 - np.eye(ENTITIES))).astype(np.float32)
    near, zeros = links + links.T > 0, blank(ENTITIES)
    neighbours, degree = (
        pairs.Neighbours(lists_of(near), np.stack([links[near], links.T[near]]), 11),
        near.sum(1),
    )
    for source in range(queries):
        found = [LINKS_BETWEEN(neighbours, source, other) for other in range(ENTITIES)]
        np.testing.assert_array_equal(found, np.column_stack([links[source], links[:, source]]))
        hidden, listed = links[source].argmax(), np.empty(ENTITIES + 1, np.int32)
        is_linked = links[source] + links[:, source] > np.eye(ENTITIES)[hidden]
        common = (is_linked * (degree <= 11) / np.sqrt(degree)) @ near * (np.arange(ENTITIES) != source)
        count = SPREAD(neighbours, source, hidden, zeros, listed)
        np.testing.assert_allclose(zeros[:ENTITIES], common, atol=1e-5)
        assert sorted(listed[:count]) == list(np.flatnonzero(common))
        WIPE(zeros, listed, count)


def test_standings(random, queries):
    """Each query lists six entities, then asks about one of those and about a stranger."""
    scores = random.integers(4, size=(queries, 8)).astype(float)
    scores[:, 6] = scores[:, 2]
    rows = Lists(offsets_of(np.full(queries, 8)), ids(np.tile([0, 1, 2, 3, 4, 5, 2, 9], queries)))
    features, zeros = np.zeros((8 * queries, 29), np.float32), np.zeros(8 * queries)
    listed, known = np.tile(np.arange(8) < 6, queries), np.zeros(queries, np.int64)
    sides = standing.sides(rows, listed, scores.ravel(), features, np.float32(zeros), known, zeros)
    found = np.column_stack([sides["odds"], sides["rank"], sides["listed"]]).reshape(queries, 8, 3)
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
