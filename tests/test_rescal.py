"""RESCAL's own solvers, on plain arrays, and the benchmark of its published results."""

import gzip
import itertools
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse, special

from benchmarks.rescal import __main__ as runner
from benchmarks.rescal import presidents, speed, tensors
from benchmarks.rescal.cells import Cells, by_als
from benchmarks.rescal.row import Row
from kbsparql.core import logistic as logistic_kernel
from kbsparql.core.arrays import Lists, distinct_rows, ids
from kbsparql.core.slices import Slice, gathered, spread
from kbsparql.features import als, logistic
from kbsparql.parallel import Workers

ENTITIES, PREDICATES = 30, 4


def random_graph(seed):
    """One predicate has few objects, one few subjects, and the last no link. Some rows repeat."""
    random = np.random.default_rng(seed)
    triples = ids(random.integers(0, [ENTITIES, PREDICATES - 1, ENTITIES], (240, 3)))
    triples[triples[:, 1] == 0, 2] %= 5
    triples[triples[:, 1] == 1, 0] %= 5
    X = np.zeros((PREDICATES, ENTITIES, ENTITIES))
    X[triples[:, 1], triples[:, 0], triples[:, 2]] = 1
    return triples, X, sparse.random_array((ENTITIES, 7), density=0.3, rng=random)


def clubs(entities, count=3):
    """Cells (subject, predicate, object): a club's members know each other, and beat the next club's."""
    club = np.arange(entities) % count
    return np.stack([club[:, None] == club, (club[:, None] + 1) % count == club], axis=1)


@pytest.mark.parametrize("predicate", range(PREDICATES))
def test_slice_kernels_match_numpy(predicate):
    triples, X, _ = random_graph(0)
    one = Slice.of(*triples[triples[:, 1] == predicate][:, ::2].T)
    matrix = X[predicate].T if one.is_transposed else X[predicate]
    assert len(one.owners) == min(matrix.any(axis=0).sum(), matrix.any(axis=1).sum())
    A, B = np.random.default_rng(0).standard_normal((2, ENTITIES, 5), np.float32)
    np.testing.assert_allclose(gathered(one.links, A), (matrix @ A)[one.owners], atol=1e-5)
    out = np.zeros_like(A)
    spread(one.owners, one.links, A[one.owners], B[one.owners], out)
    np.testing.assert_allclose(out, A * matrix.any(axis=1)[:, None] + matrix.T @ B, atol=1e-5)


@pytest.mark.parametrize(("seed", "penalty"), [(0, 0.0), (1, 0.5), (2, 3.0)])
def test_als_takes_the_papers_steps(seed, penalty):
    triples, X, D = random_graph(seed)
    tensor, rank = als.Tensor.of(ENTITIES, triples, D, PREDICATES), 4
    start, D, eye = (
        np.random.default_rng(seed).random((ENTITIES, rank), np.float32),
        D.toarray(),
        np.eye(rank),
    )
    with Workers(1) as workers:
        (A, R, V, objective), after = itertools.islice(als.alternate(tensor, start, penalty, workers), 2)
    gram = A.T.astype(float) @ A
    ridge = np.kron(gram, gram) + penalty * np.eye(rank**2)
    np.testing.assert_allclose(
        R.reshape(len(X), -1).T, np.linalg.solve(ridge, (A.T @ X @ A).reshape(len(X), -1).T), atol=1e-4
    )
    np.testing.assert_allclose(V, np.linalg.solve(gram + penalty * eye, A.T @ D), atol=1e-4)
    size = sum((part**2).sum() for part in (A, R, V))
    assert objective == pytest.approx(
        ((X - A @ R @ A.T) ** 2).sum() + ((D - A @ V) ** 2).sum() + penalty * size
    )
    above = sum(x @ A @ r.T + x.T @ A @ r for x, r in zip(X, R, strict=True)) + D @ V.T
    expected = above @ np.linalg.inv(
        sum(r @ gram @ r.T + r.T @ gram @ r for r in R) + V @ V.T + penalty * eye
    )
    np.testing.assert_allclose(after.A @ after.A.T, expected @ expected.T, atol=5e-3)  # up to a rotation


def test_the_start_spans_the_leading_eigenvectors():
    triples, X, _ = random_graph(3)
    values, vectors = np.linalg.eigh((X + X.transpose(0, 2, 1)).sum(axis=0))
    with Workers(1) as workers:
        start = als.eigenvector_start(als.Tensor.of(ENTITIES, triples), 3, 0, workers)
    cosines = vectors[:, np.argsort(-abs(values))[:3]].T @ start / np.linalg.norm(start, axis=0)
    np.testing.assert_allclose(abs(cosines), np.eye(3), atol=0.02)


@pytest.mark.parametrize("rank", [3, 8, 100])
def test_als_recovers_a_tensor_of_low_rank_even_with_rank_to_spare(rank):
    ones = clubs(ENTITIES)
    A, R, *_ = als.factorise(ENTITIES, ids(np.argwhere(ones)), rank=rank, penalty=0)
    assert A.shape == (ENTITIES, min(rank, ENTITIES))
    np.testing.assert_allclose(A @ R @ A.T, ones.transpose(1, 0, 2), atol=1e-2)


def test_attributes_place_an_entity_without_links():
    ones = clubs(ENTITIES)
    ones[0] = ones[:, :, 0] = False
    badges = sparse.csr_array(np.eye(3)[np.arange(ENTITIES) % 3])
    A, R, *_ = als.factorise(ENTITIES, ids(np.argwhere(ones)), badges, rank=3)
    assert np.argmax(A[0] @ R[1] @ A.T) % 3 == 1
    assert not als.factorise(ENTITIES, ids(np.argwhere(ones)), rank=3).A[0].any()


