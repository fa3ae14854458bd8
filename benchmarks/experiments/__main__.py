"""The command that runs an experiment and prints its Markdown table."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from benchmarks import arguments, tables
from benchmarks.experiments import (
    countries,
    cross_terms,
    direct_links,
    families,
    one_relation,
    penalty,
    relation,
    whole,
)
from benchmarks.experiments.finding import graphs_under
from benchmarks.experiments.lab import open_lab
from kbsparql import KbsparqlError


@click.group()
def main() -> None:
    """Run an experiment on every graph in FOLDERS and below them.

    A graph without train, valid and test.tsv.gz is tested on a tenth of its links.
    """


def _run(
    experiment: ModuleType, folders: Sequence[Path], split: str, effort: str, lanes: int, **own: Any
) -> None:
    skipped: list[str] = []
    done: list[str] = []

    def skip(what: object, why: object) -> None:
        skipped.append(f"- Skipped {what}: {why}")

    def rows() -> Iterator[list[object]]:
        with open_lab(effort, lanes) as lab:
            for graph in (graph for folder in folders for graph in graphs_under(folder, split, skip)):
                try:
                    yield from ([graph.name, *row] for row in experiment.rows(lab, graph, **own))
                    done.append(graph.name)
                except KbsparqlError as error:
                    skip(graph.name, error)

    tables.print_table(("Data", *experiment.HEADER), rows())
    if skipped:
        click.echo("\n".join(["", *skipped]))
    if not done:
        raise click.ClickException("There is no graph that this experiment can use.")


def _add(name: str, experiment: ModuleType, *own: click.Option) -> None:
    """An experiment has a HEADER, and `rows` that takes a lab, a graph and its own options."""

    @main.command(name, help=experiment.__doc__, params=list(own))
    @arguments.folders
    @click.option("--split", type=click.Choice(["valid", "test"]), default="test", show_default=True)
    @arguments.effort
    @arguments.lanes
    def command(**options: Any) -> None:
        _run(experiment, **options)


def _count(name: str, default: int, help: str) -> click.Option:
    return click.Option([name], type=arguments.COUNT, default=default, show_default=True, help=help)


_SEEDS = _count("--seeds", 3, "Give the mean ± standard deviation over so many seeds.")
_TYPES = click.Option(
    ["--types"],
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="A table of entity and class, as rdf:type evidence for the graph in the same folder.",
)

_add("families", families)
_add("penalty", penalty, _SEEDS)
_add("relation", relation, _count("--pairs", 500, "How many test rows to sample."))
_add("countries", countries, _SEEDS)
_add("one-relation", one_relation, click.Option(["--predicate"], required=True, help="The one to keep."))
_add("direct-links", direct_links)
_add("whole", whole)
_add("cross-terms", cross_terms, _TYPES)

if __name__ == "__main__":
    main()
