"""Estimating how much of the graph is missing, from the surest candidates.

Held-out edges look like missing ones. So in any bin of candidates, the missing facts number
odds_missing times the stated facts that would fall there, where odds_missing = ρ / (1 - ρ).
They cannot outnumber the bin's unstated candidates, which bounds ρ. The bound is tight only
where the candidates are certain, and it errs towards too much confidence, so it is trusted
only where a rule governs much of a predicate.
"""

from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import Array

_SIGMAS = 1.5
_LEAST_HELD_OUT = 10
_LEAST_COVERAGE = 0.3
_MOST_ODDS = 0.5
_MOST_UNCONFIRMED_ODDS = 0.15
_COMPLETE_ODDS = 0.002
_MOST_GUESSED_ODDS = 0.03
_PRIOR_GAPS = 2.0


@dataclass(frozen=True)
class Bin:
    """The top candidates: `held` held-out edges and an estimated `unstated` others.

    A held-out edge stands for 1 / share stated facts.
    """

    held: float
    unstated: float
    low: float
    high: float
    share: float

    @property
    def odds(self) -> float:
        return self.share * self.unstated / max(self.held, 1e-9)


def surest_bin(score: Array, is_held_out: Array, weight: Array, share: float) -> Bin:
    """The top bin whose bound is lowest once sampling error is counted against it."""
    if not is_held_out.any():
        return Bin(0.0, 0.0, 0.0, np.inf, share)
    order = np.argsort(-score, kind="stable")
    weight = np.where(is_held_out, 0.0, weight)[order]
    held, unstated = np.cumsum(is_held_out[order]), np.cumsum(weight)
    typical = weight[weight > 0][:20].mean() if weight.any() else 1.0
    spread = _SIGMAS * np.sqrt(np.cumsum(weight**2) + typical**2 + unstated**2 / np.maximum(held, 1))
    high = share * (unstated + spread + typical) / np.maximum(held, 1e-9)
    high[:-1][np.diff(score[order]) == 0] = np.inf  # a bin cannot end inside a tie
    at = int(np.argmin(high))
    low = share * (unstated[at] - spread[at]) / held[at]
    return Bin(float(held[at]), float(unstated[at]), float(low), float(high[at]), share)


def graph_odds(bins: list[Bin], held_out: list[int], pooled: Bin) -> float:
    """ρ / (1 - ρ) for the graph, from each predicate's surest bin and count of held-out edges."""
    # A complete predicate says nothing about the others, so only those with gaps count.
    governed = [
        found
        for found, total in zip(bins, held_out, strict=True)
        if found.held >= max(_LEAST_HELD_OUT, _LEAST_COVERAGE * total) and _COMPLETE_ODDS < found.odds <= _MOST_ODDS
    ]
    if not governed:
        return min(max(pooled.odds, 0.1 * pooled.high) / 2, _MOST_GUESSED_ODDS) if pooled.held else _COMPLETE_ODDS
    anchor = min(governed, key=lambda found: found.high)
    agreeing = [found for found in governed if found.low <= anchor.odds]
    odds = anchor.share * sum(found.unstated for found in agreeing) / sum(found.held for found in agreeing)
    # One rule with many exceptions may simply be a weak rule.
    return odds if len(agreeing) > 1 or odds <= _MOST_UNCONFIRMED_ODDS else _MOST_GUESSED_ODDS


def predicate_odds(found: Bin, graph: float) -> float:
    """A predicate's own bound, shrunk towards the graph's odds and never above them."""
    return min(graph, (found.unstated + _PRIOR_GAPS) / (found.held / found.share + _PRIOR_GAPS / graph))
