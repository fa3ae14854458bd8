"""Reading graphs whole from real servers: whether the triples are the file's, and what reading costs."""

import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest import mock

import click
import pyoxigraph as ox

from benchmarks import arguments
from benchmarks.tables import print_table
from kbsparql.store.change import canonical_quads
from kbsparql.store.endpoint import wire
from kbsparql.store.source import Source

_GRAPH = "urn:benchmark"
_HEADER = (
    "File",
    "Server",
    "Triples",
    "Respelled",
    "Different",
    "Requests",
    "MB",
    "Fetch s",
    "Read s",
    "Ratio",
    "Client CPU s, both",
)


def _serving(path: Path, stack: ExitStack) -> Iterator[tuple[str, str]]:
    """The name and URL of each server, once it has loaded this N-Triples file."""
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    servers = import_module("servers")

    def folder() -> str:
        return stack.enter_context(tempfile.TemporaryDirectory())

    with servers.oxigraph(folder()) as url:
        store = f"{url.removesuffix('sparql')}store?graph={_GRAPH}&no_transaction"
        _fetch(urllib.request.Request(store, path.read_bytes(), {"Content-Type": "application/n-triples"}))
        yield "Oxigraph", url
    for row_cap in 10_000, 1000:
        with servers.virtuoso(folder(), row_cap) as server:
            server.load(path, _GRAPH)
            yield f"Virtuoso, cap {row_cap:,}", server.url


def _fetch(request: urllib.request.Request) -> int:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return len(response.read())


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _triples(source: Any) -> list[ox.Quad]:
    return [ox.Quad(quad.subject, quad.predicate, quad.object) for quad in Source(source).facts()]


def _comparable(quads: list[ox.Quad]) -> set[ox.Quad]:
    """With blank nodes named by their surroundings."""
    dataset = ox.Dataset(quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def _compared(stated: list[ox.Quad], read: list[ox.Quad]) -> tuple[int, int]:
    """The triples whose literal the server spells differently, and those that differ even by value."""
    if set(stated) == set(read):
        return 0, 0
    respelled = _comparable(stated) - _comparable(read)
    for quad in sorted(respelled, key=str)[:3]:
        click.echo(f"Not as in the file: {quad}", err=True)
    return len(respelled), len(_comparable(canonical_quads(stated)) ^ _comparable(canonical_quads(read)))


def _timed(url: str, repeats: int) -> list[object]:
    def read() -> None:
        sum(1 for _ in Source(url).facts())

    with mock.patch.object(wire, "exchange", wraps=wire.exchange) as spy:
        read()
    requests = [call.args[0] for call in spy.call_args_list]
    size, started = sum(map(_fetch, requests)), time.process_time()
    # In turns, so that both see the same load.
    times = [(_seconds(lambda: sum(map(_fetch, requests))), _seconds(read)) for _ in range(repeats)]
    fetch, whole = map(min, zip(*times, strict=True))
    cpu = (time.process_time() - started) / repeats
    return [len(requests), round(size / 1e6), fetch, whole, whole / fetch, cpu]


def _row(stated: list[ox.Quad], url: str, repeats: int) -> list[object]:
    # In a process of its own, whose heap the comparison has not fragmented.
    with ProcessPoolExecutor(1, get_context("spawn")) as child:
        timed = child.submit(_timed, url, repeats).result()
    read = _triples(url)
    return [len(read), *_compared(stated, read), *timed]


@click.command(help=__doc__)
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--repeats", type=arguments.COUNT, default=3, show_default=True, help="The best time counts.")
def main(files: tuple[Path, ...], repeats: int) -> None:
    def rows() -> Iterator[list[object]]:
        for file in files:
            with ExitStack() as stack:
                stated = list(set(_triples(file)))
                plain = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "graph.nt"
                ox.serialize(stated, plain)
                for name, url in _serving(plain, stack):
                    yield [f"{file.parent.name}/{file.name}", name, *_row(stated, url, repeats)]

    print_table(_HEADER, rows())


if __name__ == "__main__":
    main()
