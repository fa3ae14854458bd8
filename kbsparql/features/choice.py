"""Choosing between settings by how they do on edges that they were not fitted on."""

import numpy as np

from kbsparql.core.arrays import Array

_LEAST_EDGES = 30


def is_better(gains: Array) -> bool:
    """Whether a setting's gains over another, one for each held-out edge, are more than noise."""
    return len(gains) >= _LEAST_EDGES and bool(gains.mean() > gains.std() / np.sqrt(len(gains)))
