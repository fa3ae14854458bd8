"""A run's statements, indexed once, so that a page of them costs the same however many there are."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kbsparql.display.shown import path_parts
from kbsparql.graph.names import Names
from kbsparql.publish import listing
from kbsparql.publish.ledger import Ledger
from kbsparql.publish.listing import OPEN, SUPERSEDED, StoredStatement
from kbsparql.publish.reviewing import ACCEPTED, REJECTED
from kbsparql.publish.stored_run import StoredRun

STATES = (OPEN, ACCEPTED, REJECTED, SUPERSEDED)

Places = NDArray[np.intp]


class Filter(NamedTuple):
    """predicate: a full IRI. least, most: of the run's score. None lets all through."""

    predicate: str | None = None
    least: float | None = None
    most: float | None = None
    state: str | None = None


class Tally(NamedTuple):
    """counts: by state. stated: the mean score of the decided rows, of which `precision` were accepted."""

    counts: dict[str, int]
    decided: int
    precision: float | None
    stated: float | None


class Queue:
    """A row's place is its rank, which no decision changes. One thread may update it while others read.

    score: what the rows are ranked by, "confidence" or "similarity". predicates: how many rows each has.
    """

    def __init__(self, ledger: Ledger, run: StoredRun, names: Names) -> None:
        self.run, self.rows = run, listing.statements(ledger, run, 0, None)
        self.score = "confidence" if run.has_confidences else "similarity"
        self.place = {row.id: place for place, row in enumerate(self.rows)}
        self.predicates = Counter(row.predicate for row in self.rows)
        entities: set[Any] = {term for row in self.rows for term in (row.subject, row.object)}
        self.labels = {term: names.shown(term) for term in entities}
        self.labels |= {term: names.label(term) for term in self.predicates}
        self.paths = {path: path_parts(path, names) for path in {row.evidence for row in self.rows}}
        self._number = {predicate.value: number for number, predicate in enumerate(self.predicates)}
        self._predicates = np.array([self._number[row.predicate.value] for row in self.rows], np.int32)
        self._scores = np.array([getattr(row, self.score) or 0 for row in self.rows], np.float64)
        self._states = np.array([STATES.index(row.status) for row in self.rows], np.int8)

    def follow(self, ledger: Ledger, ids: Iterable[str]) -> None:
        """Read these statements again."""
        for row in listing.statements_among(ledger, self.run, self.place.keys() & set(ids)):
            place = self.place[row.id]
            self.rows[place], self._states[place] = row, STATES.index(row.status)

    def places(self, wanted: Filter) -> Places:
        fits = np.ones(len(self.rows), bool)
        if wanted.predicate is not None:
            fits &= self._predicates == self._number.get(wanted.predicate, -1)
        if wanted.least is not None:
            fits &= self._scores >= wanted.least
        if wanted.most is not None:
            fits &= self._scores <= wanted.most
        if wanted.state is not None:
            fits &= self._states == STATES.index(wanted.state)
        return np.flatnonzero(fits)

    def at(self, places: Places) -> list[StoredStatement]:
        return [self.rows[place] for place in places.tolist()]

    def tally(self, wanted: Filter) -> Tally:
        """In every state: among only the accepted rows, precision would say nothing."""
        places = self.places(wanted._replace(state=None))
        states = self._states[places]
        counts = dict(zip(STATES, np.bincount(states, minlength=len(STATES)).tolist(), strict=True))
        decided = places[np.isin(states, [STATES.index(ACCEPTED), STATES.index(REJECTED)])]
        if not len(decided):
            return Tally(counts, 0, None, None)
        stated = float(self._scores[decided].mean())
        return Tally(counts, len(decided), counts[ACCEPTED] / len(decided), stated)
