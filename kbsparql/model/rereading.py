"""Putting a model's weights to work on a source's present triples."""

from dataclasses import replace

import numpy as np

from kbsparql.core.arrays import NOBODY
from kbsparql.features.latent import Factors
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model.ranker import Ranker
from kbsparql.model.trained import Trained


def reading(model: Trained, snapshot: Snapshot) -> Trained:
    """The same weights on another graph, made by `snapshot_like`. New entities get zero factors."""
    ranker = model.predictor.ranker
    before = model.snapshot.entities.find_all(list(snapshot.entities.keys))
    A = np.where((before != NOBODY)[:, None], ranker.families.factors.A[before], np.float32(0))
    families = replace(ranker.families, factors=Factors(A, ranker.families.factors.R))
    predictor = replace(
        model.predictor,
        ranker=Ranker(snapshot.graph, families, ranker.vote),
        constraints=snapshot.constraints,
        restatements=snapshot.restatements,
    )
    return replace(model, snapshot=snapshot, predictor=predictor)
