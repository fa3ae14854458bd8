"""From a link's signs to its p-value."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, row_keys, rows_among, rows_in
from kbsparql.model.reference import Reference
from kbsparql.model.suspicion import Suspicion
from kbsparql.once import built_once

LEAST_EXAMPLES = 10

_MARGIN = 1.5  # the made-up newcomers are few, and real ones need not be like them


class Judgement(NamedTuple):
    """Per link. See `Reference`."""

    p_value: Array
    rarity: Array


@dataclass(frozen=True)
class Norms:
    """suspicions: that a link has the wrong one of its predicate's usual ends, and that it is grossly wrong.

    references: a sample of training's own links; links that it held out; and those of entities that were
    stripped to a few. examples: per predicate, the links that training had.
    is_new: per entity, whether it had none. unseen: the graph's links that came after training.
    """

    suspicions: tuple[Suspicion, Suspicion]
    references: tuple[Reference, Reference, Reference]
    examples: Array
    is_new: Array
    unseen: Array

    @built_once
    def _unseen(self) -> Array:
        return row_keys(self.unseen)

    def judge(self, links: Array, signs: Array, are_of_the_graph: Array) -> Judgement:
        """links: of one predicate. Each must be unusual by every reference that has its like."""
        scores = np.column_stack([suspicion.of(signs) for suspicion in self.suspicions])
        predicate, ends, found = int(links[0, 1]), links[:, ::2], np.zeros((2, len(links)))
        is_new = ((ends >= len(self.is_new)) | self.is_new.take(ends, mode="clip")).any(axis=1)
        is_unseen = ~are_of_the_graph | rows_in(links, self._unseen)
        for reference, factor in zip(self.references, (np.ones(1), is_unseen, _MARGIN * is_new), strict=True):
            if factor.any():
                own = reference.p_values(predicate, scores), reference.rarity(scores)
                found = np.maximum(found, factor * np.stack(own))
        return Judgement(*np.minimum(found, 1))

    def carried_over(self, old_links: Array, links: Array, before: Array) -> Norms:
        """To a graph with these links. before: for each of its entities, the old number or NOBODY."""
        then = np.column_stack([before[links[:, 0]], links[:, 1], before[links[:, 2]]])
        is_unseen = ~rows_among(then, old_links) | rows_in(then, self._unseen)
        return replace(self, is_new=(before == NOBODY) | self.is_new[before], unseen=links[is_unseen])
