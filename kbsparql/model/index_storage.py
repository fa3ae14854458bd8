"""The indexes that answering needs. A large model keeps them, since they take long to build."""

from typing import Any

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array, Lists, Steps, Weighted, ids
from kbsparql.core.pairs import Neighbours
from kbsparql.core.rescal import Compact
from kbsparql.core.restating import Retellings
from kbsparql.graph.constraints import Disjointness
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.profiles import WIDEST_COMMON_NEIGHBOUR
from kbsparql.model.checked_arrays import CheckedArrays
from kbsparql.model.trained import Trained

LAYOUT = 1
"""Raise it when an index changes in form or meaning. Those of another layout are ignored, and built anew."""

_LEAST_LINKS = 30_000


def _named(name: str, value: Any) -> dict[str, Array]:
    """The arrays in nested named tuples."""
    if isinstance(value, np.ndarray):
        return {name: value}
    parts = value._asdict().items() if isinstance(value, tuple) else ()  # type: ignore[attr-defined]
    return {key: array for field, it in parts for key, array in _named(f"{name}.{field}", it).items()}


def stored(model: Trained) -> dict[str, Array]:
    snapshot, predictor, graph = model.snapshot, model.predictor, model.snapshot.graph
    if len(graph.links) < _LEAST_LINKS or model.in_place:
        return {}
    indexes: dict[str, Any] = {
        "steps": graph.steps,
        "neighbours": graph.neighbours,
        "types": Lists.of_rows(graph.types),
        "profile_rows": graph.profile_rows,
        "profile_columns": graph.profiles.by_column,
        "compact": predictor.ranker.families.factors.compact,
    }
    if any(map(predictor.calibration.heeds_restatements, predictor.predicates)):
        indexes["retellings"] = snapshot.restatements.retellings
    if snapshot.axioms.disjoint.nnz:
        indexes["disjointness"] = snapshot.constraints.classes
    arrays = {
        key: it for name, index in indexes.items() for key, it in _named(f"index.{name}", index).items()
    }
    return {key: array for key, array in arrays.items() if key != "index.retellings.links"}


def _steps(graph: LinkGraph, arrays: CheckedArrays) -> Steps:
    targets = arrays.ids("index.steps.targets", graph.entity_count, graph.edge_count)
    first_edge = arrays.offsets("index.steps.first_edge", None, len(targets), np.int32)
    shape = graph.relation_count, graph.entity_count // 32 + 1
    directory = arrays.shaped("index.steps.directory", np.uint64, *shape)
    groups, before = directory.view(np.uint32).reshape(-1, 2).T
    if np.add(before, np.bitwise_count(groups), dtype=np.int64).max() >= len(first_edge):
        raise ValueError("index.steps.directory is out of range")
    return Steps(directory, first_edge, targets)


def _weighted(name: str, height: int, width: int, arrays: CheckedArrays) -> Weighted:
    lists = arrays.lists(f"{name}.lists", height, width)
    return Weighted(lists, arrays.shaped(f"{name}.values", np.float32, len(lists.entities)))


def _retellings(graph: LinkGraph, arrays: CheckedArrays) -> Retellings:
    name, entities, links = "index.retellings", graph.entity_count, len(graph.links)
    joined = arrays.lists(f"{name}.joined", 2 * entities, 2 * entities)
    first_type = arrays.shaped(f"{name}.first_type", np.int64, entities + 1)
    if first_type.min() < 0 or first_type.max() > links:
        raise ValueError(f"{name}.first_type is out of range")
    return Retellings(
        graph.links,
        arrays.ids(f"{name}.thing", 2 * entities, entities),
        joined,
        arrays.ids(f"{name}.link", links, len(joined.entities)),
        arrays.shaped(f"{name}.way", np.int32, len(joined.entities)),
        arrays.lists(f"{name}.twins", graph.predicate_count, 2**31),
        graph.type_predicate,
        first_type,
        arrays.lists(f"{name}.above", entities, entities),
    )


def _cache(owner: object, **values: Any) -> None:
    """Give these cached properties their values."""
    vars(owner).update(values)


def restore(model: Trained, arrays: CheckedArrays) -> None:
    snapshot, factors, graph = model.snapshot, model.predictor.ranker.families.factors, model.snapshot.graph
    entities, width = graph.entity_count, graph.profile_width
    neighbours = arrays.lists("index.neighbours.lists", entities, entities)
    links = arrays.shaped("index.neighbours.links", np.uint16, 2, len(neighbours.entities))
    offsets, classes = arrays.lists("index.types", entities, len(graph.classes))
    types = np.ones(len(classes), np.float32), classes, ids(offsets)
    _cache(
        graph,
        steps=_steps(graph, arrays),
        neighbours=Neighbours(neighbours, links, WIDEST_COMMON_NEIGHBOUR),
        types=sparse.csr_array(types, (entities, len(graph.classes))),
        profile_rows=_weighted("index.profile_rows", entities, width, arrays),
    )
    _cache(graph.profiles, by_column=_weighted("index.profile_columns", width, entities, arrays))
    rows = arrays.shaped("index.compact.rows", np.int16, *factors.A.shape)
    _cache(factors, compact=Compact(rows, arrays.shaped("index.compact.scale", np.float32, entities)))
    if "index.retellings.thing" in arrays:
        _cache(snapshot.restatements, retellings=_retellings(graph, arrays))
    if snapshot.axioms.disjoint.nnz:
        counts = zip(Disjointness._fields, (graph.relation_count, entities, entities), strict=True)
        lists = (arrays.lists(f"index.disjointness.{name}", count, 2**31) for name, count in counts)
        _cache(snapshot.constraints, classes=Disjointness(*lists))
