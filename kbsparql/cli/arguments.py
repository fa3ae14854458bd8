"""The arguments and options that several commands share."""

from collections.abc import Callable

import click

from kbsparql import options
from kbsparql.cli.output import FORMATS
lazy from kbsparql.store.opening import with_update_url

Command = Callable[..., None]

TEXT_FILE = click.File(encoding="utf-8-sig")
CONFIDENCE = click.FloatRange(0, 1)

sources_argument = click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
model_argument = click.argument("model")
model_option = click.option(
    "--model", metavar="MODEL", help="A model file. Without it, one is trained first."
)
format_option = click.option(
    "--format", type=click.Choice(FORMATS), default="table", help="How to print rows."
)
jobs_option = click.option("--jobs", type=click.IntRange(min=1), help="Threads. Default: one per core.")
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="A Dask scheduler. Its workers take nearly all of a search or an audit, but little of a training.",
)
update_url_option = click.option(
    "--update-url", metavar="URL", help="Where the endpoint takes updates. Default: its own URL."
)
read_option = click.option(
    "--read",
    type=click.Choice(options.WAYS_TO_READ),
    help="Copy the graph, or pull only what is needed. Default: whole where that fits, or as trained.",
)
source_option = click.option(
    "--source",
    "sources",
    metavar="SOURCE",
    multiple=True,
    help="Use these triples instead of the model's copy.",
)


def shown(given: object) -> str:
    """What a user named, without the secrets that a URL may hold."""
    return str(with_update_url(given, None))


def graph_options(command: Command) -> Command:
    types = click.option(
        "--type-predicate", metavar="P", help="What gives an entity's class. Default: rdf:type or wdt:P31."
    )
    subclasses = click.option(
        "--subclass-predicate",
        metavar="P",
        help="What gives a superclass. Default: rdfs:subClassOf or wdt:P279.",
    )
    labels = click.option(
        "--label-predicate",
        "label_predicates",
        metavar="P",
        multiple=True,
        help="Look here for labels first.",
    )
    language = click.option(
        "--language", metavar="TAG", help="Of labels. Default: the locale's, else English."
    )
    return types(subclasses(labels(language(command))))


def file_options(command: Command) -> Command:
    header = click.option(
        "--header/--no-header",
        default=None,
        help="Whether tables have a header. Default: told from its words.",
    )
    fetch = click.option("--fetch", is_flag=True, help="Load the contexts that JSON-LD files refer to.")
    return header(fetch(command))


def reading_options(command: Command) -> Command:
    graph = click.option(
        "--graph", "graphs", metavar="IRI", multiple=True, help="Read only this graph, or `default`."
    )
    base = click.option("--base", metavar="IRI", help=f"Base of plain ids. Default: {options.DEFAULT_BASE}")
    return graph(base(file_options(update_url_option(command))))