def test_memory_does_not_grow_with_entities_times_predicates():
    entities, rank = 20_000, 8
    triples = ids(np.random.default_rng(0).integers(0, [entities, 200, entities], (5000, 3)))
    als.factorise(ENTITIES, random_graph(0)[0], rank=2, iterations=1)  # loading kernels takes memory
    tracemalloc.start()
    als.factorise(entities, triples, rank=rank, iterations=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25 * entities * rank * 4


def test_logistic_gradients_match_numpy():
    random = np.random.default_rng(0)
    A, core = random.standard_normal((9, 4), np.float32), random.standard_normal((4, 4), np.float32)
    owners, rivals, links = (
        ids([0, 3, 4]),
        ids([1, 2, 3, 7]),
        Lists(np.array([0, 2, 2, 4]), ids([2, 8, 0, 7])),
    )
    weights, rival_weights = random.random(3, np.float32), random.random(4, np.float32)
    entities = np.concatenate([owners, links.entities, rivals])
    at_rows, at_core = logistic_kernel.gradients(
        A[entities], core, np.float32(-1), links, weights, rivals, rival_weights
    )
    chance, slopes = special.expit(A @ core @ A.T - 1), np.zeros((9, 9))
    slopes[np.ix_(owners, rivals)] = chance[np.ix_(owners, rivals)] * np.outer(weights, rival_weights)
    ones = owners[links.owners()], links.entities
    slopes[ones] = chance[ones] - 1
    at_A = np.zeros_like(A)
    np.add.at(at_A, entities, at_rows)
    np.testing.assert_allclose(at_A, slopes @ A @ core.T + slopes.T @ A @ core, atol=1e-3)
    np.testing.assert_allclose(at_core, A.T @ slopes @ A, atol=1e-3)


@pytest.mark.parametrize("entities", [ENTITIES, 390], ids=["every zero", "sampled zeros"])
def test_logistic_factors_give_probabilities(entities):
    ones = clubs(entities) & (np.random.default_rng(0).random((entities, 2, entities)) < 0.3)
    ones[entities // 2 :] = False  # rows that no slice owns must count as zeros too
    with Workers(1) as workers:
        settings = {"rank": 16, "penalty": 1, "passes": 80, "seed": 0, "predicate_count": 2}
        A, R, offsets = logistic.factorise(entities, ids(np.argwhere(ones)), **settings, workers=workers)
    chance, possible = special.expit(A @ R @ A.T + offsets[:, None, None]).transpose(1, 0, 2), clubs(entities)
    possible[entities // 2 :] = False
    assert chance[possible].mean() == pytest.approx(0.3, abs=0.06)
    assert chance[~possible].mean() < 0.02


def test_the_benchmarks_objective_is_the_solvers():
    triples = distinct_rows(*random_graph(0)[0].T)
    found = als.factorise(ENTITIES, triples, rank=4, penalty=2)
    assert speed.objective(triples, found.A, found.R, 2) == pytest.approx(found.objective, rel=1e-5)


def test_no_solver_sees_a_test_cell_of_the_tensor():
    ones = clubs(ENTITIES)
    cells = Cells(ones, np.ones_like(ones))
    test = cells.folds(10)[0]

    def solve(given, rank, penalty):
        assert not given.ones.flat[test].any()
        return by_als(given, rank, penalty)

    areas = tensors.tested(tensors.Method("", solve, (3,), (1000, 1)), cells, test)
    assert areas == pytest.approx((1, 1))


def test_the_presidents_links_tell_the_party(tmp_path):
    def person(name, party, more=""):
        return f'<r:Description r:about="x:{name}"><d:party r:resource="x:{party}"/>{more}</r:Description>'

    served = '<d:president r:resource="x:p{}"/>'.format
    people = (person(f"p{n}", n % 2) + person(f"v{n}", n % 2, served(n)) for n in range(20))
    spaces = 'xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:d="http://dbpedia.org/ontology/"'
    (path := tmp_path / "p.gz").write_bytes(
        gzip.compress(f"<r:RDF {spaces}>{''.join(people)}</r:RDF>".encode())
    )
    cells = presidents.read(path)
    assert cells.known.sum() == 40 * 2 and cells.ones[cells.known].sum() == 40

    def area(graph):
        return presidents.cross_validated(graph, lambda train, _: by_als(train, 5, 0.1))

    assert area(cells) > 0.2 + max(
        area(presidents.unlinked(cells)), presidents.cross_validated(cells, presidents.majority)
    )


def test_the_runner_prints_each_protocol_once(tmp_path, monkeypatch):
    rows = [Row("a", "F1", 0.5, 0.75, "Halves."), Row("b", "F1", 1, None, "Halves.")]
    monkeypatch.setitem(runner.TASKS, "tensors", lambda _: iter(rows))
    lines = CliRunner().invoke(runner.main, [str(tmp_path), "--task", "tensors"]).stdout.splitlines()
    assert lines[2:] == ["| a | F1 | 0.500 | 0.750 | 1 |", "| b | F1 | 1.000 | none | 1 |", "", "1. Halves."]
    missing = CliRunner().invoke(runner.main, [str(tmp_path), "--task", "presidents"])
    assert missing.exit_code == 2 and "us-presidents" in missing.stderr
