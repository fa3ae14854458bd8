"""The speed of RESCAL-ALS: beside the `rescal` package, and as a graph grows. CPU time on one thread."""

import itertools
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from benchmarks import arguments, child, tables
from benchmarks.dataset import Array, Dataset, read_split
from kbsparql.core.arrays import distinct_rows, ids
from kbsparql.features import als
from kbsparql.parallel import Workers

_PATIENCE = 10  # times the peer's iterations
_SIZES = {"entities": 20_000, "predicates": 20, "facts": 200_000}
_TIMES = 1, 2, 5, 10
_ROUNDS = 5


def objective(triples: Array, A: Array, R: Array, penalty: float) -> float:
    """That of `als`, worked out apart from both solvers. The triples are distinct."""
    A, R = A.astype(np.float64), R.astype(np.float64)
    gram, total = A.T @ A, len(triples) + penalty * ((A**2).sum() + (R**2).sum())
    for predicate, core in enumerate(R):
        subjects, _, objects = triples[triples[:, 1] == predicate].T
        total += (gram @ core @ gram * core).sum() - 2 * (A[subjects] @ core * A[objects]).sum()
    return float(total)


def race(folder: Path, python: Path, rank: int, penalty: float, iterations: int) -> list[object]:
    triples = distinct_rows(*Dataset.of(folder.name, read_split(folder, "train"), [], []).train.T)
    count = int(triples[:, ::2].max()) + 1
    with tempfile.TemporaryDirectory() as scratch:
        task = Path(scratch, "task.npz")
        np.savez(task, triples=triples, entities=count, rank=rank, penalty=penalty, iterations=iterations)
        child.run([python.absolute(), "-m", "benchmarks.systems.run_rescal", task], task.with_suffix(".log"))
        peer = dict(np.load(task))
    goal, theirs = objective(triples, peer["A"], peer["R"], penalty), float(peer["seconds"])
    als.factorise(count, triples[:100], rank=2, iterations=1)  # loads the kernels
    with Workers(1) as workers:
        start, tensor = time.process_time(), als.Tensor.of(count, triples)
        steps = als.alternate(tensor, als.eigenvector_start(tensor, rank, 0, workers), penalty, workers)
        last = _PATIENCE * iterations
        done, found = next((at, one) for at, one in enumerate(steps) if one.objective <= goal or at == last)
        ours = time.process_time() - start
    reached = objective(triples, found.A, found.R, penalty)
    ratio = f"{theirs / ours:.0f}" if found.objective <= goal else "not reached"
    peer_cells = int(peer["iterations"]), f"{goal:,.0f}", f"{theirs:.1f}"
    return [folder.name, *peer_cells, done, f"{reached:,.0f}", f"{ours:.1f}", ratio]


def seconds_an_iteration(entities: int, predicates: int, facts: int, rank: int) -> float:
    """The least of a few, on a graph of random facts."""
    random = np.random.default_rng(0)
    triples = ids(random.integers(0, [entities, predicates, entities], (facts, 3)))
    start = random.standard_normal((entities, rank), np.float32)
    with Workers(1) as workers:
        steps = als.alternate(als.Tensor.of(entities, triples), start, 0.0, workers)
        return float(np.diff([time.process_time() for _ in itertools.islice(steps, _ROUNDS + 1)]).min())


@click.group()
def main() -> None:
    """Time RESCAL-ALS."""


_rank = click.option("--rank", type=arguments.COUNT, default=100, show_default=True)


@main.command()
@arguments.folders
@click.option("--rescal", "python", type=Path, required=True, help="A Python that has the `rescal` package.")
@_rank
@click.option("--penalty", type=click.FloatRange(0), default=5.0, show_default=True)
@click.option("--iterations", type=arguments.COUNT, default=20, show_default=True, help="The peer's.")
def peer(folders: tuple[Path, ...], python: Path, rank: int, penalty: float, iterations: int) -> None:
    """The time to reach the objective that the peer reaches on each training split, both starts included."""
    sides = (f"{who} {what}" for who in ("Peer's", "Our") for what in ("iterations", "objective", "s"))
    try:
        with arguments.reading():
            rows = (race(folder, python, rank, penalty, iterations) for folder in folders)
            tables.print_table(("Data", *sides, "Times as fast"), rows)
    except child.ChildError as error:
        raise click.ClickException(str(error)) from error


@main.command()
@_rank
def growth(rank: int) -> None:
    """The time of an iteration as one size grows tenfold, and as all three do."""

    def rows() -> Iterator[list[object]]:
        for grown in *([name] for name in _SIZES), list(_SIZES):
            graphs = (
                {name: size * times ** (name in grown) for name, size in _SIZES.items()} for times in _TIMES
            )
            seconds = [seconds_an_iteration(**sizes, rank=rank) for sizes in graphs]
            label = ", ".join(f"{_SIZES[name]:,} {name}" for name in grown)
            yield [label, *seconds, f"{seconds[-1] / seconds[0]:.1f}"]

    tables.print_table(("Growing from", *(f"s at {times}×" for times in _TIMES), "Last over first"), rows())


if __name__ == "__main__":
    main()
