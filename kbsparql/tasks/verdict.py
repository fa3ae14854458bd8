"""Whether a predicate can be predicted, judged on the links that training held out."""

from typing import NamedTuple

import numpy as np
import scipy

from kbsparql.core.arrays import Array
from kbsparql.model.ballot import SHORTLIST
from kbsparql.options import BETTER, NO_BETTER, TOO_FEW

_LEAST_TO_CONFIRM = 5
_LEAST_TO_DENY = 20
_CERTAINTY = 0.99
# What an answer earns by merely tying with the whole shortlist.
_MARGIN = 2 / SHORTLIST


class Quality(NamedTuple):
    mrr: float | None
    baseline_mrr: float | None
    verdict: str


def _reciprocal(ranks: Array) -> Array:
    """Per link, the mean of both directions. The model ranks only its shortlist, so the baseline may too."""
    return np.where(ranks <= SHORTLIST, 1 / ranks, 0).mean(axis=1, dtype=np.float64)


def quality(held_out: Array) -> Quality:
    """From one predicate's HELD_OUT records, by a one-sided paired t-test."""
    count = len(held_out)
    if not count:
        return Quality(None, None, TOO_FEW)
    model, baseline = _reciprocal(held_out["rank"]), _reciprocal(held_out["baseline_rank"])
    verdict, gain = NO_BETTER if count >= _LEAST_TO_DENY else TOO_FEW, model - baseline
    if count >= _LEAST_TO_CONFIRM:
        noise = scipy.special.stdtrit(count - 1, _CERTAINTY) * gain.std(ddof=1) / np.sqrt(count)
        verdict = BETTER if gain.mean() > _MARGIN + noise else verdict
    return Quality(float(model.mean()), float(baseline.mean()), verdict)
