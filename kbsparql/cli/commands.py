"""The commands. Each calls the API method of its name, which is imported on first use."""

import logging
import time
from pathlib import Path
from typing import Any, TextIO

import click

import kbsparql
from kbsparql import options
from kbsparql.cli import reports, run_commands, startup, trial_report
from kbsparql.cli.arguments import (
    CONFIDENCE,
    TEXT_FILE,
    file_options,
    format_option,
    graph_options,
    jobs_option,
    model_argument,
    model_option,
    read_option,
    reading_options,
    scheduler_option,
    shown,
    source_option,
    sources_argument,
)
from kbsparql.cli.factors_command import factors
from kbsparql.cli.output import Printer
lazy from kbsparql.model.container import check_replaceable


def _open(
    model: str, sources: tuple[str, ...], graphs: tuple[str, ...], base: str | None, **rest: Any
) -> kbsparql.Model:
    if not sources and (graphs or base or rest.get("update_url") or rest.get("read")):
        raise click.UsageError(
            "--graph, --base, --read and --update-url apply to --source, which is not given."
        )
    startup.defer_unused_numpy()
    return (
        kbsparql.connect(sources, model, graphs=graphs, base=base, **rest)
        if sources
        else kbsparql.load(model, jobs=rest.get("jobs"), mapped=True)
    )


def _read(file: TextIO) -> str:
    try:
        return file.read()
    except UnicodeDecodeError as error:
        raise kbsparql.SourceError(f"{file.name} is not UTF-8 text. Save it as UTF-8.") from error


exclude_option = click.option(
    "--exclude", metavar="P", multiple=True, help="Neither predict these nor use them as evidence."
)
effort_option = click.option(
    "--effort", type=click.Choice(options.EFFORT_NAMES), default="normal", help="Time against accuracy."
)
solver_option = click.option(
    "--solver", type=click.Choice(options.SOLVERS), default=options.SOFTMAX, help="Of the latent factors."
)
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same model."
)
missing_share_option = click.option(
    "--missing-share", type=float, help="The share of true links that the graph lacks. Default: estimated."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="kbsparql")
def cli() -> None:
    """Find the links that an RDF graph is missing.

    A SOURCE is an RDF file, a TSV or CSV file of three columns, an Oxigraph store folder,
    or the URL of a SPARQL endpoint or a graph database.
    A term is a full IRI, a prefixed name, a plain id, a unique label, or a literal as in Turtle.
    """


@cli.command()
@sources_argument
@click.option("--output", metavar="MODEL", required=True, help="The model file to write.")
@click.option(
    "--predicate", "predicates", metavar="P", multiple=True, help="Predict only these. All stay evidence."
)
@exclude_option
@click.option(
    "--path", "paths", metavar="PROPERTY_PATH", multiple=True, help="Also weigh this SPARQL property path."
)
@click.option("--families", default=",".join(options.FAMILIES), help="The kinds of evidence to use.")
@effort_option
@solver_option
@click.option(
    "--time-limit", metavar="SECONDS", type=float, help="Return the best model that fits this time."
)
@seed_option
@click.option("--negatives", metavar="FILE", help="Triples that are known to be false.")
@missing_share_option
@read_option
@click.option(
    "--requests",
    metavar="N",
    type=click.IntRange(min=1),
    default=options.DEFAULT_REQUESTS,
    help="The most to send in place.",
)
@graph_options
@reading_options
@jobs_option
@scheduler_option
def train(sources: tuple[str, ...], output: str, predicates: tuple[str, ...], **settings: Any) -> None:
    """Learn a model from a graph."""
    check_replaceable(Path(output).expanduser())
    started = time.monotonic()
    model = kbsparql.train(sources, predicates or None, **settings)
    model.save(output)
    logging.getLogger(__name__).info(f"Wrote {output} in {time.monotonic() - started:.0f} s.")
    about = model.info()
    reports.training(Printer(model.names, "table"), about, output)
    if settings["missing_share"] is None:
        reports.assumed_share(about)


@cli.command()
@model_argument
@click.option("--subject", metavar="S")
@click.option("--predicate", metavar="P")
@click.option("--object", metavar="O")
@click.option("--top", type=click.IntRange(min=1), default=options.DEFAULT_TOP, help="How many to list.")
@click.option("--min-confidence", type=CONFIDENCE, default=0.0, help="List nothing below this.")
@click.option("--subject-class", metavar="C", help="Only subjects of this class or a subclass.")
@click.option("--object-class", metavar="C", help="Only objects of this class or a subclass.")
@click.option("--candidates", type=TEXT_FILE, help="Fill each open position from this file, one term a line.")
@source_option
@read_option
@reading_options
@format_option
def predict(
    model: str,
    sources: Any,
    graphs: Any,
    base: str | None,
    format: str,
    candidates: TextIO | None,
    header: bool | None,
    fetch: bool,
    update_url: str | None,
    read: str | None,
    **pattern: Any,
) -> None:
    """List the likeliest missing triples that match one or two positions."""
    opened = _open(model, sources, graphs, base, header=header, fetch=fetch, update_url=update_url, read=read)
    allowed = (
        None if candidates is None else list(filter(None, map(str.strip, _read(candidates).splitlines())))
    )
    found = opened.predict(**pattern, candidates=allowed)
    if allowed and pattern["subject"] is None and pattern["object"] is None:
        logging.getLogger(__name__).info(
            "Both the subjects and the objects come from --candidates. For a list of one kind, "
            "also give --subject or --object."
        )
    reports.records(Printer(opened.names, format), kbsparql.Prediction, found, "No missing triple matches.")


