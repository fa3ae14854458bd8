"""Planting duplicates in a graph, so that there are right answers."""

import random
import string
from collections.abc import Iterable
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad

from kbsparql import terms

SAME_AS = NamedNode(terms.SAME_AS)
_COPY = "http://copy.example/"
_KEPT, _MISTYPED, _MOVED = 0.75, 0.3, 0.4


def _mistyped(literal: Literal, luck: random.Random) -> Literal:
    letters = [at for at, letter in enumerate(literal.value) if letter.isalpha()]
    if not letters or luck.random() > _MISTYPED:
        return literal
    at = luck.choice(letters)
    return Literal(literal.value[:at] + luck.choice(string.ascii_lowercase) + literal.value[at + 1 :])


def planted(
    quads: Iterable[Quad], share: float, seed: int = 0, own_predicates: bool = False
) -> tuple[list[Quad], list[tuple[NamedNode, NamedNode]]]:
    """The graph without its owl:sameAs links and with copies of a share of its subjects, and those pairs.

    A copy has three in four of the facts, with a typo in 30% of the texts. Links to the original lead to
    the copy instead in 40% of the cases. own_predicates: the copies also have another vocabulary.
    """
    luck, facts = (
        random.Random(seed),
        sorted({Quad(*q.triple) for q in quads if q.predicate != SAME_AS}, key=str),
    )
    classes = {fact.object for fact in facts if fact.predicate.value == terms.TYPE}
    subjects = sorted({it.subject for it in facts if isinstance(it.subject, NamedNode)} - classes, key=str)
    chosen = luck.sample(subjects, round(share * len(subjects)))
    copy: dict[Any, Any] = {it: NamedNode(f"{_COPY}{number}") for number, it in enumerate(chosen)}
    renamed: dict[NamedNode, NamedNode] = {}

    def either(value: Any) -> Any:
        return copy[value] if value in copy and luck.random() < _MOVED else value

    found = []
    for subject, predicate, value, _ in facts:
        found.append(Quad(subject, predicate, either(value)))
        if subject in copy and luck.random() < _KEPT:
            if own_predicates and predicate.value != terms.TYPE:
                predicate = renamed.setdefault(predicate, NamedNode(f"{_COPY}p{len(renamed)}"))
            value = _mistyped(value, luck) if isinstance(value, Literal) else either(value)
            found.append(Quad(copy[subject], predicate, value))
    present = {end for quad in found for end in (quad.subject, quad.object)}
    return found, [pair for pair in copy.items() if pair[1] in present]
