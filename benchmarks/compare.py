"""Test MRR against CPU time and peak memory, for kbsparql and its peers."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import click

from benchmarks import arguments, results, tables
from benchmarks.child import ChildError
from benchmarks.dataset import Dataset
from benchmarks.plot import plot
from benchmarks.ranking import filtered_ranks, hits, mrr
from benchmarks.results import Result
from benchmarks.systems import script
from benchmarks.systems.anyburl import DEFAULT_RULE_LENGTH, AnyBurl
from benchmarks.systems.protocol import System
from kbsparql.options import EFFORT_NAMES

Job = tuple[Dataset, System]

# Links are not resolved, since a virtual environment's Python is one.
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def measure(data: Dataset, system: System, is_peer: bool) -> Result:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            outcome = system.run(data.write_plain(Path(scratch, "data")), Path(scratch))
        ranks = filtered_ranks(data, outcome.candidates)
    except Exception as error:  # whatever went wrong, the other systems' results are still wanted
        return Result(data.name, system.name, is_peer, f"failed: {error}")
    note = outcome.note
    if outcome.is_ordered:  # its published figures are made this way
        as_listed = mrr(filtered_ranks(data, outcome.candidates.as_listed()))
        note += f"; MRR {as_listed:.3f} with ties in its own order"
    quality = mrr(ranks), hits(ranks, 1), hits(ranks, 10)
    times = outcome.learning, outcome.answering, outcome.learning + outcome.answering
    return Result(data.name, system.name, is_peer, note, *quality, *times, outcome.peak_bytes / 1e6)


def _side_by_side(jobs: Sequence[Job], are_peers: bool, lanes: int) -> Iterator[Result]:
    pool = ThreadPoolExecutor(lanes)
    try:
        for future in as_completed([pool.submit(measure, *job, are_peers) for job in jobs]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _run(peers: Sequence[Job], own: Sequence[Job], lanes: int) -> Iterator[Result]:
    yield from _side_by_side(peers, True, lanes)
    if own:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                script.warm_up(own[0][0], Path(scratch))
        except ChildError as error:
            click.echo(f"The warm-up failed: {error}", err=True)
    yield from _side_by_side(own, False, lanes)


def _rule_lengths(given: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    lengths = dict.fromkeys(names, DEFAULT_RULE_LENGTH)
    for text in given:
        folder, _, length = text.rpartition("=")
        if Path(folder).name not in lengths or not length.isdecimal() or int(length) < 1:
            raise click.UsageError(
                f"--rule-length takes one of {', '.join(names)}, then =LENGTH, not {text}."
            )
        lengths[Path(folder).name] = int(length)
    return lengths


@click.command()
@arguments.folders
@click.option("--anyburl", type=_FILE, help="AnyBURL's jar. A peer that is not given is skipped.")
@click.option("--pykeen", type=_FILE, help="The Python of an environment that has PyKEEN.")
@click.option("--seconds", type=arguments.COUNT, default=300, show_default=True, help="How long peers learn.")
@click.option(
    "--rule-length",
    multiple=True,
    metavar="FOLDER=LENGTH",
    help=f"AnyBURL's longest cyclic rule on one folder. On the others it is {DEFAULT_RULE_LENGTH}.",
)
@click.option("--efforts", default="quick,normal", show_default=True, help="Those of kbsparql to run.")
@click.option(
    "--output", type=click.Path(file_okay=False, path_type=Path), required=True, help="For the results."
)
@arguments.lanes
def main(
    folders: Sequence[Path],
    anyburl: Path | None,
    pykeen: Path | None,
    seconds: int,
    rule_length: Sequence[str],
    efforts: str,
    output: Path,
    lanes: int,
) -> None:
    """Compare on FOLDERS, each with train, valid and test.tsv.gz. The status is 1 if a system failed."""
    chosen = [effort for effort in efforts.split(",") if effort]
    if not set(chosen) <= set(EFFORT_NAMES):
        raise click.UsageError(f"--efforts takes some of {','.join(EFFORT_NAMES)}, not {efforts}.")
    with arguments.reading():
        datasets = [Dataset.read(folder) for folder in folders]
        output.mkdir(parents=True, exist_ok=True)
    names = [data.name for data in datasets]
    if len(set(names)) < len(names):
        raise click.UsageError("Results go by the folders' names, so these must differ.")
    lengths = _rule_lengths(rule_length, names)

    peers: list[Job] = []
    if anyburl:
        peers += [(data, AnyBurl(anyburl.absolute(), seconds, lengths[data.name])) for data in datasets]
    if pykeen:
        models = [script.pykeen(pykeen.absolute(), model, seconds) for model in script.PYKEEN_MODELS]
        peers += [(data, model) for data in datasets for model in models]
    own = [(data, script.kbsparql(effort)) for effort in chosen for data in datasets]

    found: list[Result] = []
    for result in _run(peers, own, lanes):
        click.echo(tables.line(result.cells()), err=True)
        if result.mrr is None:
            click.echo(result.note, err=True)
        found = sorted([*found, result], key=lambda result: (names.index(result.data), result.system))
        results.save(found, output)
    results.print_summary(found)
    plot(found, output / "results.png")
    if any(result.mrr is None for result in found):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
