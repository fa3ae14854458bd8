"""A graph before and after a change."""

from dataclasses import dataclass, replace

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, distinct_rows, ids, rows_among
from kbsparql.graph.alignment import aligned
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.scaffolding import without_scaffolding
from kbsparql.once import built_once


def distinct(rows: Array) -> Array:
    """They may hold NOBODY."""
    return distinct_rows(*(rows + 1).T) - 1


def _beyond(rows: Array, others: Array) -> Array:
    return distinct(rows[~rows_among(rows, others)])


def _renumbered(other: RawGraph, host: RawGraph, blank_start: str) -> tuple[RawGraph, RawGraph]:
    """Both with the host's numbers, and more for the terms that it lacks."""
    keys, numbers, literals, places = list(host.keys), dict(host.numbers), dict(host.literals), []
    for place, key in enumerate(other.keys):
        key = blank_start + key[2:] if key.startswith("_:") else key
        if key not in numbers:
            numbers[key] = len(keys)
            keys.append(key)
            if place in other.literals:
                literals[numbers[key]] = other.literals[place]
        places.append(numbers[key])
    moved = ids([*places, NOBODY])
    other = replace(other, rows=moved[other.rows], accepted=moved[other.accepted], denied=moved[other.denied])
    other, host = (replace(it, keys=keys, numbers=numbers, literals=literals) for it in (other, host))
    return other, host


@dataclass(frozen=True)
class Difference:
    """The two versions number their terms alike. `before` is None if every triple is to be judged."""

    before: RawGraph | None
    after: RawGraph

    @staticmethod
    def adding(graph: RawGraph, additions: RawGraph) -> Difference:
        """A blank node of the additions is the graph's if it has the same label."""
        additions, before = _renumbered(additions, graph, "_:")
        rows, denied = np.vstack([before.rows, additions.rows]), np.vstack([before.denied, additions.denied])
        return Difference(before, replace(before, rows=rows, denied=denied))

    @staticmethod
    def between(old: RawGraph, new: RawGraph) -> Difference:
        """The labels of blank nodes mean nothing here, and become those of the new version."""
        before, after = _renumbered(old, new, "_:former-")
        if after.is_blank.any():
            before = replace(
                before, rows=aligned(distinct(before.rows), distinct(after.rows), after.is_blank)
            )
        return Difference(before, after)

    @built_once
    def _facts(self) -> tuple[Array, Array]:
        """Before and after. An addition can turn what was stated into scaffolding."""
        after = without_scaffolding(self.after, False).rows
        return after[:0] if self.before is None else without_scaffolding(self.before, False).rows, after

    @built_once
    def added(self) -> Array:
        """Rows of facts."""
        return _beyond(*self._facts[::-1])

    @built_once
    def removed(self) -> Array:
        return _beyond(*self._facts)

    @property
    def scaffolding_added(self) -> int:
        """How many of the new triples are no facts."""
        if len(self._facts[1]) == len(self.after.rows):
            return 0
        known = self._facts[1] if self.before is None else np.vstack([self._facts[1], self.before.rows])
        return len(_beyond(self.after.rows, known))
