"""The command that prints our figures beside the published ones."""

from collections.abc import Callable, Iterator
from pathlib import Path

import click

from benchmarks import arguments, tables
from benchmarks.rescal import cora, iimb, presidents, tensors
from benchmarks.rescal.row import Row

TASKS: dict[str, Callable[[Path], Iterator[Row]]] = {
    "tensors": tensors.rows,
    "presidents": presidents.rows,
    "cora": cora.rows,
    "iimb": iimb.rows,
}


@click.command()
@click.argument("data", type=arguments.FOLDER)
@click.option("--task", "tasks", type=click.Choice(list(TASKS)), multiple=True, help="Only these.")
def main(data: Path, tasks: tuple[str, ...]) -> None:
    """Reproduce the RESCAL talk (Nickel and Tresp 2013). DATA has a folder for each data set."""
    protocols: dict[str, int] = {}

    def lines() -> Iterator[tuple[object, ...]]:
        for row in (row for task in tasks or TASKS for row in TASKS[task](data)):
            number = protocols.setdefault(row.protocol, len(protocols) + 1)
            yield row.task, row.measure, float(row.ours), row.published or "none", number

    try:
        tables.print_table(("Task", "Measure", "Ours", "Published", "Protocol"), lines())
    except OSError as error:
        raise click.UsageError(str(error)) from error
    finally:
        click.echo("".join(f"\n{number}. {text}" for text, number in protocols.items()))


if __name__ == "__main__":
    main()
