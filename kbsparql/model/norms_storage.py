"""What validation needs, as named arrays and back."""

from dataclasses import fields

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.graph.links import LinkGraph
from kbsparql.model.checked_arrays import CheckedArrays
from kbsparql.model.inspector import SIGNS
from kbsparql.model.norms import Norms
from kbsparql.model.reference import Reference
from kbsparql.model.suspicion import Suspicion

_SUSPICIONS = "norms.swapped", "norms.gross"
_REFERENCES = "norms.held_out", "norms.newcomers"


def stored(norms: Norms) -> dict[str, Array]:
    arrays = {"norms.examples": norms.examples, "norms.is_new": norms.is_new}
    parts: list[Suspicion | Reference] = [*norms.suspicions, norms.held_out, norms.newcomers]
    for prefix, part in zip(_SUSPICIONS + _REFERENCES, parts, strict=True):
        arrays |= {f"{prefix}.{it.name}": np.atleast_1d(getattr(part, it.name)) for it in fields(part)}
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


def _reference(prefix: str, predicate_count: int, arrays: CheckedArrays) -> Reference:
    predicates = arrays.ids(f"{prefix}.predicates", predicate_count, None)
    return Reference(predicates, arrays.shaped(f"{prefix}.scores", np.float64, len(predicates), 2))


def loaded(graph: LinkGraph, arrays: CheckedArrays) -> Norms:
    swapped, gross = (_suspicion(prefix, arrays) for prefix in _SUSPICIONS)
    held_out, newcomers = (_reference(prefix, graph.predicate_count, arrays) for prefix in _REFERENCES)
    examples = arrays.shaped("norms.examples", np.int32, graph.predicate_count)
    is_new = arrays.shaped("norms.is_new", np.bool_, graph.entity_count)
    return Norms((swapped, gross), held_out, newcomers, examples, is_new)
