"""Saying in words what sets some entities apart from others."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, distinct_except
from kbsparql.graph.hierarchy import incidence
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.things import roles

_LEAST_CONTRAST = 0.45
_MOST_NAMED = 2
_LEAST_GAIN = 0.1
_CANDIDATES = 30
# Among traits that tell equally well, a class reads best, and the lack of something worst.
_OF_CLASS, _OF_VALUE, _OF_ROLE, _OF_TOKEN, _OF_LACK = 1.15, 1.05, 1.0, 0.9, 0.6


class Name(NamedTuple):
    """share and share_elsewhere: of the members and of the others, those that the label is true of."""

    label: str
    share: float
    share_elsewhere: float
    true_of: Array  # the members


class Traits:
    """A trait is a class, a predicate with one value, a predicate with any, or a token of a literal."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, graph = snapshot, snapshot.graph
        sources, relations, answers = graph.directed()
        is_fact = relations // 2 != graph.type_predicate
        self._values, which = np.unique(
            relations[is_fact].astype(np.int64) << 32 | answers[is_fact], return_inverse=True
        )
        valued = incidence(sources[is_fact], which, (graph.entity_count, len(self._values)))
        kinds = graph.instances[:, graph.classes], valued, roles(snapshot), graph.tokens.held
        self._held = sparse.hstack(kinds, format="csr").sign()
        widths = [kind.shape[1] for kind in kinds]
        self._starts = np.cumsum([0, *widths])
        self._liking = np.repeat([_OF_CLASS, _OF_VALUE, _OF_ROLE, _OF_TOKEN], widths)
        if graph.type_predicate != NOBODY:  # that an entity has some class says nothing
            self._liking[self._starts[2] + 2 * graph.type_predicate] = 0

    def name(self, members: Array, among: Array) -> Name | None:
        """among: the members and those to tell them from. None if nothing does."""
        if len(members) == len(among):
            return None
        inside, outside = self._held[members], self._held[distinct_except(among, members)]
        contrast = inside.mean(axis=0) - outside.mean(axis=0)
        traits = np.argsort(-np.maximum(contrast, -_OF_LACK * contrast) * self._liking, kind="stable")[
            :_CANDIDATES
        ]
        is_had = contrast[traits] > 0
        ours, theirs = ((rows[:, traits].toarray() > 0) == is_had for rows in (inside, outside))
        liking = self._liking[traits] * np.where(is_had, 1, _OF_LACK)
        words, reached = list[str](), 0.0
        shares, last = (1.0, 1.0), 0
        while len(words) < _MOST_NAMED:
            telling = ours.mean(axis=0) - theirs.mean(axis=0)
            telling *= (is_had | bool(words)) & (liking > 0)  # a lack can narrow a name, but is none
            best = int(np.argmax(telling * liking))
            if telling[best] < max(_LEAST_CONTRAST, reached + _LEAST_GAIN):
                break
            words.append(self._worded(int(traits[best]), bool(is_had[best])))
            reached, shares = telling[best], (float(ours[:, best].mean()), float(theirs[:, best].mean()))
            last = best
            ours, theirs = ours & ours[:, [best]], theirs & theirs[:, [best]]
        return Name(", ".join(words), *shares, members[ours[:, last]]) if words else None

    def _worded(self, trait: int, is_had: bool) -> str:
        snapshot, names = self._snapshot, self._snapshot.names
        kind = int(np.searchsorted(self._starts, trait, "right")) - 1
        number, relations = trait - int(self._starts[kind]), snapshot.graph.relation_count

        def attribute(number: int) -> str:
            return names.label(terms.node_of(snapshot.attributes.keys[number]))

        if kind == 0:
            return "not " * (not is_had) + names.label(terms.node_of(snapshot.classes.keys[number]))
        if kind == 3:
            return ("with " if is_had else "without ") + snapshot.vocabulary.described(number, attribute)
        if kind == 2 and number >= relations:
            return ("with " if is_had else "without ") + attribute(number - relations)
        relation, value = divmod(int(self._values[number]), 1 << 32) if kind == 1 else (number, None)
        predicate = names.label(names.predicate_term(relation // 2))
        if value is None and not relation & 1:
            return ("with " if is_had else "without ") + predicate
        if value is None:
            return "not " * (not is_had) + f"object of {predicate}"
        other = names.label(names.entity_term(value))
        return "not " * (not is_had) + (f"{predicate} of {other}" if relation & 1 else f"{predicate} {other}")
