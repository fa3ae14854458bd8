"""How much work each family may do."""

import math
from dataclasses import dataclass, fields, replace


@dataclass(frozen=True)
class Effort:
    """Work budgets. They scale with the graph's size and density, never with what it is."""

    examples: float  # training edges per relation, times the square root of its edges
    mined_pairs: int  # edges per predicate that paths are mined from
    search: int  # partial paths per side and mined edge
    paths: int  # paths kept per relation, at most
    walk_cost: int  # entities that one walk over all kept paths should reach, on average
    breadth: float  # a walk skips steps that leave an edge less probability than 1 / breadth
    rank: int  # at most
    epochs: float
    rivals: int  # that a batch of the factors is trained against
    held_out: int  # edges that weigh the families and calibrate the confidence, at most
    tries_penalties: bool  # whether other penalties and path lengths are tried on held-out edges


EFFORTS = {
    "quick": Effort(3.5, 75, 400, 70, 1500, 400, 64, 3, 256, 3500, False),
    "normal": Effort(22, 300, 500, 600, 12000, 1000, 128, 10, 512, 16000, True),
    "best": Effort(50, 600, 1000, 1200, 30000, 2000, 256, 24, 512, 30000, True),
}

_ROUGH = Effort(1.5, 30, 200, 20, 500, 200, 32, 1, 128, 1500, False)


def effort_at(level: float) -> Effort:
    """Levels 0, 1 and 2 are the named efforts, and -1 is rougher. Budgets grow geometrically between."""
    ladder = [_ROUGH, *EFFORTS.values()]
    low, high, part = ladder[math.floor(level) + 1], ladder[math.ceil(level) + 1], level % 1
    budgets = {
        field.name: field.type(start * (getattr(high, field.name) / start) ** part)  # type: ignore[operator]
        for field in fields(Effort)
        if (start := getattr(low, field.name))
    }
    return replace(low, **budgets)
