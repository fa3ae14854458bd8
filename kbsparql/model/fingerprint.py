"""Telling one model from another."""

from kbsparql.model.digest import digest_of
from kbsparql.model.trained import Trained


def fingerprint(model: Trained) -> str:
    """A digest of the links learned from and the weights. Saving and loading do not change it."""
    snapshot, ranker = model.snapshot, model.predictor.ranker
    families = ranker.families
    arrays = [
        snapshot.entities.keys.data,
        snapshot.predicates.keys.data,
        snapshot.graph.links,
        snapshot.tokens,
        families.factors.A,
        families.factors.R,
        families.profile_weights.data,
        *(part.weights for part in families.path_models.values()),
        ranker.vote.weights,
        *vars(model.predictor.calibration).values(),
        *model.predictor.feedback.factors.values(),
        snapshot.false,
    ]
    return digest_of(arrays)
