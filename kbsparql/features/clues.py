"""Clues from classes and literals: "sources with this mark have this answer", and words that both ends share.

They are counted, not learned, and always without the source's own edges.
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from scipy import sparse

from kbsparql.core import marks
from kbsparql.core.arrays import NOBODY, Array, Lists, ids
from kbsparql.graph.evidence import Evidence
from kbsparql.graph.hierarchy import incidence

COLUMNS = {
    "best class clue": "types",
    "class clues": "types",
    "best class clue back": "types",
    "class clues back": "types",
    "best literal clue": "relations",
    "literal clues": "relations",
    "best literal clue back": "relations",
    "literal clues back": "relations",
    "shared words": "relations",
}
"""Each feature's family. "back" is from the candidate's marks to the source."""

CLASSES, TOKENS = range(2)

_MOST_SUGGESTED = 10
_ANSWERS_PER_MARK = 4
_LEAST_LIFT = 3.0
_LEAST_LIFT_SHOWN = 1.5
_MOST_HOLDERS_SUGGESTED = 8
_STRONGEST = 8.0


def _lists(matrix: sparse.csr_array) -> Lists:
    return Lists(matrix.indptr.astype(np.int64), ids(matrix.indices))


def _best(owners: Array, values: Array, most: int) -> Array:
    """The places of each owner's highest values, by owner."""
    order = np.lexsort((-values, owners))
    return order[np.arange(len(order)) - np.searchsorted(owners[order], owners[order]) < most]


class _Rules:
    """From one kind of mark on a relation's sources to its answers."""

    def __init__(self, held: sparse.csr_array, sources: Array, answers: Array) -> None:
        entities = held.shape[0]
        self._held, self._is_source = _lists(held), np.bincount(sources, minlength=entities) > 0
        self._times, self._sources = np.bincount(answers, minlength=entities), self._is_source.sum()
        table = (incidence(answers, sources, (entities, entities)) @ held).sorted_indices()
        self._tally = marks.Tally(_lists(table), table.data, self._is_source.astype(np.float32) @ held)

    def _usual(self, sources: Array, answers: Array, stated: Array) -> Array:
        """The share of the other sources that have the answer."""
        return (self._times[answers] - stated + 0.5) / (self._sources - self._is_source[sources] + 1)

    def lifts(self, sources: Array, answers: Array, stated: Array) -> Array:
        own = np.column_stack([self._is_source[sources], stated]).astype(np.float32)
        found = marks.lifts(
            self._held, self._tally, sources, answers, own, self._usual(sources, answers, stated)
        )
        return np.clip(found, -_STRONGEST, _STRONGEST)

    def best(self, source: int, answer: int, stated: bool) -> tuple[int, int, int] | None:
        """The mark behind the highest lift, and how many other sources have it with the answer and at all."""
        held, tallied = (
            slice(*lists.offsets[at : at + 2])
            for lists, at in ((self._held, source), (self._tally.marks, answer))
        )
        found, _, at = np.intersect1d(
            self._held.entities[held], self._tally.marks.entities[tallied], True, True
        )
        alike, others = (
            self._tally.counts[tallied][at] - stated,
            self._tally.holders[found] - self._is_source[source],
        )
        usual = self._usual(ids([source]), ids([answer]), np.array([stated]))
        lift = (alike + marks.SMOOTHING * usual) / (others + marks.SMOOTHING) / usual
        if not (lift > _LEAST_LIFT_SHOWN).any():
            return None
        return int(found[place := lift.argmax()]), int(alike[place]), int(others[place])

    def favourites(self) -> sparse.csr_array:
        """Entry (m, e) is 1 if e is among the few answers that mark m points to most."""
        (_, mark), counts, holders = self._tally
        answer = self._tally.marks.owners()
        lift = counts / (holders[mark] + marks.SMOOTHING) * self._sources / self._times[answer]
        telling = np.flatnonzero(lift > _LEAST_LIFT)
        best = telling[_best(mark[telling], counts[telling], _ANSWERS_PER_MARK)]
        return incidence(mark[best], answer[best], (len(holders), len(self._times)))


