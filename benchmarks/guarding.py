"""What a guarded write costs.

The store holds the training split. The writes are true links of the validation split, each taken back.
A server's CPU time leaves out the processes that it forks.
"""

import functools
import logging
import random
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import pyoxigraph
import rdflib
from pyoxigraph import NamedNode, Quad

import kbsparql
from benchmarks import arguments, tables
from benchmarks.dataset import read_split
from kbsparql import terms
from kbsparql.options import DEFAULT_BASE

SIZES = {1: 100, 100: 10, 10_000: 1}
"""Triples in a change, and how many such changes are timed."""
_HUB_WRITES = 50
_SERVED_WRITES = 7

Changes = dict[str, list[list[Quad]]]
Write = Callable[[list[Quad]], object]


def _quads(folder: Path, split: str) -> list[Quad]:
    rows = dict.fromkeys(read_split(folder, split))
    return [Quad(*(NamedNode(terms.iri_of_id(it, DEFAULT_BASE)) for it in row)) for row in rows]


def _changes(train: list[Quad], valid: list[Quad]) -> Changes:
    """A change that is larger than the validation split is filled up with its links, given other subjects."""
    choices, degree = random.Random(0), Counter(end for it in train for end in (it.subject, it.object))
    stated, subjects = set(train), defaultdict(list)
    for quad in train:
        subjects[quad.predicate].append(quad.subject)
    valid = [quad for quad in valid if quad not in stated]
    drawn = choices.choices(valid, k=3 * max(SIZES))
    made_up = (
        Quad(choices.choice(subjects[it.predicate] or [it.subject]), it.predicate, it.object) for it in drawn
    )
    pool = [quad for quad in dict.fromkeys([*valid, *made_up]) if quad not in stated][: max(SIZES)]
    changes = {
        f"{size:,}" + ("" if size <= len(valid) else f", {size - len(valid):,} made up"): [
            choices.sample(valid if size <= len(valid) else pool, size) for _ in range(count)
        ]
        for size, count in SIZES.items()
        if size <= len(pool)
    }
    by_degree = sorted(valid, key=lambda it: -max(degree[it.subject], degree[it.object]))[:_HUB_WRITES]
    least = max(degree[by_degree[-1].subject], degree[by_degree[-1].object])
    return changes | {f"1, at a hub of {least:,} links or more": [[it] for it in by_degree]}


def _timed(work: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds of this process's CPU, and of the clock."""
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return 1000 * (time.process_time() - cpu), 1000 * (time.perf_counter() - wall)


def _cells(times: list[tuple[float, float]]) -> list[str]:
    cpu, wall = zip(*times, strict=True)
    return [f"{it:,.1f}" for it in (statistics.median(cpu), max(cpu), statistics.median(wall))]


def _writing(way: str, changes: Changes, add: Write, remove: Write) -> Iterator[list[object]]:
    for size, own in changes.items():
        times = []
        for change in own:
            times.append(_timed(functools.partial(add, change)))
            remove(change)
        yield [way, size, *_cells(times)]


def _data(verb: str, quads: list[Quad]) -> str:
    return f"{verb} DATA {{ {' . '.join(map(str, quads))} }}"


def _rdflib(quads: list[Quad]) -> list[Any]:
    return [tuple(map(terms.to_rdflib, quad.triple)) for quad in quads]


def _in_oxigraph(store: pyoxigraph.Store, changes: Changes, model: Any) -> Iterator[list[object]]:
    made = []
    start = _timed(lambda: made.append(kbsparql.guard(store, model, on_doubt="warn")))
    yield ["pyoxigraph", "to start", *_cells([start])]
    yield from _writing("pyoxigraph", changes, made[0].extend, lambda it: made[0].update(_data("DELETE", it)))


def _in_rdflib(train: list[Quad], changes: Changes, model: Any) -> Iterator[list[object]]:
    graph = kbsparql.guard(rdflib.Graph().__iadd__(_rdflib(train)), model, on_doubt="warn")
    return _writing(
        "rdflib", changes, lambda it: graph.__iadd__(_rdflib(it)), lambda it: graph.__isub__(_rdflib(it))
    )


def _served(way: str, source: Any, changes: Changes, model: Any) -> Iterator[list[object]]:
    limits: dict[str, Any] = {"time_limit": 600, "jobs": 1, "port": 0, "wait": False}
    with (
        kbsparql.serve(source, model, allow_updates=True, guard="warn", **limits) as server,
        closing(HTTPConnection(urlsplit(server.url).netloc)) as connection,
    ):

        def send(text: str, kind: str = "update") -> None:
            headers = {"Authorization": f"Bearer {server.token}"}
            headers["Content-Type"] = f"application/sparql-{kind}"
            connection.request("POST", "/sparql", text.encode(), headers)
            with connection.getresponse() as response:
                if (body := response.read()) and response.status != 200:
                    raise click.ClickException(body.decode())

        few = {size: own[:_SERVED_WRITES] for size, own in changes.items()}
        yield from _writing(
            way, few, lambda it: send(_data("INSERT", it)), lambda it: send(_data("DELETE", it))
        )
        subject, predicate, _ = changes["1"][0][0].triple
        query = f"SELECT (<{terms.KB}object>({subject}, {predicate}) AS ?o) {{}}"
        yield [way, "the next call of a function", *_cells([_timed(lambda: send(query, "query"))])]


def _rows(folder: Path, model: Any) -> Iterator[list[object]]:
    with arguments.reading():
        train, valid = _quads(folder, "train"), _quads(folder, "valid")
    changes, store = _changes(train, valid), pyoxigraph.Store()
    store.bulk_extend(train)
    yield from _in_oxigraph(store, changes, model)
    small: Changes = {size: changes[size] for size in ("1", "100") if size in changes}
    with tempfile.TemporaryDirectory() as path:
        pyoxigraph.Store(path).bulk_extend(train)
        yield from _served("serve, a folder", path, small, model)
    yield from _served("serve, a store object", store, small, model)
    yield from _in_rdflib(train, small, model)


@click.command()
@click.argument("folder", type=arguments.FOLDER)
@click.argument("model", type=click.Path(exists=True, path_type=Path))
def main(folder: Path, model: Path) -> None:
    """Time writes of true links to the graph in FOLDER. MODEL was trained on its training split."""
    logging.getLogger("kbsparql").setLevel(logging.ERROR)
    header = "Write", "Triples", "Median CPU ms", "Most CPU ms", "Median wall ms"
    tables.print_table(header, _rows(folder, kbsparql.load(model, jobs=1)))


if __name__ == "__main__":
    main()
