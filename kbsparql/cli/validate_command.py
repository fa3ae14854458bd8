"""The command that judges triples."""

import sys
from typing import Any

import click

import kbsparql
from kbsparql.cli.arguments import (
    CONFIDENCE,
    graph_options,
    jobs_option,
    model_option,
    reading_options,
    scheduler_option,
    sources_argument,
)
from kbsparql.options import DEFAULT_MIN_CONFIDENCE
from kbsparql.tasks.findings import DEFAULT_ALPHA
lazy from kbsparql.cli import validation_report

_TOP_IN_A_TABLE = 20


@click.command()
@sources_argument
@model_option
@click.option("--change", metavar="FILE", multiple=True, help="Judge these additions to the graph.")
@click.option("--since", metavar="OLD", multiple=True, help="Judge what is new since this version.")
@click.option(
    "--since-commit",
    metavar="REVISION",
    help="Judge what is new since this commit. SOURCE is a git pathspec.",
)
@click.option("--staged", is_flag=True, help="Judge what is staged in git. SOURCE is a git pathspec.")
@click.option("--alpha", metavar="A", default=DEFAULT_ALPHA, help="The false-alarm rate per triple.")
@click.option("--each", is_flag=True, help="Fail on any doubtful triple, however many are judged.")
@click.option(
    "--top",
    metavar="K",
    type=click.IntRange(min=0),
    help=f"How many findings to list. Default: {_TOP_IN_A_TABLE} in a table, otherwise all.",
)
@click.option(
    "--missing",
    metavar="[MIN_CONFIDENCE]",
    type=CONFIDENCE,
    is_flag=False,
    flag_value=DEFAULT_MIN_CONFIDENCE,
    help=f"Also list missing values with at least this confidence, or {DEFAULT_MIN_CONFIDENCE}.",
)
@click.option("--shapes", metavar="FILE", help="Also run these SHACL shapes.")
@click.option("--baseline", metavar="FILE", help="Accept the exceptions in this file.")
@click.option("--update-baseline", is_flag=True, help="Add the triples that fail to the baseline.")
@click.option(
    "--format", type=click.Choice(validation_report.FORMATS), default="table", help="How to print the report."
)
@graph_options
@reading_options
@jobs_option
@scheduler_option
def validate(
    sources: tuple[str, ...],
    model: str | None,
    change: tuple[str, ...],
    since: tuple[str, ...],
    top: int | None,
    missing: float | None,
    format: str,
    **options: Any,
) -> None:
    """Find the improbable triples in a graph, or in a change to it. Exits with 1 if the run fails."""
    top = _TOP_IN_A_TABLE if top is None and format == "table" else top
    options |= {"change": change or None, "since": since or None, "missing": missing is not None and missing}
    report = kbsparql.validate(sources, model, top=top, **options)
    try:
        validation_report.show(report, format, top)
        sys.stdout.flush()
    except BrokenPipeError:
        if report.passed:  # a reader that stops early, such as `head`, must not turn a failure into a pass
            raise
    if not report.passed:
        raise click.exceptions.Exit(1)
