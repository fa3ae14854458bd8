"""What a guarded write costs, beside the same write without a guard.

The store holds the training split. The writes are true links of the validation split, each taken back.
Times are CPU times, and for the server wall times.
"""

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
_SERVED_WRITES = 30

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


def _milliseconds(
    changes: list[list[Quad]], add: Write, remove: Write, clock: Callable[[], float] = time.process_time
) -> list[float]:
    found = []
    for change in changes:
        started = clock()
        add(change)
        found.append(1000 * (clock() - started))
        remove(change)
    return found


def _data(verb: str, quads: list[Quad]) -> str:
    return f"{verb} DATA {{ {' . '.join(map(str, quads))} }}"


def _rdflib(quads: list[Quad]) -> list[Any]:
    return [tuple(map(terms.to_rdflib, quad.triple)) for quad in quads]


def _in_process(train: list[Quad], changes: Changes, model: Any) -> Iterator[list[object]]:
    store, graph = pyoxigraph.Store(), rdflib.Graph()
    store.extend(train)
    graph += _rdflib(train)
    ways: dict[str, Callable[[Any], tuple[Write, Write]]] = {
        "Store.extend": lambda to: (to.extend, lambda it: to.update(_data("DELETE", it))),
        "Store.update": lambda to: (
            lambda it: to.update(_data("INSERT", it)),
            lambda it: to.update(_data("DELETE", it)),
        ),
        "Graph +=": lambda to: (lambda it: to.__iadd__(_rdflib(it)), lambda it: to.__isub__(_rdflib(it))),
    }
    for way, writes in ways.items():
        bare = graph if way.startswith("Graph") else store
        plain = {size: statistics.median(_milliseconds(own, *writes(bare))) for size, own in changes.items()}
        started = time.process_time()
        guarded = kbsparql.guard(bare, model, on_doubt="warn")
        yield [way, "to start", f"{1000 * (time.process_time() - started):,.0f}", "", "", ""]
        for size, own in changes.items():
            before, times, after = (
                guarded.guard.tally,
                _milliseconds(own, *writes(guarded)),
                guarded.guard.tally,
            )
            failed = f"{after.failed - before.failed:,} of {after.judged - before.judged:,}"
            yield [way, size, *_summary(times), f"{plain[size]:,.2f}", failed]


def _summary(times: list[float]) -> list[str]:
    return [f"{it:,.1f}" for it in (statistics.median(times), max(times))]


def _served(way: str, source: Any, changes: Changes, model: Any) -> Iterator[list[object]]:
    limits: dict[str, Any] = {"time_limit": 600, "request_limit": 16, "jobs": 1, "port": 0, "wait": False}
    with (
        kbsparql.serve(source, model, allow_updates=True, guard="warn", **limits) as server,
        closing(HTTPConnection(urlsplit(server.url).netloc)) as connection,
    ):

        def send(text: str, kind: str = "update") -> None:
            headers = {
                "Authorization": f"Bearer {server.token}",
                "Content-Type": f"application/sparql-{kind}",
            }
            connection.request("POST", "/sparql", text.encode(), headers)
            with connection.getresponse() as response:
                if (body := response.read()) and response.status != 200:
                    raise click.ClickException(body.decode())

        for size, own in changes.items():
            times = _milliseconds(
                own[:_SERVED_WRITES],
                lambda it: send(_data("INSERT", it)),
                lambda it: send(_data("DELETE", it)),
                time.perf_counter,
            )
            yield [way, size, *_summary(times), "", ""]
        started, (subject, predicate, _) = time.perf_counter(), changes["1"][0][0].triple
        send(f"SELECT (<{terms.KB}object>({subject}, {predicate}) AS ?o) {{}}", "query")
        yield [way, "the next kb: query", f"{1000 * (time.perf_counter() - started):,.0f}", "", "", ""]


def _rows(folder: Path, model: Any) -> Iterator[list[object]]:
    with arguments.reading():
        train, valid = _quads(folder, "train"), _quads(folder, "valid")
    changes = _changes(train, valid)
    yield from _in_process(train, changes, model)
    with tempfile.TemporaryDirectory() as path:
        pyoxigraph.Store(path).bulk_extend(train)
        yield from _served("serve, a folder", path, changes, model)
    store = pyoxigraph.Store()
    store.extend(train)
    yield from _served("serve, a Store", store, changes, model)


@click.command()
@click.argument("folder", type=arguments.FOLDER)
@click.argument("model", type=click.Path(exists=True, path_type=Path))
def main(folder: Path, model: Path) -> None:
    """Time writes of true links to the graph in FOLDER. MODEL was trained on its training split."""
    logging.getLogger("kbsparql").setLevel(logging.ERROR)
    header = "Write", "Triples", "Median ms", "Most ms", "Median ms unguarded", "Failed"
    tables.print_table(header, _rows(folder, kbsparql.load(model, jobs=1)))


if __name__ == "__main__":
    main()
