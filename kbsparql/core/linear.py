"""Weighted sums and normalisers. Each gives a row the same bits whatever the batch."""

from typing import Any

import numpy as np

from kbsparql.core.arrays import Array, Weighted
from kbsparql.core.jit import kernel, vector_kernel, vector_part

_LEAST = np.float32(-30.0)


@vector_kernel
def exp_below_zero(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, to about five digits where it matters. Unlike libm's, this vectorises."""
    y = max(x, _LEAST) * np.float32(1 / 32)
    series = np.float32(1 / 24) + y * np.float32(1 / 120)
    series = np.float32(1 / 2) + y * (np.float32(1 / 6) + y * series)
    y = np.float32(1) + y * (np.float32(1) + y * series)
    for _ in range(5):
        y *= y
    return y


@vector_kernel
def log_sum(values: Array) -> float:
    """log Σ exp(values), for float32 values. It is about -1e30 if there are none above that."""
    highest = np.float32(-1e30)
    for i in range(len(values)):
        highest = values[i] if values[i] > highest else highest
    total = np.float32(1e-30)
    for i in range(len(values)):
        total += exp_below_zero(values[i] - highest)
    return highest + np.log(np.float64(total))


@vector_part
def weigh(row: Array, weights: Array) -> float:
    """row @ weights, in float64."""
    total = 0.0
    for j in range(len(weights)):
        total += np.float64(row[j]) * weights[j]
    return total


@kernel
def weigh_rows(rows: Array, weights: Array) -> Array:
    out = np.empty(len(rows))
    for i in range(len(rows)):
        out[i] = weigh(rows[i], weights)
    return out


@vector_part
def hinges(row: Array, bounds: Array, directions: Array, offsets: Array, weights: Array, terms: Array) -> Any:
    """max(0, clip(row, *bounds) @ directions + offsets) @ weights. terms: room for as many as the weights."""
    total = np.float32(0)
    if len(weights):
        for k in range(len(weights)):
            terms[k] = offsets[k]
        for j in range(len(directions)):
            value, direction = min(max(row[j], bounds[0, j]), bounds[1, j]), directions[j]
            for k in range(len(weights)):
                terms[k] += value * direction[k]
        for k in range(len(weights)):
            total += max(terms[k], np.float32(0)) * weights[k]
    return total


@kernel
def weigh_columns(columns: Weighted, weights: Array, height: int) -> Array:
    """The matrix with these columns @ weights. Columns without a weight cost nothing."""
    (first_entry, rows), values = columns
    out = np.zeros((height, weights.shape[1]), np.float32)
    for column in range(len(weights)):
        for k in range(weights.shape[1]):
            weight = weights[column, k]
            if weight != 0:
                for at in range(np.uint64(first_entry[column]), np.uint64(first_entry[column + 1])):
                    out[np.uint32(rows[at]), k] += weight * values[at]
    return out
