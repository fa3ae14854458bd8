"""What validation needs, as named arrays and back."""

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.model.checked_arrays import CheckedArrays
from kbsparql.model.inspector import SIGNS
from kbsparql.model.norms import Norms
from kbsparql.model.suspicion import Suspicion

_NAMES = "suspicion.swapped", "suspicion.gross"


def stored(norms: Norms) -> dict[str, Array]:
    arrays = {f"norms.{name}": getattr(norms, name) for name in ("examples", "predicates", "scores")}
    for prefix, suspicion in zip(_NAMES, norms.suspicions, strict=True):
        arrays |= {f"{prefix}.{name}": np.atleast_1d(array) for name, array in vars(suspicion).items()}
    return arrays


def _suspicion(prefix: str, arrays: CheckedArrays) -> Suspicion:
    weights = arrays.shaped(f"{prefix}.weights", np.float32, None)
    return Suspicion(
        arrays.shaped(f"{prefix}.own", np.float64, SIGNS),
        arrays.shaped(f"{prefix}.directions", np.float32, SIGNS, len(weights)),
        arrays.shaped(f"{prefix}.offsets", np.float32, len(weights)),
        weights,
        float(arrays.shaped(f"{prefix}.constant", np.float64, 1)[0]),
    )


def loaded(predicate_count: int, arrays: CheckedArrays) -> Norms:
    predicates = arrays.ids("norms.predicates", predicate_count, None)
    return Norms(
        (_suspicion(_NAMES[0], arrays), _suspicion(_NAMES[1], arrays)),
        arrays.shaped("norms.examples", np.int32, predicate_count),
        predicates,
        arrays.shaped("norms.scores", np.float64, len(predicates), 2),
    )
