"""One line of the comparison."""

from typing import NamedTuple


class Row(NamedTuple):
    task: str
    measure: str
    ours: float
    published: float | None  # None where the talk gives no figure
    protocol: str  # rows that share one have it printed once
