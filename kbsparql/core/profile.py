"""An entity's profile as it would be without one of its edges, and the edges that a profile suggests."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import lookup, pairs
from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import kernel, part

_FEW_EDGES = 2


class Block(IntEnum):
    """The groups of columns in a profile, in order."""

    OWN_TYPES = 0
    NEAR_TYPES = 1
    OWN_RELATIONS = 2
    NEAR_RELATIONS = 3
    COUNTS = 4
    DEGREE = 5
    TOKENS = 6


class Rows(NamedTuple):
    """Each entity's sorted columns, and the count behind each. starts: each Block's first column."""

    columns: Lists
    counts: Array
    starts: tuple[int, ...]


class Expectation(NamedTuple):
    """The logs of the prior's normaliser, and of the relation's edges."""

    log_total: float
    log_edges: float


@part
def log_expected(expectation: Expectation, type_score: Any, relation_score: Any) -> Any:
    """How many edges would end at an entity if the relation's edges were drawn afresh."""
    share = np.float64(type_score) + relation_score - expectation.log_total
    return np.minimum(share, 0.0) + expectation.log_edges


@part
def _count(rows: Rows, entity: int, column: int) -> Any:
    end = rows.columns.offsets[entity + 1]
    at = lookup.first_not_below(rows.columns.entities, rows.columns.offsets[entity], end, column)
    return rows.counts[at] if at < end and rows.columns.entities[at] == column else np.float32(0)


@part
def without_edge(
    rows: Rows, neighbours: pairs.Neighbours, relation: int, source: int, answer: int, bare: bool, out: Array
) -> None:
    """Fill `out` with the values of the answer's columns, were its edge from the source not there.

    A `bare` answer also does without its few other edges of this relation.
    For the typing relations the type columns still hold the edge, and must not be used.
    """
    _, near_types, own_relations, near_relations, counts, degree, _ = rows.starts
    forth, back = pairs.links_between(neighbours, source, answer)
    loop, shared = source == answer, forth + back
    answered = _count(rows, answer, counts + (relation ^ 1))
    taken = answered if bare and answered - 1 <= _FEW_EDGES else np.float32(1)
    was_only_edge = shared > 1 and _count(rows, source, counts + relation) == 1
    first = rows.columns.offsets[answer]
    for at in range(first, rows.columns.offsets[answer + 1]):
        column, count = rows.columns.entities[at], np.float64(rows.counts[at])
        if near_types <= column < own_relations:
            count -= shared == 1 and _count(rows, source, column - near_types) > 0
        elif near_relations <= column < counts:
            own = column - near_relations
            count -= shared == 1 and _count(rows, source, own_relations + own) > 0
            count -= was_only_edge and own == relation
        elif own_relations <= column < degree:
            own = column - (counts if column >= counts else own_relations)
            count -= taken * (own == relation ^ 1) + (loop and own == relation)
        elif column == degree:
            count -= taken + loop
        out[at - first] = np.log1p(np.float32(count)) if counts <= column <= degree else np.float32(count > 0)


@kernel
def without_edges(
    rows: Rows,
    neighbours: pairs.Neighbours,
    relation: int,
    sources: Array,
    answers: Array,
    bare: Array,
    out: Array,
) -> None:
    """`without_edge` for each edge, one after the other in `out`."""
    size = 0
    for i in range(len(answers)):
        without_edge(rows, neighbours, relation, sources[i], answers[i], bare[i], out[size:])
        size += rows.columns.offsets[answers[i] + 1] - rows.columns.offsets[answers[i]]
