"""How well validation keeps its promise, and what it catches."""

from pathlib import Path

import click
from pyoxigraph import NamedNode

from benchmarks import arguments, tables
from benchmarks.validation import alarms, errors, graph

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
seeds_option = click.option("--seeds", type=arguments.COUNT, default=1, show_default=True)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("alarms")
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--types", type=FILE, help="A gzipped table of entity and class, to add as rdf:type.")
@click.option("--gross", help="Also try verdicts, with one of this predicate's subjects as its object.")
@arguments.effort
@seeds_option
def false_alarms(
    files: tuple[Path, ...], types: Path | None, gross: str | None, effort: str, seeds: int
) -> None:
    """The share of true triples with a small p-value, and the verdict on clean and spoilt changes."""
    triples = graph.read(files, types)
    for seed in range(seeds):
        trial = alarms.Trial(triples, effort, seed)
        tables.print_table(alarms.HEADER, trial.alarms())
        if gross:
            tables.print_table(alarms.VERDICTS, [trial.verdicts(NamedNode(gross))])


@main.command("errors")
@click.argument("folder", type=arguments.FOLDER)
@click.option("--kind", "kinds", type=click.Choice(errors.KINDS), multiple=True, default=errors.KINDS)
@click.option("--pykeen", type=FILE, help="A Python that has PyKEEN.")
@click.option("--seconds", type=arguments.COUNT, default=120, show_default=True, help="For PyKEEN to train.")
@arguments.effort
@seeds_option
def planted_errors(
    folder: Path, kinds: list[str], pykeen: Path | None, seconds: int, effort: str, seeds: int
) -> None:
    """Spoil 1% of FOLDER's training split, train on it, and audit it at alpha 0.01."""
    runs = (
        errors.audits(folder, kind, effort, seed, pykeen, seconds) for kind in kinds for seed in range(seeds)
    )
    with arguments.reading():
        tables.print_table(errors.HEADER, (row for run in runs for row in run))


if __name__ == "__main__":
    main()
