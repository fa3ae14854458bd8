"""Estimating how much of the graph is missing, from the surest candidates.

Held-out links look like missing ones. So in any bin of candidates, the missing links number
ρ / (1 - ρ) times the stated links that would fall there. They cannot outnumber the bin's unstated
candidates, which bounds ρ. The bound is tight only where the candidates are certain, and it errs
towards too much confidence, so it is trusted only where a rule governs much of a predicate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.model.sample import Sample

_SIGMAS_TO_CHOOSE = 3.0  # the lowest of many noisy bounds is too low, unless noise counts heavily
_SIGMAS_TO_GROW = 0.7
_SIGMAS_TO_DIFFER = 2.0
_SIGMAS_TO_CONFIRM = 3.0  # at 2, one pair of equal shares in twenty would fail to agree
_LEAST_HELD_OUT = 10
_LEAST_COVERAGE = 0.3
_BROAD_COVERAGE = 0.6
_ANCHOR_QUANTILE = 0.25
_MOST_ODDS = 0.5
_MOST_UNCONFIRMED_ODDS = 0.15
_COMPLETE_ODDS = 0.002
_MOST_GUESSED_ODDS = 0.03


@dataclass(frozen=True)
class _Bin:
    """A predicate's top candidates: `held` held-out links, which stand for `stated` links and are
    a share `coverage` of all held out, and an estimated `unstated` others."""

    held: int
    coverage: float
    stated: float
    unstated: float
    error: float  # the standard error of the odds

    @property
    def odds(self) -> float:
        return self.unstated / self.stated


def _surest_bin(score: Array, sample: Sample) -> _Bin | None:
    """The top bin whose bound is lowest once sampling error is counted against it."""
    if not sample.is_held_out.any():
        return None
    order = np.argsort(-score, kind="stable")
    weight = np.where(sample.is_held_out, 0.0, sample.weight)[order]
    held, unstated = np.cumsum(sample.is_held_out[order]), np.cumsum(weight)
    stated = np.maximum(held, 1e-9) / sample.held_out_share
    # Each fold sees the same unstated pairs, so a weight below 1 does not make the count any surer.
    one_more = max(weight[weight > 0][:20].mean() if weight.any() else 1.0, 1.0)
    variance = np.cumsum(weight * np.maximum(weight, 1)) + one_more**2 + unstated**2 / np.maximum(held, 1)
    error = np.sqrt(variance) / stated
    bound = unstated / stated + _SIGMAS_TO_CHOOSE * error
    bound[:-1][np.diff(score[order]) == 0] = np.inf  # a bin cannot end inside a tie
    bound[held < min(_LEAST_COVERAGE * sample.held_out, held[-1])] = np.inf
    at = int(np.argmin(bound))
    # Grow the bin for as long as its odds stay level, which takes the luck out of the choice.
    level = np.isfinite(bound) & (
        unstated / stated <= unstated[at] / stated[at] + _SIGMAS_TO_GROW * error[at] * (unstated[at] > 0)
    )
    at = int(np.argmax(np.where(level, held, -1))) if level.any() else at
    return _Bin(int(held[at]), held[at] / sample.held_out, stated[at], unstated[at], error[at])


def _graph_odds(bins: Sequence[_Bin]) -> float:
    governed = [
        b
        for b in bins
        if b.held >= _LEAST_HELD_OUT and b.coverage >= _LEAST_COVERAGE and b.odds <= _MOST_ODDS
    ]
    # A complete predicate says nothing about the others, so only those with gaps count.
    with_gaps = [b for b in governed if b.odds > _COMPLETE_ODDS and b.unstated >= 1]
    some_complete = len(with_gaps) < len(governed)
    guess = _COMPLETE_ODDS if some_complete else _MOST_GUESSED_ODDS
    if not with_gaps:
        return guess
    # Every bound is at least the truth, so take a low one; but not the lowest, which is mostly luck.
    with_gaps.sort(key=lambda b: b.odds)
    say = np.cumsum([b.held * b.coverage**2 for b in with_gaps])
    anchor = with_gaps[np.searchsorted(say, _ANCHOR_QUANTILE * say[-1])]
    sigmas = [abs(b.odds - anchor.odds) / np.hypot(b.error, anchor.error) for b in with_gaps]
    agreeing = [b for b, apart in zip(with_gaps, sigmas, strict=True) if apart <= _SIGMAS_TO_DIFFER]
    odds = sum(b.unstated for b in agreeing) / sum(b.stated for b in agreeing)
    # The exceptions of a weak rule look like gaps, so the estimate needs more than one sign.
    is_broad = max(b.coverage for b in agreeing) >= _BROAD_COVERAGE
    if sum(apart <= _SIGMAS_TO_CONFIRM for apart in sigmas) > 1:
        return odds if is_broad or not some_complete else min(odds, guess)
    return odds if is_broad and odds <= _MOST_UNCONFIRMED_ODDS else min(odds, guess)


def missing_odds(scores: Sequence[Array], samples: Sequence[Sample]) -> list[float]:
    """ρ / (1 - ρ) for each predicate: the graph's, unless its own bound is clearly lower."""
    bins = [_surest_bin(score, sample) for score, sample in zip(scores, samples, strict=True)]
    graph = _graph_odds([found for found in bins if found])
    return [
        (b.unstated + 0.5) / b.stated if b and b.odds + _SIGMAS_TO_DIFFER * b.error < graph else graph
        for b in bins
    ]
