"""Fitting one log-linear stage by the Voted CRF objective (Dahlgren 2017, Eq 3.19)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kbsparql.core import solver
from kbsparql.core.arrays import Array, Examples
from kbsparql.features.choice import is_better
from kbsparql.parallel import blocks, checkpoint

_BATCH = 4
_LEAST_TO_CHOOSE = 150
_PENALTY_STEP = 4.0
_ENTRIES_PER_CALL = 30_000_000


@dataclass(frozen=True)
class Penalty:
    """The L1 weight λ·r_k + β of family k, with λ and β in units of 1 / √examples."""

    voted: float
    uniform: float

    def per_feature(self, family: Array, log_sizes: Array, answers: sparse.csr_array) -> Array:
        """family[j] is feature j's family, which has exp(log_sizes[k]) possible features.

        The complexity r_k = √(log(possible features) · active features) keeps the terms of the
        thesis's Table 6; active features are counted on the true `answers`.
        """
        examples = answers.shape[0]
        active = np.bincount(family[answers.indices], minlength=len(log_sizes)) / examples
        complexity = np.sqrt(log_sizes * (1 + active))
        return (self.voted * complexity[family] + self.uniform) / math.sqrt(examples)


def examples_of(rows: sparse.csr_array, first_row: Array, bias: Array) -> Examples:
    return Examples(
        np.asarray(first_row, np.int64),
        np.asarray(bias, np.float32),
        np.asarray(rows.indptr, np.int64),
        np.asarray(rows.indices, np.int32),
        np.asarray(rows.data, np.float32),
    )


def _scratch(examples: Examples) -> Array:
    return np.empty(np.diff(examples.first_row).max(initial=0))


def loss(examples: Examples, weights: Array) -> tuple[float, Array]:
    """The smooth part of the objective, which is the mean loss, and its gradient."""
    count = len(examples.first_row) - 1
    gradient = np.zeros(len(weights))
    total = solver.add_gradient(examples, np.arange(count), weights, gradient, _scratch(examples))
    return total / count, gradient / count


def chosen_penalty(
    examples: Examples,
    penalty: Array,
    rate: Array,
    epochs: int,
    random: np.random.Generator,
    depth: Array | None = None,
) -> Array:
    """The multiple of `penalty` that does best on a fifth of the examples, when fitted on the rest.

    depth: per feature, such as a path's length. The deepest are barred for as long as that is better.
    """
    count = len(examples.first_row) - 1
    if count < _LEAST_TO_CHOOSE:
        return penalty
    fitted_on, seed = count - count // 5, random.integers(1 << 62)
    part = examples._replace(first_row=examples.first_row[: fitted_on + 1])

    def held_out_losses(tried: Array) -> Array:
        weights = fit(part, tried, rate, epochs, np.random.default_rng(seed))
        return solver.losses(examples, np.arange(fitted_on, count), weights, _scratch(examples))

    best, least = penalty, held_out_losses(penalty)

    def improves(tried: Array) -> bool:
        nonlocal best, least
        found = held_out_losses(tried)
        if better := is_better(least - found):
            best, least = tried, found
        return better

    if not improves(penalty / _PENALTY_STEP) and improves(penalty * _PENALTY_STEP):
        improves(best * _PENALTY_STEP)
    if depth is not None:
        for deepest in range(depth.max(), 1, -1):
            if not improves(np.where(depth >= deepest, np.inf, best)):
                break
    return best


def fit(
    examples: Examples,
    penalty: Array,
    rate: Array,
    epochs: int,
    random: np.random.Generator,
    lowest: Array | None = None,
) -> Array:
    """Minimise the mean loss + Σ_j penalty[j]·|w_j|. Weights that do not pay are exactly zero."""
    count = len(examples.first_row) - 1
    # A step visits every weight, so it should also cover about as many entries.
    entries = max(1, examples.first_entry[examples.first_row[-1]] // max(1, count))
    batch = max(_BATCH, len(penalty) // entries)
    lowest = np.full(len(penalty), -np.inf) if lowest is None else lowest
    state, slope, seen = np.zeros((3, len(penalty))), _scratch(examples), 0
    order = random.permuted(np.tile(np.arange(count), (epochs, 1)), axis=1).ravel()
    for block in blocks(len(order), batch * max(1, _ENTRIES_PER_CALL // (entries * batch))):
        checkpoint()
        solver.ftrl_steps(examples, order[block], batch, penalty, rate, lowest, seen, state, slope)
        seen += len(order[block])
    return state[0].copy()


def dense_examples(rows: Array, first_row: Array, bias: Array) -> Examples:
    count, width = rows.shape
    return Examples(
        np.asarray(first_row, np.int64),
        np.asarray(bias, np.float32),
        np.arange(count + 1, dtype=np.int64) * width,
        np.tile(np.arange(width, dtype=np.int32), count),
        np.asarray(rows, np.float32).ravel(),
    )
