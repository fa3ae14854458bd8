"""From a link's signs to its p-value."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.model.reference import Reference
from kbsparql.model.suspicion import Suspicion

LEAST_EXAMPLES = 10

_MARGIN = 1.5  # the made-up newcomers are few, and real ones need not be like them


class Judgement(NamedTuple):
    """Per link. See `Reference`."""

    p_value: Array
    rarity: Array


@dataclass(frozen=True)
class Norms:
    """suspicions: that a link has the wrong one of its predicate's usual ends, and that it is grossly wrong.

    held_out, newcomers: the held-out links, and links of entities that were stripped to a few.
    examples: per predicate, the links that training had. is_new: per entity, whether it had none.
    """

    suspicions: tuple[Suspicion, Suspicion]
    held_out: Reference
    newcomers: Reference
    examples: Array
    is_new: Array

    def judge(self, links: Array, signs: Array) -> Judgement:
        """links: of one predicate. One with a new entity must be unusual by both references."""
        scores = np.column_stack([suspicion.of(signs) for suspicion in self.suspicions])
        predicate, ends = int(links[0, 1]), links[:, ::2]
        found = np.stack([self.held_out.p_values(predicate, scores), self.held_out.rarity(scores)])
        is_new = ((ends >= len(self.is_new)) | self.is_new.take(ends, mode="clip")).any(axis=1)
        if is_new.any():
            other = np.stack([self.newcomers.p_values(predicate, scores), self.newcomers.rarity(scores)])
            found = np.maximum(found, np.minimum(_MARGIN * other, 1) * is_new)
        return Judgement(*found)
