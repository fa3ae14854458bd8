"""What the comparison asks of a system."""

from pathlib import Path
from typing import NamedTuple, Protocol

from benchmarks.ranking import Candidates


class Outcome(NamedTuple):
    """Times are CPU seconds. Learning includes starting up and reading the graph.

    is_ordered: the candidates come best first, in an order that also settles ties.
    """

    candidates: Candidates
    learning: float
    answering: float
    peak_bytes: float
    note: str = ""
    is_ordered: bool = False


class System(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, data: Path, scratch: Path) -> Outcome:
        """Learn from the training split of a plain copy, and answer its test queries."""
