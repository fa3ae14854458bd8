"""Training's speed-up on two threads, beside the speed-up that two independent processes get.

The processes share nothing but the machine, so theirs is the most that threads could gain on it.
"""

import statistics
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from benchmarks import arguments, tables
from benchmarks.child import ChildError
from benchmarks.dataset import Dataset
from benchmarks.systems import script

_SETUPS = ((1, 1), (1, 2), (2, 1))  # processes, and threads in each
_HEADER = (
    "Data",
    "One thread s",
    "Two threads s",
    "Each of two processes s",
    "Threads' speed-up",
    "Processes' speed-up",
    "Share",
)


def speed_ups(alone: float, threaded: float, paired: float) -> tuple[float, float, float]:
    """That of the threads, that of the processes, which train two models, and their ratio."""
    threads, processes = alone / threaded, 2 * alone / paired
    return threads, processes, threads / processes


def _wall_seconds(data: Path, effort: str, processes: int, jobs: int) -> float:
    """Of `train`, with its reading of the graph but without Python's start."""

    def train(number: int) -> float:
        _, report = script.kbsparql(effort, jobs).start(data, data / str(number), "--train-only")
        if report.note:
            click.echo(f"A time {report.note}.", err=True)
        return report.wall_seconds

    with ThreadPoolExecutor(processes) as pool:
        return statistics.mean(pool.map(train, range(processes)))


def _row(data: Dataset, effort: str, repeats: int) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        script.warm_up(data, Path(scratch, "warm-up"))
        plain = data.write_plain(Path(scratch))
        # The setups take turns, so that a slow spell of the machine does not fall on one of them.
        rounds = [[_wall_seconds(plain, effort, *setup) for setup in _SETUPS] for _ in range(repeats)]
    times = [statistics.median(column) for column in zip(*rounds, strict=True)]
    return [data.name, *(f"{figure:.2f}" for figure in (*times, *speed_ups(*times)))]


@click.command()
@arguments.folders
@arguments.effort
@click.option("--repeats", type=arguments.COUNT, default=1, help="Take the median of so many rounds.")
def main(folders: Sequence[Path], effort: str, repeats: int) -> None:
    """Time training on each of FOLDERS. Times are wall time, so the machine must be idle."""
    with arguments.reading():
        datasets = [Dataset.read(folder) for folder in folders]
    try:
        tables.print_table(_HEADER, (_row(data, effort, repeats) for data in datasets))
    except ChildError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
