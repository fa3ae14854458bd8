"""Running a measured child process, with its libraries held to one thread."""

import os
import subprocess
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

_HERE = Path(__file__).resolve().parent
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
_LINES_OF_LOG = 8


class ChildError(Exception):
    """A system did not finish its work."""


class Usage(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: float


def run(command: Sequence[object], log: Path, statuses: Collection[int] = (0,)) -> Usage:
    """Paths must be absolute, since the child starts in the repository's root. Raises ChildError."""
    report = log.with_suffix(".usage")
    with log.open("w") as output:
        meter = subprocess.run(
            [sys.executable, "-I", "-S", _HERE / "meter.py", report, *map(str, command)],
            cwd=_HERE.parent,
            env=os.environ | _ONE_THREAD,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    status, *usage = [meter.returncode] if meter.returncode else map(float, report.read_text().split())
    if not usage or status not in statuses:
        raise failure(f"{command[0]} ended with status {status:g}", log)
    return Usage(*usage)


def failure(what: str, log: Path) -> ChildError:
    last = log.read_text(errors="replace").splitlines()[-_LINES_OF_LOG:]
    return ChildError("\n".join([f"{what}.", *last]))
