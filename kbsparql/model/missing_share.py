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
from kbsparql.model.sample import Census

_SIGMAS_TO_CHOOSE = 3.0  # the lowest of many noisy bounds is too low, unless noise counts heavily
_SIGMAS_TO_GROW = 0.7
_SIGMAS_TO_DIFFER = 2.0
_SIGMAS_TO_CONFIRM = 3.0  # at 2, one pair of equal shares in twenty would fail to agree
_LEAST_HELD_OUT = 10
_ENOUGH_HELD_OUT = 50
_LEAST_COVERAGE = 0.3
_LEAST_POOLED_COVERAGE = 0.1
_LEAST_FURTHER_COVERAGE = 0.02
_BROAD_COVERAGE = 0.6
_PLATEAU = 100  # held-out links
_ENOUGH_PLATEAUS = 3
_ANCHOR_QUANTILE = 0.25
_MOST_ODDS = 0.5
_MOST_UNCONFIRMED_ODDS = 0.15
_COMPLETE_ODDS = 0.002
_MOST_GUESSED_ODDS = 0.03
_ANOTHER_KIND = 1 / 3  # a predicate with so much smaller odds says nothing about the others
_WRONG_IN_A_THIN_BIN = 0.15
_TRUE_AMONG_THE_SUREST = 0.94
_CLOSE = 0.17


@dataclass(frozen=True)
class _Bin:
    """The top candidates: `held` held-out links, which stand for `stated` links and are a share
    `coverage` of all held out, and an estimated `unstated` others."""

    held: int
    coverage: float
    stated: float
    unstated: float
    error: float  # the standard error of the odds

    @property
    def odds(self) -> float:
        return self.unstated / self.stated

    @property
    def is_governed(self) -> bool:
        return self.held >= _LEAST_HELD_OUT and self.coverage >= _LEAST_COVERAGE and self.odds <= _MOST_ODDS

    @property
    def has_gaps(self) -> bool:
        return self.odds > _COMPLETE_ODDS and self.unstated >= 1

    @property
    def is_sure(self) -> bool:
        """Whether the bound can be believed without a second."""
        return self.coverage >= _BROAD_COVERAGE and self.odds <= _MOST_UNCONFIRMED_ODDS

    def confirms(self, odds: float) -> bool:
        return abs(self.odds - odds) + self.error < _CLOSE * odds

    def is_below(self, odds: float, sigmas: float = _SIGMAS_TO_DIFFER) -> bool:
        return self.odds + sigmas * self.error < odds


def _surest_bin(parts: Sequence[Census], least_coverage: float = _LEAST_COVERAGE) -> _Bin | None:
    """The top bin of these together whose bound is lowest, once sampling error is counted against it."""
    if not any(part.stated.any() for part in parts):
        return None
    score, links, weight = map(np.concatenate, zip(*(part[:3] for part in parts), strict=True))
    order = np.argsort(-score, kind="stable")
    weight, held_out = weight[order], sum(part.tried for part in parts)
    held, unstated = np.cumsum(links[order] > 0), np.cumsum(weight)
    stated = np.maximum(np.cumsum(links[order]), 1e-9)
    # Each fold sees the same unstated pairs, so a weight below 1 does not make the count any surer.
    one_more = max(weight[weight > 0][:20].mean() if weight.any() else 1.0, 1.0)
    variance = np.cumsum(weight * np.maximum(weight, 1)) + one_more**2 + unstated**2 / np.maximum(held, 1)
    error = np.sqrt(variance) / stated
    bound = unstated / stated + _SIGMAS_TO_CHOOSE * error
    bound[:-1][np.diff(score[order]) == 0] = np.inf  # a bin cannot end inside a tie
    bound[held < min(least_coverage * held_out, held[-1])] = np.inf
    at = int(np.argmin(bound))
    # Grow the bin for as long as its odds stay level, which takes the luck out of the choice.
    level = np.isfinite(bound) & (
        unstated / stated <= unstated[at] / stated[at] + _SIGMAS_TO_GROW * error[at] * (unstated[at] > 0)
    )
    at = int(np.argmax(np.where(level, held, -1))) if level.any() else at
    return _Bin(int(held[at]), held[at] / held_out, stated[at], unstated[at], error[at])


def _near(anchor: _Bin, bins: Sequence[_Bin], sigmas: float) -> list[_Bin]:
    return [b for b in bins if abs(b.odds - anchor.odds) <= sigmas * np.hypot(b.error, anchor.error)]


def _low_one(bins: Sequence[_Bin], say: Sequence[float]) -> _Bin:
    """Every bound is at least the truth, so take a low one; but not the lowest, which is mostly luck."""
    order = np.argsort([b.odds for b in bins], kind="stable")
    total = np.cumsum(np.take(say, order))
    return bins[order[np.searchsorted(total, _ANCHOR_QUANTILE * total[-1])]]


def _odds_of(bins: Sequence[_Bin]) -> float:
    return sum(b.unstated for b in bins) / sum(b.stated for b in bins)


def _agreed_odds(bins: Sequence[_Bin], counted: Sequence[_Bin]) -> float:
    governed = [b for b in bins if b.is_governed]
    # A complete predicate says nothing about the others, so only those with gaps count.
    with_gaps = [b for b in governed if b.has_gaps]
    some_complete = len(with_gaps) < len(governed)
    guess = _COMPLETE_ODDS if some_complete else _MOST_GUESSED_ODDS
    if not with_gaps:
        return guess
    anchor = _low_one(with_gaps, [b.held * b.coverage**2 for b in with_gaps])
    agreeing = _near(anchor, with_gaps, _SIGMAS_TO_DIFFER)
    odds = _odds_of(agreeing)
    # The exceptions of a weak rule look like gaps, so the estimate needs more than one sign.
    is_broad = max(b.coverage for b in agreeing) >= _BROAD_COVERAGE or any(b.confirms(odds) for b in counted)
    if len(_near(anchor, with_gaps, _SIGMAS_TO_CONFIRM)) > 1:
        return odds if is_broad or not some_complete else min(odds, guess)
    return odds if is_broad and odds <= _MOST_UNCONFIRMED_ODDS else min(odds, guess)


