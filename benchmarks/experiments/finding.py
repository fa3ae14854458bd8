"""Finding the graphs under a folder."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from benchmarks import internals
from benchmarks.dataset import SPLITS, Row, read_split, split_file
from benchmarks.experiments.graph import Graph
from kbsparql import KbsparqlError

_HELD_OUT_SHARE = 0.1

Skip = Callable[[Path, object], None]
"""Is told what was passed over, and why."""


def _held_out(name: str, files: Sequence[list[Quad]], split: str) -> Graph:
    """The two splits hold out different tenths of the links."""
    links: set[Row] = set()
    literals: set[str] = set()
    for number, quads in enumerate(files):
        for quad in quads:
            # A test row could not name a blank node, so each gets an IRI.
            s, o = (
                f"<urn:blank:{number}:{end.value}>" if isinstance(end, BlankNode) else str(end)
                for end in (quad.subject, quad.object)
            )
            if isinstance(quad.object, NamedNode | BlankNode):
                links.add((s, str(quad.predicate), o))
            elif isinstance(quad.object, Literal):
                literals.add(f"{s} {quad.predicate} {o} .\n")
    ordered, count = sorted(links), round(_HELD_OUT_SHARE * len(links))
    rows = [ordered[i] for i in np.random.default_rng(0).permutation(len(ordered))]
    start = count if split == "valid" else 0
    return Graph(
        name, rows[:start] + rows[start + count :], [], rows[start : start + count], sorted(literals)
    )


def _parsed(paths: Sequence[Path], skip: Skip) -> Iterator[list[Quad]]:
    for path in paths:
        try:
            yield list(internals.facts(path))
        except KbsparqlError as error:
            skip(path, error)


def _unsplit(folder: Path, name: str, split: str, skip: Skip) -> Iterator[Graph]:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    rdf, tables = list(filter(internals.is_rdf, files)), list(filter(internals.is_table, files))
    if rdf:
        for table in tables:
            skip(table, "it is a table beside an RDF graph.")
    groups = {name: rdf} if rdf else {f"{name}/{table.name.split('.')[0]}": [table] for table in tables}
    for label, paths in groups.items():
        if parsed := list(_parsed(paths, skip)):
            graph = _held_out(label, parsed, split)
            if graph.seen_test:
                yield graph
            else:
                skip(paths[0], "no held-out link joins entities that have other links.")


def graphs_under(root: Path, split: str, skip: Skip) -> Iterator[Graph]:
    """A folder with splits is one graph. In any other, all RDF files make one, or else each table does."""
    for folder in [root, *sorted(path for path in root.rglob("*") if path.is_dir())]:
        name = root.resolve().name if folder == root else folder.relative_to(root).as_posix()
        if not all(split_file(folder, part) for part in SPLITS):
            yield from _unsplit(folder, name, split, skip)
            continue
        try:
            train, valid, test = (read_split(folder, part) for part in SPLITS)
        except (OSError, ValueError) as error:
            skip(folder, error)
        else:
            yield Graph(name, train, test, valid) if split == "valid" else Graph(name, train, valid, test)
