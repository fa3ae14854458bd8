"""Stated confidence beside what the held-out links imply, for a model's report."""

from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.model.calibration import CHECK_BINS, Calibration
from kbsparql.model.sample import Sample

_LEAST_CONFIDENCE = 0.02
_LEAST_HELD_OUT = 5


class Bin(NamedTuple):
    """As a `TrialRow`. predictions: about how many unstated pairs have such a confidence."""

    predictions: int
    stated: float
    observed: float
    low: float
    high: float


def tallies(calibration: Calibration, samples: dict[int, Sample]) -> Array:
    """For `Calibration.checked`. The missing links are taken to be spread like the held-out ones."""
    found = np.zeros((4, CHECK_BINS))
    for predicate, sample in samples.items():
        if calibration.heeds_restatements(predicate):  # it has two sorts of missing links
            continue
        confidence, share = (
            calibration.confidence(predicate, sample.lead, sample.other),
            calibration.missing_share[predicate],
        )
        counted = confidence >= _LEAST_CONFIDENCE
        held, unstated = sample.is_held_out * counted, sample.weight * ~sample.is_held_out * counted
        place = np.minimum(confidence * CHECK_BINS, CHECK_BINS - 1).astype(np.int64)
        missing = held * share / (1 - share) / sample.held_out_share
        found += [
            np.bincount(place, it, CHECK_BINS) for it in (unstated, unstated * confidence, missing, held)
        ]
    return found


def bins(calibration: Calibration) -> list[Bin]:
    """Those with enough held-out links. The interval covers only the error of counting these."""
    found = []
    for unstated, confidence, missing, held_out in calibration.checked.T.tolist():
        if held_out >= _LEAST_HELD_OUT and unstated >= 1:
            shares = missing / unstated * np.exp(np.array([0, -2, 2]) / np.sqrt(held_out))
            found.append(Bin(round(unstated), confidence / unstated, *np.minimum(shares, 1).tolist()))
    return found
