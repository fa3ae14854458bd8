"""AnyBURL 23-1, the rule learner (Meilicke et al.), with its own Learn and Apply steps.

Whatever is not set here has the jar's default.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import child
from benchmarks.dataset import Array, number_of, plain_file, read_plain
from benchmarks.ranking import TOP, Candidates
from benchmarks.systems.protocol import Outcome

DEFAULT_RULE_LENGTH = 3

# One collector and the two compiler threads that tiered compilation needs.
_JAVA = ("java", "-XX:+UseSerialGC", "-XX:ActiveProcessorCount=1", "-XX:CICompilerCount=2")
_LEAST_CPU_SHARE = 0.95
_WAY = {"Tails:": 0, "Heads:": 1}


def read_predictions(path: Path, test: Array) -> Candidates:
    """Apply writes each test triple, then a line of candidates and scores for each end."""
    rows_of = defaultdict(list)
    for row, triple in enumerate(test.tolist()):
        rows_of[tuple(triple)].append(row)
    candidates = Candidates.empty(len(test))
    with path.open() as lines:
        for first, *cells in filter(None, map(str.split, lines)):
            if first not in _WAY:
                rows = rows_of.pop(tuple(map(number_of, (first, *cells))), [])
            elif rows:
                entities = np.array([number_of(cell) for cell in cells[::2]], np.int32)
                candidates.put(_WAY[first], rows, entities, np.array(cells[1::2], float))
    # A worker that dies, say for want of memory, leaves the exit status at 0.
    if rows_of:
        raise child.ChildError(f"AnyBURL left {len(rows_of):,} test triple(s) unanswered.")
    return candidates


@dataclass(frozen=True)
class AnyBurl:
    jar: Path
    seconds: int
    rule_length: int
    name = "AnyBURL"

    def run(self, data: Path, scratch: Path) -> Outcome:
        def step(name: str, statuses: Collection[int], **settings: object) -> child.Usage:
            settings |= {"PATH_TRAINING": plain_file(data, "train"), "WORKER_THREADS": 1}
            config = scratch / f"{name}.properties"
            config.write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
            command = [*_JAVA, "-cp", self.jar, f"de.unima.ki.anyburl.{name}", config]
            return child.run(command, scratch / f"{name}.log", statuses)

        rules, predictions = scratch / f"rules-{self.seconds}", scratch / "predictions"
        learning = step(
            "Learn",
            (0, 1),  # it ends with 1 when all went well
            PATH_OUTPUT=scratch / "rules",
            SNAPSHOTS_AT=self.seconds,
            MAX_LENGTH_CYCLIC=self.rule_length,
        )
        if not rules.exists():
            raise child.failure("AnyBURL wrote no rules", scratch / "Learn.log")
        answering = step(
            "Apply",
            (0,),
            PATH_VALID=plain_file(data, "valid"),
            PATH_TEST=plain_file(data, "test"),
            PATH_RULES=rules,
            PATH_OUTPUT=predictions,
            TOP_K_OUTPUT=TOP,
        )
        note = f"cyclic rules up to length {self.rule_length}"
        # Its timer is wall time, so a busy machine cuts its learning short.
        if learning.cpu_seconds < _LEAST_CPU_SHARE * self.seconds:
            note += f"; starved: {learning.cpu_seconds:.0f} s of CPU for {self.seconds} s of learning"
        return Outcome(
            read_predictions(predictions, read_plain(data, "test")),
            learning.cpu_seconds,
            answering.cpu_seconds,
            max(learning.peak_bytes, answering.peak_bytes),
            note,
            is_ordered=True,
        )
