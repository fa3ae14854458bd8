"""Time and memory on large graphs, through the command line."""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import click

import kbsparql
from benchmarks import arguments, child, tables
from benchmarks.scale import generator, wordnet
from kbsparql.features import als
from kbsparql.parallel import Workers

NEW_FILE = click.Path(dir_okay=False, path_type=Path)
STEPS = "read", "train", "materialize", "audit"

_KBSPARQL = sys.executable, "-m", "kbsparql"
_READ = """import sys
from kbsparql.graph import encoding, raw
from kbsparql.store.source import Source
encoding.snapshot_of(raw.read(Source(sys.argv[1])))"""


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("output", type=NEW_FILE)
@click.option("--triples", type=click.IntRange(min=10_000), required=True)
@click.option("--predicates", type=click.IntRange(min=generator.FEWEST_PREDICATES), default=38)
@click.option("--hub", type=click.IntRange(min=0), default=0, help="Links to one entity.")
@click.option("--seed", type=int, default=0)
def generate(output: Path, **shape: int) -> None:
    """Write a graph with planted rules, by default in the shape of YAGO2."""
    generator.write(output, **shape)


@main.command("wordnet")
@click.argument("folder", type=arguments.FOLDER)
@click.argument("output", type=NEW_FILE)
def write_wordnet(folder: Path, output: Path) -> None:
    """Write WordNet as N-Triples. Debian's wordnet-base has the FOLDER /usr/share/wordnet."""
    wordnet.write(folder, output)


def rules_found(model: kbsparql.Model) -> int:
    """How many planted rules are among the three most useful of their predicate."""
    known = {row.predicate.value for row in model.info().predicates}
    planted = ((f"{generator.SPACE}p{number}", path) for number, path in generator.RULES.items())
    return sum(iri in known and path in [it.path for it in model.rules(iri, top=3)] for iri, path in planted)


def _steps(
    file: Path, model: Path, steps: Sequence[str], effort: str, scratch: Path
) -> Iterator[list[object]]:
    def run(*command: object) -> child.Usage:
        return child.run(command, scratch / "log", (0, 1) if "validate" in command else (0,))

    commands: dict[str, Sequence[object]] = {
        "read": (sys.executable, "-c", _READ, file),
        "train": (*_KBSPARQL, "train", file, "--effort", effort, "--output", model),
        "materialize": (
            *_KBSPARQL,
            "materialize",
            file,
            "--model",
            model,
            "--into",
            scratch / f"{file.stem}.nq",
        ),
        "audit": (*_KBSPARQL, "validate", file, "--model", model),
    }
    for step in steps:
        usage = run(*commands[step])
        note = f"{rules_found(kbsparql.load(model))} planted rules" if step == "train" else ""
        yield [
            file.name,
            step,
            f"{usage.wall_seconds:.1f}",
            f"{usage.cpu_seconds:.1f}",
            f"{usage.peak_bytes / 1e6:,.0f}",
            note,
        ]


@main.command("steps")
@click.argument("files", nargs=-1, required=True, type=arguments.FILE)
@click.option("--step", "steps", type=click.Choice(STEPS), multiple=True, default=STEPS)
@arguments.effort
def time_steps(files: tuple[Path, ...], steps: tuple[str, ...], effort: str) -> None:
    """Each step in a process of its own. The model of FILE is kept as FILE.kbm, for later steps."""
    with tempfile.TemporaryDirectory() as scratch:
        rows = (_steps(it, Path(f"{it}.kbm"), steps, effort, Path(scratch)) for it in files)
        header = "Graph", "Step", "Wall s", "CPU s", "Peak MB", "Note"
        tables.print_table(header, (row for own in rows for row in own))


@main.command("als")
@click.argument("model", type=arguments.FILE)
@click.option("--rank", type=arguments.COUNT, default=20, show_default=True)
@click.option("--iterations", type=arguments.COUNT, default=20, show_default=True)
def time_als(model: Path, rank: int, iterations: int) -> None:
    """RESCAL-ALS on the links that a model holds."""
    graph, started = kbsparql.load(model)._state().snapshot.graph, time.perf_counter()
    with Workers() as workers:
        found = als.factorise(
            graph.entity_count, graph.links, rank=rank, iterations=iterations, tolerance=0, workers=workers
        )
    fit = 1 - found.objective / len(graph.links)
    tables.print_table(
        ("Links", "Fit", "Wall s"), [[len(graph.links), fit, round(time.perf_counter() - started)]]
    )


@main.command()
@click.argument("file", type=arguments.FILE)
def tasks(file: Path) -> None:
    """On one thread, the time of each task that a cluster would get, and what is left."""
    times, farm = defaultdict(list), Workers.farm

    def timed_farm(workers: Workers, task: Callable[[Any], Any], items: Any, label: str) -> Any:
        def timed(item: Any) -> Any:
            started, result = time.perf_counter(), task(item)
            times[label].append(time.perf_counter() - started)
            return result

        return farm(workers, timed, items, label)

    def rows(name: str, work: Callable[[], object]) -> list[list[object]]:
        times.clear()
        started = time.perf_counter()
        work()
        serial = time.perf_counter() - started - sum(map(sum, times.values()))
        stages = [(label, len(own), sum(own), max(own)) for label, own in times.items()]
        return [
            [name, *it[:2], f"{it[2]:.1f}", f"{it[3]:.2f}"]
            for it in [*stages, ("Serial", "", serial, serial)]
        ]

    kb = kbsparql.connect(file, jobs=1)
    with mock.patch.object(Workers, "farm", timed_farm):
        table = rows("train", lambda: kb._state().norms())  # type: ignore[misc]
        table += rows("materialize", kb.materialize) + rows("audit", lambda: kb.validate(top=20))
    tables.print_table(("Command", "Stage", "Tasks", "All s", "Longest s"), table)


if __name__ == "__main__":
    main()
