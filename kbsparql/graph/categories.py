"""Predicates with a few repeated literal values, such as a status. Their values become entities."""

import numpy as np
from pyoxigraph import Literal

from kbsparql import terms
from kbsparql.core.arrays import Array, distinct, distinct_rows
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.tokenising import year_of

_MOST_VALUES = 50
_LEAST_TRIPLES = 20
_LEAST_REPEATS = 4
_LONGEST = 100
_MEASURED = {terms.XSD + name for name in ("decimal", "float", "double", "gYear")}


def _is_measured(literal: Literal) -> bool:
    """A near miss is nearly right, which a choice among values cannot express."""
    return literal.datatype.value in _MEASURED or year_of(literal.value) is not None


def value_rows(raw: RawGraph, predicates: list[str]) -> Array:
    """A mask of the rows that give one of these predicates a literal. An empty one is no value."""
    found = np.isin(raw.rows[:, 1], [raw.number(iri) for iri in predicates]) & raw.is_literal[raw.rows[:, 2]]
    empty = [n for n in distinct(raw.rows[found, 2]).tolist() if not raw.literals[n].value.strip()]
    return found & ~np.isin(raw.rows[:, 2], empty)


def categorical(raw: RawGraph) -> list[str]:
    """The IRIs of those predicates. Neither the user's labels nor the language has a say."""
    rows = distinct_rows(*raw.rows[raw.is_literal[raw.rows[:, 2]]][:, [1, 2, 0]].T)
    found = []
    for own in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1) if len(rows) else ():
        iri, (numbers, counts) = raw.keys[own[0, 0]], np.unique(own[:, 1], return_counts=True)
        if len(numbers) > _MOST_VALUES or terms.is_axiom(iri) or iri in (terms.TYPE, *terms.LABEL_PREDICATES):
            continue
        values = {
            literal: count
            for number, count in zip(numbers.tolist(), counts.tolist(), strict=True)
            if (literal := raw.literals[number]).value.strip()
        }
        if (
            len(values) > 1
            and sum(values.values()) >= max(_LEAST_TRIPLES, _LEAST_REPEATS * len(values))
            and not any(len(literal.value) > _LONGEST or _is_measured(literal) for literal in values)
        ):
            found.append(iri)
    return sorted(found)
