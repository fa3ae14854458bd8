"""Recording how the held-out links fared."""

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.model.baseline import frequency_ranks
from kbsparql.model.calibration import Calibration
from kbsparql.model.calibration_stage import Tried
from kbsparql.model.records import HELD_OUT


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
