"""How the held-out links fared, which a model keeps for its reports."""

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.model.baseline import frequency_ranks
from kbsparql.model.calibration import Calibration
from kbsparql.model.calibration_stage import Tried

HELD_OUT = np.dtype(
    [
        ("predicate", np.int32),
        ("is_bare", np.bool_),
        ("rank", np.float32, 2),
        ("baseline_rank", np.float32, 2),
        ("odds", np.float32, 2),
        ("confidence", np.float32),
    ]
)
"""A link, asked for its object and for its subject. A rank past the shortlist is infinite."""


def records(tried: Tried, calibrated: Calibration) -> Array:
    parts, held = [np.zeros(0, HELD_OUT)], tried.sides
    for predicate in sorted({relation // 2 for relation in held if len(held[relation])}):
        both, lead = (
            np.column_stack([held[2 * predicate], held[2 * predicate + 1]]),
            calibrated.lead[predicate],
        )
        own = np.zeros(len(both), HELD_OUT)
        own["predicate"], own["is_bare"], own["odds"] = predicate, tried.is_bare, both["odds"]
        own["rank"] = np.where(both["listed"], both["rank"], np.inf)
        own["confidence"] = calibrated.confidence(predicate, held[lead], held[lead ^ 1])
        for way in 0, 1:
            relation = 2 * predicate + way
            asked = ((fold.graph, fold.queries(relation)) for fold in tried.folds)
            own["baseline_rank"][:, way] = np.concatenate(
                [frequency_ranks(graph, graph, relation, q.sources, q.targets.entities) for graph, q in asked]
            )
        parts.append(own)
    return np.concatenate(parts)
