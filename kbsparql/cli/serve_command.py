"""The command that runs the server."""

from typing import Any

import click

import kbsparql
from kbsparql.cli.arguments import CONFIDENCE, model_option, reading_options, sources_argument
from kbsparql.guarding.policy import ON_DOUBT, Policy
from kbsparql.server.settings import TOKEN_VARIABLE, Settings


@click.command()
@sources_argument
@model_option
@click.option("--port", metavar="N", default=Settings.port, help="0 takes any free one.")
@click.option("--host", metavar="ADDRESS", default=Settings.host, help="The address to listen on.")
@click.option(
    "--allow-host", "allowed_hosts", metavar="NAME", multiple=True, help="Also answer to this host name."
)
@click.option(
    "--review",
    metavar="[PLACE]",
    is_flag=False,
    flag_value="",
    help="Take decisions in the browser. Keep them in this file or store of runs, else in the source.",
)
@click.option(
    "--allow-updates", is_flag=True, help=f"Take updates that show a token: ${TOKEN_VARIABLE}, or a new one."
)
@click.option(
    "--guard", type=click.Choice(ON_DOUBT), help="Check each update, and do this if it looks wrong."
)
@click.option(
    "--alpha", metavar="A", type=float, help=f"The guard's false-alarm rate. Default: {Policy.alpha}."
)
@click.option("--each", is_flag=True, help="The guard fails any triple at or under alpha.")
@click.option("--time-limit", metavar="SECONDS", default=Settings.time_limit, help="Of one request.")
@click.option("--memory-limit", metavar="MB", default=Settings.memory_limit, help="Of one request.")
@click.option("--request-limit", metavar="MB", default=Settings.request_limit, help="The largest request.")
@click.option("--jobs", metavar="N", type=int, help="Long queries that run at once. Default: one per core.")
@click.option("--queue", metavar="N", default=Settings.queue, help="Queries that may wait for their turn.")
@click.option(
    "--min-confidence", type=CONFIDENCE, default=Settings.min_confidence, help="The least at /predictions."
)
@click.option("--predicate", "predicates", metavar="P", multiple=True, help="Only these at /predictions.")
@reading_options
def serve(
    sources: tuple[str, ...], model: str | None, predicates: tuple[str, ...], review: str | None, **rest: Any
) -> None:
    """Answer SPARQL over HTTP, with the kb: functions."""
    kbsparql.serve(sources, model, predicates=predicates or None, review=review == "" or review, **rest)
