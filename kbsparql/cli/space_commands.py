"""The commands that look at the latent space."""

import logging
import sys
from typing import Any

import click

import kbsparql
from kbsparql import options
from kbsparql.cli import reports
from kbsparql.cli.arguments import (
    format_option,
    graph_options,
    jobs_option,
    model_argument,
    reading_options,
    source_option,
    sources_argument,
)
from kbsparql.cli.commands import _open, seed_option
from kbsparql.cli.output import FORMATS, Printer, printable
from kbsparql.cli.run_commands import ignore_option

log = logging.getLogger(__name__)

_EXAMPLES = 3
_WIDEST_EXAMPLE = 30


@click.command()
@model_argument
@click.argument("entity")
@click.option("--top", type=click.IntRange(min=1), default=options.DEFAULT_TOP, help="How many to list.")
@source_option
@reading_options
@format_option
def similar(entity: str, top: int, format: str, **model: Any) -> None:
    """List the entities that are closest to one in the latent space."""
    opened = _open(**model)
    found = opened.similar(entity, top=top)
    reports.records(Printer(opened.names, format), kbsparql.Similar, found, "There is no other entity.")


def _print_tree(out: Printer, concepts: list[kbsparql.Concept]) -> None:
    last_child = {concept.parent: concept.id for concept in concepts}
    indent: dict[str | None, str] = {None: ""}
    for concept in concepts:
        branch, stem = ("└─ ", "   ") if last_child[concept.parent] == concept.id else ("├─ ", "│  ")
        if concept.parent is None:
            branch = stem = ""
        indent[concept.id] = indent[concept.parent] + stem
        labels = dict.fromkeys(map(out.readable, concept.members[:_EXAMPLES]))
        examples = "; ".join(
            it if len(it) <= _WIDEST_EXAMPLE else it[: _WIDEST_EXAMPLE - 1] + "…" for it in labels
        )
        print(f"{indent[concept.parent]}{branch}{printable(concept.label)} ({concept.size:,}): {examples}")


@click.command()
@sources_argument
@click.option("--model", metavar="MODEL", help="Cluster its latent factors. Default: fit some.")
@click.option("--output", metavar="FILE", help="An RDF file to write the SKOS to.")
@click.option("--subject-class", metavar="C", help="Only entities of this class or a subclass.")
@ignore_option
@click.option("--depth", type=click.IntRange(min=1), default=options.DEFAULT_DEPTH, help="The most levels.")
@click.option(
    "--min-size",
    metavar="N",
    type=click.IntRange(min=2),
    help="The fewest members. Default: 0.5% of all, or 3.",
)
@seed_option
@graph_options
@reading_options
@click.option(
    "--format", type=click.Choice((*FORMATS, "turtle")), default="table", help="A tree, rows, or the SKOS."
)
@jobs_option
def taxonomy(sources: Any, model: str | None, format: str, **settings: Any) -> None:
    """Group the entities into a tree of concepts, each named by what sets it apart."""
    own = {it: settings.pop(it) for it in ("output", "subject_class", "exclude", "depth", "min_size", "seed")}
    found = kbsparql.connect(sources, model, **settings).taxonomy(**own)
    out = Printer(found.names, format)
    if format == "turtle":
        sys.stdout.write(found.turtle())
    elif format == "table":
        _print_tree(out, found.concepts)
    elif format == "json":
        reports.records(out, kbsparql.Concept, found.concepts)
    else:
        rows = ((*concept[:-1], member) for concept in found.concepts for member in concept.members)
        out.rows((*kbsparql.Concept._fields[:-1], "member"), rows)
    if not found.concepts:
        log.info("The entities fall into no groups that anything sets apart.")
    if own["output"]:
        log.info(f"Wrote {len(found.concepts):,} concept(s) to {own['output']}.")
