"""The commands that write predictions to a store, and look after them there."""

import logging
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any, cast
lazy import statistics

import click

import kbsparql
from kbsparql import options
from kbsparql.cli.arguments import (
    CONFIDENCE,
    format_option,
    graph_options,
    jobs_option,
    model_option,
    reading_options,
    scheduler_option,
    shown,
    sources_argument,
    update_url_option,
)
from kbsparql.cli.output import Printer
from kbsparql.cli.stored_names import StoredNames
lazy from kbsparql.api.curation import labels
lazy from kbsparql.store.opening import with_update_url

log = logging.getLogger(__name__)


_SHORT_ID = 12  # among a million statements, two share so much of an id once in 500 stores
_DEFAULT_PAGE = 50
_RUN_FIELDS = (
    "id",
    "status",
    "statements",
    "open",
    "superseded",
    "confidence",
    "reviewed",
    "reviewed_confidence",
    "precision",
)
_SCORES = ("confidence", "similarity")
_TRIPLE = ("subject", "predicate", "object")

GRAPH_OPTIONS = ("type_predicate", "subclass_predicate", "label_predicates", "language")

store_argument = click.argument("store")
into_option = click.option(
    "--into",
    metavar="TARGET",
    help="An RDF file, a store folder, an endpoint or a database. Default: a lone store folder, else stdout.",
)
limit_option = click.option(
    "--limit", metavar="N", type=click.IntRange(min=1), help="Only the best N in all."
)
reification_option = click.option(
    "--reification",
    type=click.Choice(("classic", "rdf12")),
    default="classic",
    help="rdf:Statement, or RDF 1.2's rdf:reifies.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the links as rows, and write nothing.")
ignore_option = click.option(
    "--exclude", metavar="P", multiple=True, help="Take no notice of these predicates."
)


def _with_scores(fields: Sequence[str], rows: Sequence[Any]) -> list[str]:
    """In place of `confidence`, those of the two scores that the rows have."""
    if "subject" not in fields:
        return list(fields)
    had = [name for name in _SCORES if any(getattr(row, name, None) is not None for row in rows)]
    rest, at = [name for name in fields if name not in _SCORES], fields.index("confidence")
    return [*rest[:at], *(had or [name for name in _SCORES if name in fields]), *rest[at:]]


def _print(out: Printer, fields: Sequence[str], rows: Sequence[Any]) -> None:
    fields = _with_scores(fields, rows)

    def cell(row: Any, field: str) -> Any:
        value = getattr(row, field)
        if field == "id" and out.format == "table" and hasattr(row, "subject"):
            return value[:_SHORT_ID]
        return value.isoformat() if isinstance(value, datetime) else value

    if rows or out.format == "csv":
        out.rows(fields, ([cell(row, field) for field in fields] for row in rows))


def _print_stored(store: str, format: str, kind: Any, columns: Sequence[str], rows: Sequence[Any]) -> None:
    """JSON has every field that applies, and the others those that are `columns`."""
    nodes = {term for row in rows if format == "table" and "subject" in columns for term in row[:3]}
    names = StoredNames(labels(store, nodes) if nodes else {})
    _print(Printer(cast(Any, names), format), kind._fields if format == "json" else columns, rows)


def _report(out: Printer, done: kbsparql.Run[Any], kind: Any, as_rows: bool) -> None:
    if as_rows:
        _print(out, ("id", *kind._fields), done.statements)
    elif done.written_to is None:
        sys.stdout.write(done.trig())
    minima = zip(_SCORES, (done.options.min_confidence, done.options.min_similarity), strict=True)
    bars = " and ".join(f"a {name} of {least:g} or more" for name, least in minima if least is not None)
    found = f"{len(done.statements):,} link(s) with {bars}"
    earlier = f"{done.superseded:,} statement(s) of earlier runs"
    if done.written_to is not None:
        superseded = f" It supersedes {earlier}." if done.superseded else ""
        log.info(f"Wrote {found} to {done.written_to}, as run {done.id}.{superseded}")
    elif done.target is not None:
        log.info(f"Found {found}. Writing them to {done.target} would supersede {earlier}.")
    else:
        log.info(f"Found {found}.")
    if not done.statements:
        lister = "predict" if kind is kbsparql.Statement else "resolve --dry-run --min-similarity 0.3"
        log.info(f"`kbsparql {lister}` lists the best guesses, however unsure.")


def _connected(sources: Any, model: str | None, settings: dict[str, Any]) -> kbsparql.Connection:
    """Takes its options out of the settings."""
    settings["into"] = with_update_url(settings["into"], settings.pop("update_url"))
    opening = "graphs", "base", "header", "fetch", "jobs", "scheduler", *GRAPH_OPTIONS
    return kbsparql.connect(sources, model, **{it: settings.pop(it) for it in opening if it in settings})


@click.command()
@sources_argument
@model_option
@into_option
@click.option(
    "--min-confidence", type=CONFIDENCE, default=options.DEFAULT_MIN_CONFIDENCE, help="Keep nothing below."
)
@click.option("--predicate", "predicates", metavar="P", multiple=True, help="Only links of these predicates.")
@click.option("--subject-class", metavar="C", help="Only subjects of this class or a subclass.")
@click.option("--per-subject", metavar="N", type=click.IntRange(min=1), help="Only each subject's best N.")
@limit_option
@reification_option
@click.option("--assert", "asserted", is_flag=True, help="Also state the triples, in a graph of kbsparql's.")
@dry_run_option
@reading_options
@format_option
@jobs_option
@scheduler_option
def materialize(
    sources: Any,
    model: str | None,
    predicates: Any,
    format: str,
    **settings: Any,
) -> None:
    """Write the confident missing links as reified statements."""
    connection = _connected(sources, model, settings)
    run = connection.materialize(predicates=predicates or None, **settings)
    as_rows = settings["dry_run"] or format != "table"
    # Asking for the names after a write would read the changed store again.
    names = connection.names if settings["dry_run"] else connection.query_names
    _report(Printer(names, format), run, kbsparql.Statement, as_rows)


