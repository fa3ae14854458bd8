"""Sorting triples into the links for a model to judge and the rest, which are only counted."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from kbsparql import terms
from kbsparql.core.arrays import Array, distinct
from kbsparql.graph.categories import value_rows
from kbsparql.graph.difference import Difference
from kbsparql.tasks.scene import LITERAL, NEW_PREDICATE, NO_FACT, UNJUDGED

_NO_LINKS = UNJUDGED[LITERAL], UNJUDGED[NO_FACT]


class Tally(NamedTuple):
    """links: raw rows. unjudged: how many others there are, by reason."""

    links: Array
    unjudged: Counter[str]


def tally(difference: Difference, valued: list[str], known: Collection[str] | None = None) -> Tally:
    """Of the added triples. valued: as in `Snapshot`. known: the model's predicates, else all but axioms."""
    graph, rows = difference.after, difference.added
    is_link = ~graph.is_literal[rows[:, 2]] | value_rows(graph.with_rows(rows), valued)
    used = [graph.keys[number] for number in distinct(rows[is_link, 1]).tolist()]
    lacking = [key for key in used if (terms.is_axiom(key) if known is None else key not in known)]
    is_lacking, is_axiom = (
        is_link & np.isin(rows[:, 1], list(map(graph.number, keys)))
        for keys in (lacking, filter(terms.is_axiom, lacking))
    )
    counts = {
        LITERAL: np.count_nonzero(~is_link),
        NEW_PREDICATE: np.count_nonzero(is_lacking & ~is_axiom),
        NO_FACT: np.count_nonzero(is_axiom) + difference.scaffolding_added,
    }
    return Tally(
        rows[is_link & ~is_lacking], +Counter({str(UNJUDGED[it]): int(n) for it, n in counts.items()})
    )


def links_among(unjudged: dict[str, int]) -> dict[str, int]:
    """Those that another model might have judged."""
    return {reason: count for reason, count in unjudged.items() if reason not in _NO_LINKS}
