"""How much work each family may do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    """Work budgets. They scale with the graph's size and density, never with what it is."""

    examples: float  # training edges per relation, times the square root of its edges
    mined_pairs: int  # edges per predicate that paths are mined from
    search: int  # partial paths per side and mined edge
    paths: int  # paths kept per relation, at most
    walk_cost: int  # entities that one walk over all kept paths should reach, on average
    breadth: float  # a walk skips steps that leave an edge less probability than 1 / breadth
    rank: int
    epochs: int
    held_out: int  # edges that weigh the families and calibrate the confidence, at most


EFFORTS = {
    "quick": Effort(8, 100, 1000, 200, 4000, 500, 64, 3, 6000),
    "normal": Effort(30, 300, 500, 600, 10000, 1000, 128, 8, 16000),
    "best": Effort(80, 800, 8000, 1500, 60000, 4000, 256, 20, 30000),
}
