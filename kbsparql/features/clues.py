"""Clues from classes and literals: "sources with this mark have this answer", and words that both ends share.

They are counted, not learned, and always without the source's own edges.
"""

from collections.abc import Collection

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

_ANSWERS_PER_MARK = 4
_LEAST_LIFT_SHOWN = 1.5

_NO_TALLY = marks.Tally(Lists.empty(0), np.zeros(0, np.float32), np.zeros(0, np.float32))
_UNUSED = marks.Kind(Lists.empty(0), _NO_TALLY, _NO_TALLY, Lists.empty(0))


def _tally(held: sparse.csr_array, sources: Array, answers: Array, ends: marks.Ends) -> marks.Tally:
    table = incidence(answers, sources, (held.shape[0], held.shape[0])) @ held
    table.sort_indices()
    holders = np.bincount(held[np.flatnonzero(ends.leaving)].indices, minlength=held.shape[1])
    return marks.Tally(Lists.of_rows(table), table.data, holders.astype(np.float32))


def _favourites(tally: marks.Tally, ends: marks.Ends) -> sparse.csr_array:
    """Entry (m, e) is 1 if e is among the few answers that mark m points to most."""
    (_, mark), counts, holders = tally
    answer = tally.marks.owners()
    lift = counts / (holders[mark] + marks.SMOOTHING) * ends.sources / ends.arriving[answer]
    telling = np.flatnonzero(lift > marks.LEAST_LIFT)
    order = telling[np.lexsort((-counts[telling], mark[telling]))]
    best = order[np.arange(len(order)) - np.searchsorted(mark[order], mark[order]) < _ANSWERS_PER_MARK]
    return incidence(mark[best], answer[best], (len(holders), len(ends.arriving)))


def _ends(graph: Evidence, sources: Array, answers: Array) -> tuple[marks.Ends, marks.Ends]:
    leaving, arriving = (ids(np.bincount(end, minlength=graph.entity_count)) for end in (sources, answers))
    return (
        marks.Ends(leaving, arriving, int(np.count_nonzero(leaving))),
        marks.Ends(arriving, leaving, int(np.count_nonzero(arriving))),
    )


def clues_of(
    graph: Evidence, relation: int, families: Collection[str], inverse: marks.Clues | None = None
) -> marks.Clues:
    """inverse: those of the inverse relation, which hold the same counts the other way round."""
    sources, answers = graph.edges(relation)
    forth, back = (inverse.back, inverse.forth) if inverse else _ends(graph, sources, answers)

    def kind(held: sparse.csr_array, is_used: bool, known: marks.Kind | None) -> marks.Kind:
        if not (is_used and graph.has_marks and held.nnz):
            return _UNUSED
        tally = known.back if known else _tally(held, sources, answers, forth)
        tally_back = known.forth if known else _tally(held, answers, sources, back)
        leads = _favourites(tally, forth)
        if held is graph.tokens.held:
            leads = leads + graph.tokens.rare_holders
        return marks.Kind(
            known.held if known else Lists.of_rows(held), tally, tally_back, Lists.of_rows(leads)
        )

    # The classes of an entity would give away the very link that states one.
    uses_types = "types" in families and relation not in graph.profiles.typing_relations
    classes = kind(graph.types, uses_types, inverse.classes if inverse else None)
    tokens = kind(graph.tokens.held, "relations" in families, inverse.tokens if inverse else None)
    return marks.Clues(classes, tokens, forth, back, graph.tokens.rarity.astype(np.float32))


def best_mark(
    clues: marks.Clues, kind: int, source: int, answer: int, stated: bool
) -> tuple[int, int, int] | None:
    """The mark behind the highest lift, and how many other sources have it with the answer and at all.

    kind: CLASSES or TOKENS.
    """
    held, tally, *_ = (clues.classes, clues.tokens)[kind]
    if not len(held.entities):
        return None
    own, tallied = slice(*held.offsets[source : source + 2]), slice(*tally.marks.offsets[answer : answer + 2])
    found, _, at = np.intersect1d(held.entities[own], tally.marks.entities[tallied], True, True)
    alike = tally.counts[tallied][at] - stated
    others = tally.holders[found] - (clues.forth.leaving[source] > 0)
    usual = marks.usual_share(clues.forth, source, answer, source if stated else NOBODY)
    lift = (alike + marks.SMOOTHING * usual) / (others + marks.SMOOTHING) / usual
    if not (lift > _LEAST_LIFT_SHOWN).any():
        return None
    return int(found[place := lift.argmax()]), int(alike[place]), int(others[place])
