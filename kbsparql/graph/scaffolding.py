"""Setting aside the triples that only hold up a reified statement or an OWL expression."""

import logging
from dataclasses import replace

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import NOBODY, Array, distinct, distinct_rows
from kbsparql.graph.hierarchy import incidence
from kbsparql.graph.raw import RawGraph
from kbsparql.terms import OWL, RDF

REIFYING = (
    *(RDF + name for name in ("subject", "predicate", "object", "reifies")),
    *(OWL + name for name in ("annotatedSource", "annotatedProperty", "annotatedTarget")),
)
_SWRL = "http://www.w3.org/2003/11/swrl#"
_OF_EXPRESSIONS = ("onProperty", "onProperties", "onDatatype", "complementOf", "datatypeComplementOf")
_TO_LISTS = (
    *(OWL + name for name in ("unionOf", "intersectionOf", "oneOf", "members", "distinctMembers")),
    *(OWL + name for name in ("disjointUnionOf", "propertyChainAxiom", "hasKey", "withRestrictions")),
    *(OWL + "onProperties", _SWRL + "body", _SWRL + "head", _SWRL + "arguments"),
)
_LAST_POSITION = 20


def _using(raw: RawGraph, *predicates: str) -> Array:
    return raw.rows[np.isin(raw.rows[:, 1], [raw.number(iri) for iri in predicates])]


def _expression_nodes(raw: RawGraph) -> Array:
    """The blank nodes of class expressions and of the lists in axioms."""
    to_lists = _using(raw, *_TO_LISTS)
    described = _using(raw, *(OWL + name for name in (*_OF_EXPRESSIONS, "inverseOf")))
    nodes = np.concatenate([to_lists[:, 0], to_lists[:, 2], described[:, 0]])
    if not len(nodes):
        return nodes
    is_blank = raw.is_blank
    nodes, cells = nodes[is_blank[nodes]], _using(raw, RDF + "first", RDF + "rest")
    cells = cells[is_blank[cells[:, 0]] & is_blank[cells[:, 2]]]
    parts = sparse.csgraph.connected_components(incidence(cells[:, 0], cells[:, 2], (len(raw.keys),) * 2))[1]
    return np.flatnonzero(np.isin(parts, parts[nodes]))


def _late_positions(raw: RawGraph) -> list[int]:
    """Each of rdf:_1, rdf:_2 and so on is a predicate of its own, and a predicate is costly."""
    ends = ((number, raw.keys[number].removeprefix(RDF + "_")) for number in distinct(raw.rows[:, 1]))
    return [number for number, end in ends if end.isdecimal() and int(end[:9]) > _LAST_POSITION]


def without_scaffolding(raw: RawGraph, tell: bool) -> RawGraph:
    """Read as links, a reified statement would join the very things that it does not assert."""
    subjects, predicates, objects = raw.rows.T

    def touching(nodes: Array) -> Array:
        return np.isin(subjects, nodes) | np.isin(objects, nodes)

    kinds = {
        "reified or quoted statements": touching(_using(raw, *REIFYING)[:, 0]) | (objects == NOBODY),
        "OWL expressions": touching(_expression_nodes(raw)),
        f"container members after the {_LAST_POSITION}th": np.isin(predicates, _late_positions(raw)),
    }
    aside, counts = np.zeros(len(subjects), bool), []
    for kind, found in kinds.items():
        if count := len(distinct_rows(*(raw.rows[found & ~aside] + 1).T)):
            counts.append(f"{count:,} triple(s) of {kind}")
        aside |= found
    if counts and tell:
        logging.getLogger(__name__).info(f"Set aside: {'; '.join(counts)}.")
    return replace(raw, rows=raw.rows[~aside]) if counts else raw
