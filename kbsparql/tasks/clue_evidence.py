"""Which of a subject's classes and literals speak for an object."""

from typing import NamedTuple

from kbsparql.core.arrays import ids
from kbsparql.features import clues
from kbsparql.model.trained import Trained


class Clue(NamedTuple):
    """Of the `others` that have this mark and a value of the predicate, `alike` have this object."""

    mark: str
    alike: int
    others: int


def clues_of(model: Trained, subject: int, predicate: int, object: int) -> list[Clue]:
    snapshot, names = model.snapshot, model.names
    counted = model.predictor.ranker.panel(2 * predicate).clues
    stated = bool(snapshot.graph.states(2 * predicate, ids([subject]), ids([object]))[0])

    def described(kind: int, mark: int) -> str:
        if kind == clues.CLASSES:
            return f"the class {names.label(names.entity_term(snapshot.graph.classes[mark]))}"
        return snapshot.vocabulary.described(mark, lambda at: names.typeable(snapshot.attributes.keys[at]))

    found = (
        (kind, clues.best_mark(counted, kind, subject, object, stated))
        for kind in (clues.CLASSES, clues.TOKENS)
    )
    return [Clue(described(kind, best[0]), *best[1:]) for kind, best in found if best]
