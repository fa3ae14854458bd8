"""Markdown tables."""

from collections.abc import Iterable, Sequence


def line(cells: Iterable[object]) -> str:
    return "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row appears as soon as it is known, since one may take minutes."""
    print(line(header), "|" + "---|" * len(header), sep="\n", flush=True)
    for row in rows:
        print(line(row), flush=True)
