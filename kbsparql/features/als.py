"""RESCAL-ALS (Nickel et al. 2011 and 2012), on plain arrays.

It minimises Σ_k |X_k - A R_k Aᵀ|² + |D - A V|² + penalty · (|A|² + Σ_k |R_k|² + |V|²), where X_k is the
adjacency matrix of predicate k and D holds the entities' attributes.
"""

import itertools
from collections.abc import Iterator
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse

from kbsparql.core.arrays import Array
from kbsparql.core.slices import Slice, gathered, slices_of, spread
from kbsparql.graph.hierarchy import incidence
from kbsparql.parallel import Workers, progress, random_stream

_SPARE_VECTORS = 10
_POWER_STEPS = 4
_UNDER_WAY = 8  # slices
_NOISE = 1e-6  # of the largest eigenvalue; float32 cannot tell a smaller one from zero
_TINY = 1e-15  # what decays further would soon be subnormal, which many processors are slow at


class Factorisation(NamedTuple):
    """All float32. The columns of A are orthogonal, the longest first."""

    A: Array  # (entities, rank)
    R: Array  # (predicates, rank, rank)
    V: Array  # (rank, attributes)
    objective: float


class Tensor(NamedTuple):
    """What is factorised."""

    slices: list[Slice]
    D: sparse.csr_array  # float32 (entities, attributes)

    @staticmethod
    def of(
        entity_count: int,
        triples: Array,
        attributes: sparse.sparray | None = None,
        predicate_count: int | None = None,
    ) -> Tensor:
        count = int(triples[:, 1].max(initial=-1)) + 1 if predicate_count is None else predicate_count
        D = sparse.csr_array((entity_count, 0) if attributes is None else attributes, dtype=np.float32)
        return Tensor(slices_of(triples, count), D)


def factorise(
    entity_count: int,
    triples: Array,
    attributes: sparse.sparray | None = None,
    *,
    rank: int,
    penalty: float = 1.0,
    iterations: int = 50,
    seed: int = 0,
    tolerance: float = 1e-4,
    predicate_count: int | None = None,
    workers: Workers | None = None,
) -> Factorisation:
    """Update A up to `iterations` times, or until the objective changes by less than `tolerance` of itself.

    triples: int32 rows of subject, predicate and object, whose range the caller has checked.
    attributes: (entities, any), of any weights. The rank is at most the number of entities.
    Without `workers` it uses one thread; their number does not change the result.
    """
    tensor = Tensor.of(entity_count, triples, attributes, predicate_count)
    with nullcontext(workers) if workers else Workers(1) as pool:
        found = alternate(tensor, eigenvector_start(tensor, rank, seed, pool), penalty, pool)
        return settled(found, iterations, tolerance)


def settled(found: Iterator[Factorisation], iterations: int, tolerance: float) -> Factorisation:
    """The best of them, since an update of A is not bound to lower the objective."""
    best = next(found)
    last = best.objective
    for now in progress("Latent factors", iterations, itertools.islice(found, iterations)):
        best = min(best, now, key=lambda one: one.objective)
        if abs(last - now.objective) <= tolerance * last:
            break
        last = now.objective
    return best


def eigenvector_start(tensor: Tensor, rank: int, seed: int, workers: Workers) -> Array:
    """The leading eigenvectors of S = Σ_k X_k + X_kᵀ, by subspace iteration on S² + D Dᵀ."""
    D, count = tensor.D, tensor.D.shape[0]
    nobody = [np.empty(0, np.int32)]
    X = incidence(
        np.concatenate(nobody + [np.repeat(one.owners, one.links.lengths()) for one in tensor.slices]),
        np.concatenate(nobody + [one.links.entities for one in tensor.slices]),
        (count, count),
    )
    S = X + X.T

    def step(vectors: Array) -> Array:
        product = S @ (S @ vectors) + D @ (D.T @ vectors)
        return scipy.linalg.qr(product, mode="economic", overwrite_a=True, check_finite=False)[0]

    width = min(rank + _SPARE_VECTORS, count)
    basis = random_stream(seed, "eigenvectors").standard_normal((count, width), np.float32)
    for _ in range(_POWER_STEPS):
        basis = workers.run(lambda: step(basis))  # noqa: B023
    linked, held = S @ basis, D.T @ basis
    squares, turn = _eigen(linked.T @ linked + held.T @ held)
    # At unit length the penalty would wipe out components before they have grown.
    return basis @ (turn * np.maximum(squares, 1) ** 0.25)[:, :rank]


def alternate(tensor: Tensor, A: Array, penalty: float, workers: Workers) -> Iterator[Factorisation]:
    """Endless: A with the cores that are best for it, then the same after each update of A."""
    total = sum(len(one.links.entities) for one in tensor.slices) + float(tensor.D.power(2).sum())
    while True:
        # With A = U Σ Wᵀ turned into U Σ, the SVD-based update of a core is one product by entry.
        squares, turn = _eigen(A.T @ A)
        A = A @ (turn * (squares > 0))
        A[np.abs(A) < _TINY] = 0
        R, explained, numerator, denominator = _sweep(tensor.slices, A, squares, penalty, workers)
        projected = (tensor.D.T @ A).T
        V = projected * _inverse(squares + penalty)[:, None]
        explained += _inner(V, projected)
        yield Factorisation(A, R, V, total - explained + penalty * float(squares.sum()))
        if V.size:
            numerator += tensor.D @ V.T
        values, vectors = _eigen(denominator + V @ V.T)
        A = numerator @ ((vectors * _inverse(values + penalty)) @ vectors.T)


def _sweep(
    slices: list[Slice], A: Array, squares: Array, penalty: float, workers: Workers
) -> tuple[Array, float, Array, Array]:
    """One pass gives the cores, how much they take off the objective, and both sides of A's next update."""
    scale, lengths = _inverse(np.outer(squares, squares) + penalty), np.sqrt(squares)
    R = np.empty((len(slices), *scale.shape), np.float32)

    def solve(predicate: int) -> tuple[float, Array, Array, Array]:
        one = slices[predicate]
        own, linked = A[one.owners], gathered(one.links, A)
        projected = own.T @ linked
        core = projected * scale
        R[predicate] = core.T if one.is_transposed else core
        wide, tall = core * lengths, core.T * lengths
        return _inner(core, projected), wide @ wide.T + tall @ tall.T, linked @ core.T, own @ core

    explained, numerator, denominator = 0.0, np.zeros_like(A), np.zeros(scale.shape)
    solved = workers.ahead(solve, iter(range(len(slices))), _UNDER_WAY)
    for one, (gain, gram, to_owners, to_linked) in zip(slices, solved, strict=True):
        spread(one.owners, one.links, to_owners, to_linked, numerator)
        explained, denominator = explained + gain, denominator + gram
    return R, explained, numerator, denominator


def _eigen(gram: Array) -> tuple[Array, Array]:
    """Largest first, and zero for what is only rounding."""
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    values[values < max(_NOISE * values.max(initial=0), _TINY)] = 0
    return values[::-1].astype(np.float32), vectors[:, ::-1].astype(np.float32)


def _inverse(values: Array) -> Array:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def _inner(one: Array, other: Array) -> float:
    return float((one * other).sum(dtype=np.float64))
