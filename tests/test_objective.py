"""The Voted CRF objective, its gradient and its solver."""

import numpy as np
import pytest
from scipy import optimize, sparse, special

from kbsparql.core import rescal
from kbsparql.features import vcrf


def problem(seed, examples=60, features=12):
    """Examples of 2 to 6 rows, whose true answers follow four of the features."""
    random = np.random.default_rng(seed)
    truth = np.append(random.normal(size=4) * 2, np.zeros(features - 4))
    groups = []
    for size in random.integers(2, 7, examples):
        rows = (random.normal(size=(size, features)) * (random.random((size, features)) < 0.6)).astype(
            np.float32
        )
        groups.append(rows[np.argsort(-(rows @ truth + random.gumbel(size=size)))])
    first_row = np.cumsum([0, *map(len, groups)])
    bias = random.normal(size=first_row[-1]).astype(np.float32) / 4
    return np.concatenate(groups), first_row, bias


def numpy_loss(rows, first_row, bias, weights):
    """Eq 3.19 without the penalty: log Σ_y exp(L(y, y_i) + score(y) - score(y_i))."""
    scores = np.split(rows @ weights + bias, first_row[1:-1])
    return np.mean([special.logsumexp((np.arange(len(s)) > 0) + s - s[0]) for s in scores])


def finite_differences(function, at, step=1e-5):
    return np.array([function(at + step * e) - function(at - step * e) for e in np.eye(len(at))]) / (2 * step)


@pytest.mark.parametrize("seed", range(5))
def test_loss_matches_numpy_and_gradient_matches_finite_differences(seed):
    rows, first_row, bias = problem(seed)
    weights = np.random.default_rng(seed).normal(size=rows.shape[1])
    for examples in (
        vcrf.examples_of(sparse.csr_array(rows), first_row, bias),
        vcrf.dense_examples(rows, first_row, bias),
    ):
        loss, gradient = vcrf.loss(examples, weights)
        assert loss == pytest.approx(numpy_loss(rows, first_row, bias, weights), rel=1e-6)
        expected = finite_differences(lambda w: numpy_loss(rows, first_row, bias, w), weights)
        np.testing.assert_allclose(gradient, expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_solver_reaches_the_optimum_that_scipy_finds(seed):
    rows, first_row, bias = problem(seed)
    width = rows.shape[1]
    penalty = np.repeat([0.02, 0.06, 0.15], width // 3)

    def objective(weights):
        return numpy_loss(rows, first_row, bias, weights) + penalty @ np.abs(weights)

    # With w = u - v and u, v ≥ 0 the objective is smooth.
    best = optimize.minimize(
        lambda x: numpy_loss(rows, first_row, bias, x[:width] - x[width:]) + np.tile(penalty, 2) @ x,
        np.zeros(2 * width),
        method="L-BFGS-B",
        bounds=[(0, None)] * (2 * width),
        options={"ftol": 1e-13},
    )
    optimum = best.x[:width] - best.x[width:]
    examples = vcrf.dense_examples(rows, first_row, bias)
    weights = vcrf.fit(examples, penalty, np.full(width, 0.5), 2000, np.random.default_rng(0))
    assert objective(weights) == pytest.approx(best.fun, abs=1e-4)
    np.testing.assert_allclose(weights, optimum, atol=0.02)
    slack = np.abs(vcrf.loss(examples, optimum)[1]) < 0.9 * penalty
    assert slack.any() and (weights[slack] == 0).all()


def test_penalty_grows_with_the_complexity_of_a_family():
    family = np.array([0, 1, 2])
    answers = sparse.csr_array(np.ones((100, 3)))
    penalty = vcrf.Penalty(voted=1, uniform=0.5).per_feature(family, np.log([10, 100, 1000]), answers)
    np.testing.assert_allclose(penalty, (np.sqrt(2 * np.log([10, 100, 1000])) + 0.5) / 10)


@pytest.mark.parametrize("seed", range(3))
def test_latent_gradient_matches_finite_differences(seed):
    random = np.random.default_rng(seed)
    A, core = random.standard_normal((7, 4), np.float32), random.standard_normal((4, 4), np.float32) / 2
    sources, answers = random.integers(7, size=(2, 5), dtype=np.int32)
    rivals, bias = np.array([0, 2, 3, 5], np.int32), random.random(4, np.float32)

    def loss(flat):
        A, core = flat[:28].reshape(7, 4), flat[28:].reshape(4, 4)
        heads, tails = A[sources], A[answers]
        own = np.einsum("mi,ij,mj->m", heads, core, tails)
        others = np.where(rivals == answers[:, None], -np.inf, heads @ core @ A[rivals].T + bias)
        dura = sum((part**2).sum() for part in (heads, tails, heads @ core, tails @ core.T))
        return (special.logsumexp(np.column_stack([own, others]), axis=1) - own).sum() + 0.3 / 2 * dura

    entities = np.concatenate([sources, answers, rivals])
    at_entities, at_core = rescal.gradients(A[entities], core, answers, rivals, bias, np.float32(0.3))
    at_A = np.zeros((7, 4))
    np.add.at(at_A, entities, at_entities)
    expected = finite_differences(loss, np.append(A, core).astype(np.float64))
    np.testing.assert_allclose(np.append(at_A, at_core), expected, atol=2e-3)
