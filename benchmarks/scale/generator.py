"""A seeded graph of any size, with power-law degrees, hubs, types, noise and planted rules."""

from pathlib import Path

import numpy as np

from kbsparql import terms
from kbsparql.core.arrays import Array, distinct_rows
from kbsparql.parallel import blocks

SPACE = "http://example.org/"
TRIPLES_PER_ENTITY = 41 / 3  # as in YAGO2

_CLASSES, _SUPERCLASSES = 12, 3
_CHAINS = 3
_SUBJECT_SKEW, _OBJECT_SKEW = 0.5, 0.8
_STATED = 0.9  # of what a rule implies
_NOISE = 0.02
_SPARE = 1.3  # drawn, since some links repeat

RULES = {3 * k + 2: f"<{SPACE}p{3 * k}>/<{SPACE}p{3 * k + 1}>" for k in range(_CHAINS)}
RULES[3 * _CHAINS + 1] = f"^<{SPACE}p{3 * _CHAINS}>"
"""By predicate, the property path that it follows from."""
FEWEST_PREDICATES = max(RULES) + 4


class _Drawer:
    """Entity e is of class e mod 12. Within a class, the lower numbers have more links."""

    def __init__(self, entities: int, seed: int) -> None:
        self.random, self.each = np.random.default_rng(seed), entities // _CLASSES

    def members(self, kind: int, count: int, skew: float) -> Array:
        top = (self.each + 1) ** (1 - skew)
        ranks = (1 + self.random.random(count) * (top - 1)) ** (1 / (1 - skew)) - 1
        return ranks.astype(np.int32) * _CLASSES + kind

    def pairs(self, domain: int, range: int, count: int) -> Array:
        drawn = int(_SPARE * count)
        ends = self.members(domain, drawn, _SUBJECT_SKEW), self.members(range, drawn, _OBJECT_SKEW)
        return self.some(distinct_rows(*ends), count)

    def some(self, pairs: Array, count: float) -> Array:
        return pairs[self.random.permutation(len(pairs))[: int(count)]]

    def noisy(self, pairs: Array) -> Array:
        wrong, out = self.random.random(len(pairs)) < _NOISE, pairs.copy()
        out[wrong, 1] = self.random.integers(self.each * _CLASSES, size=wrong.sum())
        return out


def links(triples: int, predicates: int, seed: int, hub: int) -> tuple[int, list[Array]]:
    """The number of entities, and each predicate's pairs. rdf:type and rdfs:subClassOf are two more.

    hub: how many of the last predicate's links lead to one entity. There are at least as many entities.
    """
    draw = _Drawer(max(int(triples / TRIPLES_PER_ENTITY), hub + _CLASSES), seed)
    entities, found = draw.each * _CLASSES, list[Array]()
    while (left := predicates - 2 - len(found)) > 0:
        size = (triples - entities - _CLASSES - hub - sum(map(len, found))) // left
        first, second, third = draw.random.permutation(_CLASSES)[:3].tolist()
        found.append(start := draw.pairs(first, second, size))
        if len(found) + 1 in RULES and len(found) < 3 * _CHAINS:
            value = draw.members(third, draw.each, _OBJECT_SKEW)
            found.append(np.column_stack([np.arange(draw.each) * _CLASSES + second, value]))
            implied = distinct_rows(start[:, 0], value[start[:, 1] // _CLASSES])
            found.append(draw.some(implied, _STATED * len(implied)))
        elif len(found) in RULES:
            found.append(draw.some(start[:, ::-1], _STATED * len(start)))
    found = list(map(draw.noisy, found))
    found[-1] = np.vstack([found[-1], np.column_stack([np.arange(1, hub + 1), np.zeros(hub, int)])])
    return entities, found


def write(path: Path, triples: int, predicates: int = 38, seed: int = 0, hub: int = 0) -> None:
    """As N-Triples."""
    entities, found = links(triples, predicates, seed, hub)
    typed = np.column_stack([np.arange(entities), np.arange(entities) % _CLASSES])
    above = np.column_stack([np.arange(_CLASSES), np.arange(_CLASSES) % _SUPERCLASSES])
    parts = [("e", terms.TYPE, "Class", typed), ("Class", terms.SUBCLASS, "Kind", above)]
    parts += [("e", f"{SPACE}p{number}", "e", pairs) for number, pairs in enumerate(found)]
    with path.open("w") as file:
        for subject, predicate, object, pairs in parts:
            line = f"<{SPACE}{subject}%d> <{predicate}> <{SPACE}{object}%d> .\n"
            for block in blocks(len(pairs), 100_000):
                file.write(line * (block.stop - block.start) % tuple(pairs[block].ravel().tolist()))
