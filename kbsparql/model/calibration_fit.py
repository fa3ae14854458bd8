"""Fitting the confidence: the missing share, then the weights, then how far to trust them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from kbsparql.core.arrays import Array, ids
from kbsparql.core.chance import INPUTS, log_chance, tempered
from kbsparql.model import contrast, reliability
from kbsparql.model.calibration import NEVER, Calibration
from kbsparql.model.missing_share import further_values, missing_odds
from kbsparql.model.sample import Census, Sample
from kbsparql.model.sampling import Drawn

_OWN_RIDGE = 8.0
_FIRST_FIT_RIDGE = 30.0
_WITHOUT_EXAMPLES = -6.0
_MOST_RESERVE = 0.03
_EXAMPLES_IN_RESERVE = 25
_NEARLY_ALL = 0.8
_MOST_IF_RESTATED = 0.9
_IF_ALL_OR_NONE = 0.35
_LEAST_TRUST = 0.3
_NEGLIGIBLE = 0.1
_LOWERINGS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6)


def _trust(unseen: list[Array], most_odds: Array, samples: Sequence[Sample]) -> float:
    """The tempering that best fits the scores of rows that the fit had not seen."""
    z, offset = np.concatenate(unseen), np.repeat(np.log(most_odds), [len(part) for part in unseen])
    is_held_out, weight = map(np.concatenate, zip(*((s.is_held_out, s.weight) for s in samples), strict=True))

    def loss(trust: float) -> float:
        return contrast.loss(offset + log_chance(tempered(z, trust)), is_held_out, weight)

    return float(scipy.optimize.minimize_scalar(loss, bounds=(_LEAST_TRUST, 1.0), method="bounded").x)


def fit(
    shape: tuple[Array, Array, Array],
    samples: dict[int, Sample],
    bare: dict[int, Sample],
    sources: list[Census],
    given_share: float | None,
) -> Calibration:
    """Calibrate the predicates that have samples. `given_share` replaces the estimated missing share.

    shape: see `lead_relations`. bare: the samples with bare links. sources: see `missing_odds`.
    """
    (lead, single_valued, further), predicates = shape, ids(list(samples))
    weights, odds, further = np.zeros((len(lead), 2, INPUTS)), np.zeros((len(lead), 2)), further.copy()
    weights[:, :, 0] = _WITHOUT_EXAMPLES, NEVER
    reserve = np.zeros(len(lead))
    reserve[predicates] = [
        min(_EXAMPLES_IN_RESERVE / (s.held_out + 1), _MOST_RESERVE) for s in samples.values()
    ]
    if not any(part.is_held_out.any() for part in samples.values()):
        return Calibration(
            lead, single_valued, further, weights, odds[:, 0], reserve, np.zeros(len(lead)), 1.0
        )
    parts = {(p, kind): part for kind, own in enumerate([samples, bare]) for p, part in own.items()}
    scores = dict(zip(parts, contrast.Contrast(list(parts.values())).fit(_FIRST_FIT_RIDGE)[1], strict=True))
    usual = [part.census(scores[p, 0]) for p, part in samples.items()]
    stripped = [bare[p].census(scores[p, 1]) if p in bare else None for p in samples]
    halves = [part.halves for part in samples.values()]
    odds[predicates] = missing_odds(
        usual, stripped, halves, sources, given_share and given_share / (1 - given_share)
    )
    if given_share is None:
        having = [
            s.census(scores[p, 0], (s.other if lead[p] & 1 else s.lead)["known"] > 0)
            for p, s in samples.items()
        ]
        further[2 * predicates] *= further_values(having, odds[predicates, 0])

    places, used = zip(*((place, part) for place, part in parts.items() if odds[place]), strict=True)
    most_odds = np.array(
        [part.held_out_share / odds[place] for place, part in zip(places, used, strict=True)]
    )
    weights[*zip(*places, strict=True)], unseen = contrast.Contrast(used).fit(_OWN_RIDGE, most_odds)
    if (further < shape[2]).any():
        # Subjects lose all their values at once, so missing links are less like the held-out ones.
        weights[:, :, 0] -= _IF_ALL_OR_NONE
    total, if_restated = odds.sum(axis=1), np.zeros(len(lead))
    # Where nearly all restated candidates must be true, the fit's doubts about some of them are noise.
    stated, unstated = np.transpose(halves)
    true_share = odds[predicates, 0] * stated / (unstated + 1)
    if_restated[predicates] = np.where(
        true_share > _NEARLY_ALL, np.minimum(2 * true_share - 1, _MOST_IF_RESTATED), 0
    )
    fitted = Calibration(
        lead,
        single_valued,
        further,
        weights,
        total / (1 + total),
        reserve,
        if_restated,
        _trust(unseen, most_odds, used),
    )
    return replace(fitted, checked=reliability.tallies(fitted, samples))


def no_bolder(calibration: Calibration, before: dict[int, Sample], after: dict[int, Drawn]) -> Calibration:
    """Lower the scores until the final families expect no more missing links than the folds' did.

    Having seen more links, they are surer of their wrong answers too.
    """

    def expected(calibrated: Calibration, pairs: dict[int, tuple[Array, Array, Array]]) -> float:
        chances = (
            (calibrated.confidence(p, lead, other), weight) for p, (lead, other, weight) in pairs.items()
        )
        return sum(float(weight @ np.maximum(chance - _NEGLIGIBLE, 0)) for chance, weight in chances)

    def lowered(amount: float) -> Calibration:
        return replace(calibration, weights=calibration.weights - amount * np.eye(INPUTS)[0])

    allowed = expected(
        calibration, {p: (s.lead, s.other, s.weight * ~s.is_held_out) for p, s in before.items()}
    )
    final = {p: (drawn.lead, drawn.other, drawn.weight) for p, drawn in after.items()}
    return next(
        (c for c in map(lowered, _LOWERINGS) if expected(c, final) <= allowed), lowered(_LOWERINGS[-1])
    )
