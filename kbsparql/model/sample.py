"""What the confidence is fitted on."""

from dataclasses import dataclass

from kbsparql.core.arrays import Array


@dataclass(frozen=True)
class Sample:
    """One predicate's candidates: held-out edges, and unstated pairs that each stand for `weight`."""

    lead: Array
    other: Array
    is_held_out: Array
    weight: Array
    held_out: int  # including those that no search would find
    held_out_share: float