class Clues:
    """Those of one relation."""

    def __init__(self, graph: Evidence, relation: int, families: Collection[str]) -> None:
        profiles, ends = graph.profiles, graph.edges(relation)
        self._graph, self._relation, self._tokens = graph, relation, profiles.tokens
        # The classes of an entity would give away the very link that states one.
        use_types = "types" in families and relation not in profiles.typing_relations
        kinds = (profiles.types, use_types), (profiles.tokens.held, "relations" in families)
        self._kinds = {
            kind: (held, _Rules(held, *ends), _Rules(held, *ends[::-1]))
            for kind, (held, is_used) in enumerate(kinds)
            if is_used and held.nnz
        }
        self._words = _lists(profiles.tokens.held) if TOKENS in self._kinds else None

    def features(self, sources: Array, hidden: Array, rows: Lists) -> Array:
        """float32 (rows, COLUMNS). hidden: per source, the one stated answer that rows may hold."""
        owners, answers = rows.owners(), rows.entities
        hiding = np.flatnonzero(hidden != NOBODY)
        is_stated = np.zeros(len(sources), bool)
        if len(hiding):
            known = self._graph.answers(self._relation, sources[hiding])
            is_stated[hiding] = known.without(hidden[hiding]).lengths() < known.lengths()
        stated, sources = is_stated[owners] & (answers == hidden[owners]), ids(sources[owners])
        out = np.zeros((len(answers), len(COLUMNS)), np.float32)
        for kind, (_, forth, back) in self._kinds.items():
            out[:, 4 * kind : 4 * kind + 2] = forth.lifts(sources, answers, stated)
            out[:, 4 * kind + 2 : 4 * kind + 4] = back.lifts(answers, sources, stated)
        if self._words:
            out[:, -1] = 2 * np.log1p(2 * marks.shared(self._words, self._tokens.rarity, sources, answers))
        return out

    def best(self, kind: int, source: int, answer: int, stated: bool) -> tuple[int, int, int] | None:
        """See `_Rules.best`. kind: CLASSES or TOKENS."""
        return self._kinds[kind][1].best(source, answer, stated) if kind in self._kinds else None

    @cached_property
    def _leads(self) -> list[tuple[sparse.csr_array, sparse.csr_array]]:
        """Pairs of matrices that lead from a source to its marks, and on to candidates."""
        leads = [(held, forth.favourites()) for held, forth, _ in self._kinds.values()]
        if self._words:
            held = self._tokens.held
            is_rare = (self._tokens.rarity > 0) & (held.sum(axis=0) <= _MOST_HOLDERS_SUGGESTED)
            leads.append((held, (held @ sparse.diags_array(is_rare, dtype=np.float32)).T.tocsr()))
        return leads

    def suggestions(self, sources: Array, hidden: Array, barred: Lists) -> Lists:
        """A few candidates for each source, which no path need reach."""
        if not self._kinds:
            return Lists.empty(len(sources))
        first, *rest = (held[sources] @ onward for held, onward in self._leads)
        rows = _lists(sum(rest, first).sorted_indices())
        found, owners = self.features(sources, hidden, rows), rows.owners()
        # Judged without the hidden edge, which may be all that led here.
        strength = np.maximum(found[:, [0, 4]].max(axis=1) - np.log(_LEAST_LIFT), 0) + found[:, -1]
        width = self._graph.entity_count
        is_open = ~np.isin(owners * width + rows.entities, barred.owners() * width + barred.entities)
        hopeful = np.flatnonzero((strength > 0) & is_open)
        best = hopeful[_best(owners[hopeful], strength[hopeful], _MOST_SUGGESTED)]
        return Lists.grouped(owners[best], rows.entities[best], len(sources))