@cli.command()
@model_argument
@click.argument("triples_file")
@source_option
@read_option
@reading_options
@format_option
@jobs_option
def score(triples_file: str, format: str, **model: Any) -> None:
    """Give the confidence of each triple in a file, combined with an extractor's if it has one."""
    opened = _open(**model)
    rows = opened.score_rows(triples_file, header=model["header"], fetch=model["fetch"])
    reports.records(
        Printer(opened.names, format),
        type(rows[0]) if rows else kbsparql.Prediction,
        rows,
        f"There are no triples in {shown(triples_file)}.",
    )


@cli.command()
@model_argument
@click.argument("subject")
@click.argument("predicate")
@click.argument("object")
@click.option(
    "--top", type=click.IntRange(min=1), default=options.DEFAULT_TOP_PATHS, help="How many paths to show."
)
@source_option
@read_option
@reading_options
@format_option
def explain(subject: str, predicate: str, object: str, top: int, format: str, **model: Any) -> None:
    """Show the evidence for and against a triple."""
    opened = _open(**model)
    why = opened.explain(subject, predicate, object, top=top)
    reports.explanation(Printer(opened.names, format), why)


@cli.command()
@model_argument
@click.option("--predicate", metavar="P", help="Only this predicate's rules.")
@click.option(
    "--top", type=click.IntRange(min=1), default=options.DEFAULT_TOP_RULES, help="Rules per predicate."
)
@click.option("--all", "every_rule", is_flag=True, help="List every rule, whatever --top says.")
@click.option("--construct", is_flag=True, help="Print the predicate's best rules as a SPARQL CONSTRUCT.")
@click.option(
    "--min-precision",
    type=CONFIDENCE,
    default=options.DEFAULT_MIN_PRECISION,
    help="Of a rule in the CONSTRUCT.",
)
@format_option
@jobs_option
def rules(
    model: str,
    predicate: str | None,
    top: int,
    every_rule: bool,
    construct: bool,
    min_precision: float,
    format: str,
    jobs: int | None,
) -> None:
    """List the learned property paths, the most useful first."""
    opened = kbsparql.load(model, jobs=jobs, mapped=True)
    most = None if every_rule else top
    if construct:
        if predicate is None:
            raise click.UsageError("--construct needs --predicate.")
        return print(opened.rules_as_sparql(predicate, top=most, min_precision=min_precision), end="")
    found = opened.rules(predicate, top=most)
    return reports.records(
        Printer(opened.names, format), kbsparql.Rule, found, "The model learned no paths here."
    )


@cli.command()
@model_argument
@click.option("--html", metavar="FILE", help="Also write a report, with the calibration plot and the rules.")
@format_option
@jobs_option
def info(model: str, html: str | None, format: str, jobs: int | None) -> None:
    """Describe a model, and how well it predicts each predicate."""
    opened = kbsparql.load(model, jobs=jobs, mapped=True)
    reports.information(Printer(opened.names, format), opened.info(html=html))


@cli.command()
@model_argument
@click.argument("test_file")
@click.option(
    "--known", metavar="FILE", multiple=True, help="More true triples, which are not to count as rivals."
)
@click.option("--predicate", "predicates", metavar="P", multiple=True, help="Use only the triples of these.")
@click.option("--negatives", metavar="FILE", help="False triples, to measure accuracy and AUC-PR too.")
@click.option("--valid", metavar="FILE", help="True triples to choose the thresholds on.")
@click.option("--valid-negatives", metavar="FILE", help="False triples to choose thresholds on.")
@file_options
@format_option
@jobs_option
def evaluate(
    model: str, test_file: str, predicates: tuple[str, ...], format: str, jobs: int | None, **files: Any
) -> None:
    """Measure filtered MRR and Hits@k on test triples."""
    opened = kbsparql.load(model, jobs=jobs, mapped=True)
    reports.evaluation(
        Printer(opened.names, format), opened.evaluate(test_file, predicates=predicates or None, **files)
    )


@cli.command()
@sources_argument
@click.option(
    "--hide", metavar="SHARE", type=float, default=options.DEFAULT_HIDDEN_SHARE, help="The share to hide."
)
@click.option("--all-values", is_flag=True, help="Hide all of a subject's values of a predicate at once.")
@click.option("--restatements", is_flag=True, help="Hide each link together with its inverse and the like.")
@click.option("--predicate", "predicates", metavar="P", multiple=True, help="Hide and predict only these.")
@exclude_option
@effort_option
@solver_option
@seed_option
@missing_share_option
@graph_options
@reading_options
@format_option
@jobs_option
def trial(sources: tuple[str, ...], predicates: tuple[str, ...], format: str, **settings: Any) -> None:
    """Hide some links, learn from the rest, and see whether the confidences hold."""
    done = kbsparql.trial(sources, predicates=predicates or None, **settings)
    trial_report.report(Printer(done.names, format), done)


@cli.command()
@sources_argument
@click.option("--query", "text", metavar="TEXT", help="The SPARQL query.")
@click.option("--query-file", type=TEXT_FILE, help="A file that holds it, or - for standard input.")
@model_option
@reading_options
@format_option
@jobs_option
def query(
    sources: Any, text: str | None, query_file: TextIO | None, model: str | None, format: str, **rest: Any
) -> None:
    """Run a SPARQL query that may call the kb: functions."""
    if (text is None) == (query_file is None):
        raise click.UsageError("Give either --query or --query-file.")
    connection = kbsparql.connect(sources, model, **rest)
    result = connection.query(_read(query_file) if query_file else text or "")
    reports.query_result(Printer(connection.query_names, format, bare_values=True), result)


cli.add_command(factors)
for command in run_commands.COMMANDS:
    cli.add_command(command)
