"""The comparison's results, as files and as a table."""

import csv
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import tables


class Result(NamedTuple):
    """Times are CPU seconds. A system that failed has no figures, and a note that says why."""

    data: str
    system: str
    is_peer: bool
    note: str
    mrr: float | None = None
    hits_at_1: float | None = None
    hits_at_10: float | None = None
    learning: float | None = None
    answering: float | None = None
    seconds: float | None = None
    peak_mb: float | None = None

    def cells(self) -> list[object]:
        if self.mrr is None:
            return [self.data, self.system, *[""] * 7, self.note.splitlines()[0]]
        times = [f"{seconds:.1f}" for seconds in (self.learning, self.answering, self.seconds)]
        quality = [self.mrr, self.hits_at_1, self.hits_at_10]
        return [self.data, self.system, *quality, *times, f"{self.peak_mb:.0f}", self.note]


HEADER = (
    "Data",
    "System",
    "MRR",
    "Hits@1",
    "Hits@10",
    "Learning s",
    "Answering s",
    "CPU s",
    "Peak MB",
    "Note",
)
RATIO_HEADER = ("Data", "System", "Peer", "MRR minus the peer's", "Peer's CPU time / its own")


def ratios(results: Sequence[Result]) -> Iterator[list[object]]:
    for own in (result for result in results if not result.is_peer):
        for peer in (result for result in results if result.is_peer and result.data == own.data):
            if own.mrr is not None and peer.mrr is not None and own.seconds and peer.seconds:
                lead, ratio = own.mrr - peer.mrr, peer.seconds / own.seconds
                yield [own.data, own.system, peer.system, f"{lead:+.3f}", f"{ratio:.1f}"]


def print_summary(results: Sequence[Result]) -> None:
    tables.print_table(HEADER, (result.cells() for result in results))
    if rows := list(ratios(results)):
        print()
        tables.print_table(RATIO_HEADER, rows)


def save(results: Sequence[Result], folder: Path) -> None:
    (folder / "results.json").write_text(
        json.dumps([result._asdict() for result in results], indent=1) + "\n"
    )
    with (folder / "results.csv").open("w", newline="") as file:
        csv.writer(file).writerows([Result._fields, *results])
