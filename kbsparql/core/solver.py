"""The Voted CRF objective (Dahlgren 2017, Eq 3.19) and its solver."""

import numpy as np

from kbsparql.core.arrays import Array, Examples
from kbsparql.core.jit import kernel, vector_kernel

MARGIN = 1.0
"""The 0-1 loss: every wrong answer is handed this much score."""


@vector_kernel
def _example_loss(examples: Examples, example: int, weights: Array, slope: Array) -> float:
    """log Σ_y exp(L(y, y_i) + w·Ψ(y) - w·Ψ(y_i)). Leaves d loss / d score of each row in `slope`."""
    first, first_entry = examples.first_row[example], examples.first_entry
    rows = examples.first_row[example + 1] - first
    highest = -1e300
    for i in range(rows):
        score = examples.bias[first + i] + (MARGIN if i else 0.0)
        for entry in range(np.uint64(first_entry[first + i]), np.uint64(first_entry[first + i + 1])):
            score += weights[np.uint32(examples.columns[entry])] * examples.values[entry]
        slope[i] = score
        highest = max(highest, score)
    true_score, total = slope[0], 0.0
    for i in range(rows):
        slope[i] = np.exp(slope[i] - highest)
        total += slope[i]
    for i in range(rows):
        slope[i] /= total
    slope[0] -= 1.0
    return highest + np.log(total) - true_score


@kernel
def losses(examples: Examples, chosen: Array, weights: Array, slope: Array) -> Array:
    out = np.empty(len(chosen))
    for i in range(len(chosen)):
        out[i] = _example_loss(examples, chosen[i], weights, slope)
    return out


@kernel
def add_gradient(examples: Examples, chosen: Array, weights: Array, gradient: Array, slope: Array) -> float:
    """Add the chosen examples' loss gradient to `gradient`, and return their summed loss.

    `slope` is scratch space, as long as the longest example.
    """
    loss, first_entry = 0.0, examples.first_entry
    for example in chosen:
        loss += _example_loss(examples, example, weights, slope)
        first = examples.first_row[example]
        for row in range(first, examples.first_row[example + 1]):
            pull = slope[row - first]
            for entry in range(np.uint64(first_entry[row]), np.uint64(first_entry[row + 1])):
                gradient[np.uint32(examples.columns[entry])] += pull * examples.values[entry]
    return loss


@kernel
def ftrl_steps(
    examples: Examples,
    order: Array,
    batch: int,
    penalty: Array,
    rate: Array,
    lowest: Array,
    seen: int,
    state: Array,
    slope: Array,
) -> None:
    """FTRL-proximal (McMahan et al. 2013) on mean loss + Σ_j penalty[j]·|w_j|, in place, for w ≥ lowest.

    state: float64 (3, features), the rows being w, the adjusted gradient sum z and the sum of
    squared gradients. `seen` examples came before these. A weight is exactly zero for as long as
    |z| stays within the penalty accumulated so far.
    """
    weights, z, squares = state[0], state[1], state[2]
    gradient = np.zeros(len(weights))
    for start in range(0, len(order), batch):
        chosen = order[start : start + batch]
        add_gradient(examples, chosen, weights, gradient, slope)
        seen += len(chosen)
        for j in range(len(weights)):
            before = np.sqrt(squares[j])
            squares[j] += gradient[j] * gradient[j]
            after = np.sqrt(squares[j])
            z[j] += gradient[j] - (after - before) / rate[j] * weights[j]
            gradient[j] = 0.0
            excess = max(abs(z[j]) - seen * penalty[j], 0.0)
            weights[j] = max((-excess if z[j] > 0 else excess) * rate[j] / (1.0 + after), lowest[j])
