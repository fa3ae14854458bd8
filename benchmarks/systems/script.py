"""Systems that learn and answer in one Python process, which leaves a report beside its candidates."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from benchmarks import child
from benchmarks.dataset import Dataset
from benchmarks.ranking import Candidates
from benchmarks.systems.protocol import Outcome

PYKEEN_MODELS = ("RESCAL", "ComplEx")

_WARM_UP_ROWS = 1000


class Report(NamedTuple):
    """learning: the process's CPU seconds when it had learned. wall_seconds: those of learning alone."""

    learning: float
    wall_seconds: float
    note: str

    def save(self, scratch: Path) -> None:
        (scratch / "report.json").write_text(json.dumps(self))


@dataclass(frozen=True)
class Script:
    """The module gets the data folder, the scratch folder and then `arguments`."""

    name: str
    python: Path
    module: str
    arguments: Sequence[object]

    def start(self, data: Path, scratch: Path, *more: object) -> tuple[child.Usage, Report]:
        scratch.mkdir(parents=True, exist_ok=True)
        command = [self.python, "-m", f"benchmarks.systems.{self.module}", data, scratch]
        usage = child.run([*command, *self.arguments, *more], scratch / "run.log")
        return usage, Report(*json.loads((scratch / "report.json").read_text()))

    def run(self, data: Path, scratch: Path) -> Outcome:
        usage, report = self.start(data, scratch)
        answering = usage.cpu_seconds - report.learning
        return Outcome(Candidates.load(scratch), report.learning, answering, usage.peak_bytes, report.note)


def pykeen(python: Path, model: str, seconds: int) -> Script:
    return Script(f"PyKEEN {model}", python, "run_pykeen", (model, seconds))


def kbsparql(effort: str, jobs: int = 1) -> Script:
    return Script(f"kbsparql {effort}", Path(sys.executable), "run_kbsparql", (effort, jobs))


def warm_up(data: Dataset, scratch: Path) -> None:
    """Fill numba's cache, as a user's first run does. A timed run that still compiles says so."""
    rows = data.train[:_WARM_UP_ROWS]
    kbsparql("normal").start(
        replace(data, train=rows, valid=rows, test=rows[:10]).write_plain(scratch), scratch
    )