def _pooled_bound(bins: Sequence[tuple[Census, _Bin]], odds: float) -> float:
    """The surest few of many predicates can give a tighter bound than a third of any one."""
    found = _surest_bin([part for part, b in bins if b.odds > _ANOTHER_KIND * odds], _LEAST_POOLED_COVERAGE)
    if found is None:
        return odds
    # A thin bin is the tip of a slope rather than a plateau, so more of its candidates are false.
    return found.odds * (1 - _WRONG_IN_A_THIN_BIN * max(1 - found.coverage / _LEAST_COVERAGE, 0))


def _bound_by_sources(parts: Sequence[Census], odds: float) -> float:
    """Where sources have one value, only those without any can lack one, whichever value it is."""
    # Where only a few typical sources stand out, their own value has left a trace in their surroundings.
    broad = (_surest_bin([part], _BROAD_COVERAGE) for part in parts)
    bins = [b for b in broad if b and _ANOTHER_KIND * odds < b.odds < odds]
    if not bins:
        return odds
    anchor = _low_one(bins, [b.stated for b in bins])
    if not anchor.is_below(odds, _SIGMAS_TO_CHOOSE):
        return odds
    return _odds_of(_near(anchor, bins, _SIGMAS_TO_DIFFER))


def _capped(own: _Bin | None, odds: float) -> float:
    return (own.unstated + 0.5) / own.stated if own and own.is_below(odds) else odds


def _graph_odds(candidates: Sequence[Census], sources: Sequence[Census], counted: Sequence[_Bin]) -> float:
    """counted: bins of restatements that are all about equally sure, and so are as good as certain."""
    bins = [(part, found) for part in candidates if (found := _surest_bin([part]))]
    agreed = _agreed_odds([found for _, found in bins], counted)
    plateaus = [
        b
        for _, b in bins
        if b.coverage >= _BROAD_COVERAGE
        and b.held >= _PLATEAU
        and abs(b.odds - agreed) < _SIGMAS_TO_DIFFER * b.error
    ]
    # The other two bounds tighten a loose one, and beside several plateaus would only add their own noise.
    is_tight = len(plateaus) >= _ENOUGH_PLATEAUS
    bound = (
        agreed if is_tight else min(agreed, _pooled_bound(bins, agreed), _bound_by_sources(sources, agreed))
    )
    if confirming := [b for b in counted if b.confirms(bound)]:
        return max(_odds_of(confirming), _COMPLETE_ODDS)
    return max(_TRUE_AMONG_THE_SUREST * bound, _COMPLETE_ODDS)


def missing_odds(
    usual: Sequence[Census],
    bare: Sequence[Census | None],
    halves: Sequence[tuple[int, int]],
    sources: Sequence[Census],
    given: float | None,
) -> Array:
    """Per predicate, ρ / (1 - ρ) of the links that are missing alone, and of those missing with their
    restatements. The two add up to the graph's odds, unless the predicate's own bounds are clearly lower.

    halves: see `Restatements.halves`. sources: see `sampling.without_a_value`.
    given: replaces the graph's odds.
    """
    bins = [(_surest_bin([a]), b and _surest_bin([b])) for a, b in zip(usual, bare, strict=True)]
    # Where no half of a pair is missing, only whole facts can tell how complete the predicate is.
    whole = [part for part, (own, _) in zip(bare, bins, strict=True) if part and own and not own.has_gaps]
    counted = {
        i: _Bin(stated, 1.0, stated, unstated, np.sqrt(unstated) / stated)
        for i, ((own, _), (stated, unstated)) in enumerate(zip(bins, halves, strict=True))
        if own and 0 < unstated < (1 + _CLOSE) * own.odds * stated
    }
    graph = given or _graph_odds([*usual, *whole], sources, list(counted.values()))
    odds = np.zeros((len(usual), 2))
    for i, (own, stripped) in enumerate(bins):
        odds[i, 0] = given if given and not stripped else _capped(counted.get(i, own), graph)
        if given:
            odds[i, 1] = given - odds[i, 0]
        elif stripped and odds[i, 0] < graph / 2:
            odds[i, 1] = _capped(stripped, graph - odds[i, 0])
        if stripped and not given and stripped.is_governed and stripped.is_sure:
            odds[i, 1] = max(odds[i, 1], _TRUE_AMONG_THE_SUREST * stripped.odds)
    return odds


def further_values(candidates: Sequence[Census], odds: Array) -> Array:
    """A factor on each predicate's odds, for these candidates, whose subject already has a value.

    Some graphs give a subject all its values or none. If the surest further values are never missing,
    a predicate must show gaps of its own.
    """
    surest = _surest_bin(candidates, _LEAST_FURTHER_COVERAGE)
    if surest is None or surest.held < _ENOUGH_HELD_OUT or not surest.is_below(_ANOTHER_KIND * odds.max()):
        return np.ones(len(odds))
    has_gaps = [
        b is not None
        and b.coverage >= _BROAD_COVERAGE
        and b.held >= _ENOUGH_HELD_OUT
        and abs(b.odds - own) < _SIGMAS_TO_CONFIRM * b.error
        for b, own in zip((_surest_bin([part]) for part in candidates), odds, strict=True)
    ]
    return np.where(has_gaps, 1.0, np.minimum(max(surest.odds, _COMPLETE_ODDS) / odds, 1))
