"""Command-line parameters that the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from kbsparql.options import EFFORT_NAMES

FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)

folders = click.argument("folders", nargs=-1, required=True, type=FOLDER)
effort = click.option("--effort", type=click.Choice(EFFORT_NAMES), default="normal", show_default=True)
lanes = click.option("--lanes", type=COUNT, default=1, help="How many one-thread processes run at once.")


@contextmanager
def reading() -> Iterator[None]:
    """Turns a fault in the user's data into a message."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise click.UsageError(str(error)) from error
