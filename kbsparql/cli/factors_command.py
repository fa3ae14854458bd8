"""The command that exports the latent factors."""

import logging

import click

import kbsparql
from kbsparql.cli.arguments import format_option, model_argument
from kbsparql.cli.output import Printer


@click.command()
@model_argument
@click.option(
    "--output", metavar="FILE", help="Write all arrays to this .npz file, instead of printing rows."
)
@click.option("--predicates", is_flag=True, help="Print the predicates' matrices, not the entities' vectors.")
@format_option
def factors(model: str, output: str | None, predicates: bool, format: str) -> None:
    """Export the latent factors with their IRIs, as a table or as NumPy arrays."""
    if output is not None and (predicates or format != "table" or not output.lower().endswith(".npz")):
        raise click.UsageError(
            "--output writes all arrays to a file that ends in .npz. Rows are printed without it."
        )
    opened = kbsparql.load(model)
    found = opened.factors()
    if output is None:
        Printer(opened.names, format).rows(*(found.predicate_table() if predicates else found.entity_table()))
    else:
        found.save(output)
        logging.getLogger(__name__).info(
            f"Wrote {output}, with {len(found.A):,} entities and {len(found.R):,} predicates."
        )
