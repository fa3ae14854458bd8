"""Telling one model from another."""

import hashlib

import numpy as np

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
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
