"""The figures behind the plots of confidence."""

from typing import NamedTuple

import numpy as np

from kbsparql.model import reliability
from kbsparql.model.trained import Trained


class Reach(NamedTuple):
    """Of `links` that training held out, the share with at least each confidence, from 0.01 to 1.

    bins: how often such confidences are right, by those links.
    """

    links: int
    shares: dict[float, float]
    bins: list[reliability.Bin]


def reach(model: Trained) -> Reach | None:
    """Each link is hidden alone, as `trial` hides it. One that no search would come upon is not reached."""
    held_out = model.held_out[~model.held_out["is_bare"]]
    if not len(held_out):
        return None
    leading = model.predictor.calibration.lead[held_out["predicate"]] & 1
    is_listed = np.isfinite(held_out["rank"][np.arange(len(held_out)), leading])
    confidence = np.where(is_listed, held_out["confidence"], 0)
    shares = {at / 100: float(np.mean(confidence >= at / 100)) for at in range(1, 101)}
    return Reach(len(held_out), shares, reliability.bins(model.predictor.calibration))