@click.command()
@sources_argument
@click.option("--model", metavar="MODEL", help="Calibrate with its latent factors. Default: fit some.")
@into_option
@click.option(
    "--min-confidence",
    type=CONFIDENCE,
    help=f"Keep nothing below. Default: {options.DEFAULT_MIN_CONFIDENCE}, where known pairs calibrate it.",
)
@click.option(
    "--min-similarity",
    type=CONFIDENCE,
    help=f"Keep nothing below. Default: {options.DEFAULT_MIN_SIMILARITY}, where there is no confidence.",
)
@click.option("--subject-class", metavar="C", help="Only pairs within this class or its subclasses.")
@ignore_option
@limit_option
@reification_option
@dry_run_option
@graph_options
@reading_options
@format_option
@jobs_option
def resolve(sources: Any, model: str | None, format: str, **settings: Any) -> None:
    """Write likely duplicates as reified owl:sameAs statements. Nothing is merged."""
    run = _connected(sources, model, settings).resolve(**settings)
    _report(Printer(run.names, format), run, kbsparql.Duplicate, settings["dry_run"] or format != "table")


@click.command()
@store_argument
@click.argument("run", required=False)
@click.option("--prune", is_flag=True, help="Delete the superseded statements and runs for good.")
@click.option(
    "--top",
    metavar="N",
    type=click.IntRange(min=1),
    help=f"How many of RUN's statements to list. Default: {_DEFAULT_PAGE} in a table, else all.",
)
@click.option("--skip", metavar="N", type=click.IntRange(min=0), default=0, help="Start after so many.")
@update_url_option
@format_option
def runs(
    store: str, run: str | None, prune: bool, top: int | None, skip: int, update_url: str | None, format: str
) -> None:
    """List the runs in a store, or the statements of one."""
    if run is None:
        if top or skip:
            raise click.UsageError("--top and --skip apply to a RUN, which is not given.")
        found = kbsparql.runs(store, prune=prune, update_url=update_url)
        commands = ["command"] * any(run.command != "materialize" for run in found)
        _print_stored(store, format, kbsparql.RunSummary, [*_RUN_FIELDS, *commands], found)
        if not found:
            log.info(f"There are no runs in {shown(store)}.")
        return
    if prune:
        raise click.UsageError("--prune applies to the whole store, so it takes no RUN.")
    top = top or (_DEFAULT_PAGE if format == "table" else None)
    rows = kbsparql.statements(store, run, top=top, skip=skip)
    columns = ("id", *_TRIPLE, "confidence", "status", "evidence")
    _print_stored(store, format, kbsparql.StoredStatement, columns, rows)
    if len(rows) == top:
        log.info(f"For the next ones, add --skip {skip + len(rows)}.")
    elif not rows:
        log.info(f"The run has no statements{f' after the first {skip:,}' if skip else ''}.")


@click.command()
@store_argument
@click.argument("run")
@update_url_option
@format_option
def undo(store: str, run: str, update_url: str | None, format: str) -> None:
    """Take a run back. RUN is its id, the start of that, or `latest`."""
    done = kbsparql.undo(store, run, update_url=update_url)
    _print_stored(store, format, kbsparql.Undone, kbsparql.Undone._fields, [done])


@click.command()
@store_argument
@click.option("--accept", metavar="STATEMENT", multiple=True, help="Make it an ordinary fact.")
@click.option("--reject", metavar="STATEMENT", multiple=True, help="Never propose it again.")
@click.option("--reopen", metavar="STATEMENT", multiple=True, help="Take the decision on it back.")
@click.option("--into-graph", metavar="IRI", help="The graph for accepted facts, or `default`.")
@click.option("--list", "listing", is_flag=True, help="List the decisions so far.")
@update_url_option
@format_option
def review(store: str, listing: bool, update_url: str | None, format: str, **given: Any) -> None:
    """Accept or reject statements. STATEMENT is an id that `runs STORE RUN` lists."""
    if listing == any(given.values()):
        raise click.UsageError("Give either --list, or statements to --accept, --reject or --reopen.")
    rows = kbsparql.reviews(store) if listing else kbsparql.review(store, **given, update_url=update_url)
    _print_stored(store, format, kbsparql.Decision, ("id", *_TRIPLE, "confidence", "decision"), rows)
    if listing and rows:
        accepted = statistics.fmean(row.decision == "accepted" for row in rows)
        confidences = [row.confidence for row in rows if row.confidence is not None]
        is_comparable = len(confidences) == len(rows)
        stated = f" and mean confidence {statistics.fmean(confidences):.3f}" if is_comparable else ""
        log.info(f"{len(rows):,} reviewed, with precision {accepted:.3f}{stated}.")
    elif listing:
        log.info(f"There are no reviews in {shown(store)}.")


COMMANDS = [materialize, resolve, runs, undo, review]
