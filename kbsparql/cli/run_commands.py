"""The commands that write predictions to a store, and look after them there."""

import logging
import sys
from typing import Any

import click

import kbsparql
from kbsparql import options
from kbsparql.cli.arguments import (
    CONFIDENCE,
    format_option,
    jobs_option,
    model_option,
    reading_options,
    sources_argument,
)
from kbsparql.cli.output import Printer
from kbsparql.cli.reports import records

log = logging.getLogger(__name__)


def _report(out: Printer, done: "kbsparql.Run", as_rows: bool) -> None:
    if as_rows:
        records(out, kbsparql.Statement, done.statements)
    elif done.written_to is None:
        sys.stdout.write(done.trig())
    found = f"{len(done.statements):,} link(s) with a confidence of {done.min_confidence:g} or more"
    if done.written_to is None:
        log.info(f"Found {found}.")
    else:
        replaced = f" They replace {done.replaced:,} from earlier runs." if done.replaced else ""
        log.info(f"Wrote {found} to {done.written_to}, as run {done.iri}.{replaced}")
    if not done.statements:
        log.info("`kbsparql predict` lists the best guesses, however unsure.")


@click.command()
@sources_argument
@model_option
@click.option(
    "--into", metavar="TARGET", help="An RDF file or a store folder. Default: a lone store, else stdout."
)
@click.option(
    "--min-confidence", type=CONFIDENCE, default=options.DEFAULT_MIN_CONFIDENCE, help="Keep nothing below."
)
@click.option("--predicate", "predicates", metavar="P", multiple=True, help="Only links of these predicates.")
@click.option("--dry-run", is_flag=True, help="Print the links as rows, and write nothing.")
@reading_options
@format_option
@jobs_option
def materialize(
    sources: Any,
    model: str | None,
    into: str | None,
    min_confidence: float,
    predicates: Any,
    dry_run: bool,
    format: str,
    **rest: Any,
) -> None:
    """Write the confident missing links as reified statements."""
    connection = kbsparql.connect(sources, model, **rest)
    run = connection.materialize(min_confidence, into=into, predicates=predicates or None, dry_run=dry_run)
    _report(Printer(connection.names, format), run, as_rows=dry_run or format != "table")


COMMANDS = [materialize]
