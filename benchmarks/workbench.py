"""Time the workbench's pages over HTTP, for a small and a large entity and review queue."""

import json
import random
import statistics
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.request import Request, urlopen

import click
from pyoxigraph import NamedNode

import kbsparql
from benchmarks import arguments, tables
from kbsparql.publish.runs import Origin, Run

DATA = Path(__file__).parent.parent / "fixtures/demo.ttl"
EX = "http://example.org/"
_SMALL, _REPEATS = 100, 15


def _run(size: int) -> Run[kbsparql.Statement]:
    draw, predicates = random.Random(0), [NamedNode(f"{EX}p{number}") for number in range(50)]
    rows = [
        kbsparql.Statement(
            NamedNode(f"{EX}s{number // 5}"),
            draw.choice(predicates),
            NamedNode(f"{EX}o{number % 20_000}"),
            draw.uniform(0.5, 1),
            f"{draw.choice(predicates)}/{draw.choice(predicates)}",
        )
        for number in range(size)
    ]
    return Run(rows, dict.fromkeys(predicates, 0.1), Origin(None, None, {}, (DATA.as_uri(),)))


def _median(requests: Iterable[Request | str]) -> float:
    def timed(request: Request | str) -> float:
        started = time.perf_counter()
        with urlopen(request) as response:
            response.read()
        return 1000 * (time.perf_counter() - started)

    return statistics.median(map(timed, requests))


def _times(model: kbsparql.Model, links: int, statements: int) -> Iterator[tuple[str, float]]:
    run = _run(statements)
    with tempfile.TemporaryDirectory() as folder:
        hub, place = Path(folder, "hub.nt"), Path(folder, "run.trig")
        hub.write_text("".join(f"<{EX}city{it}> <{EX}inCountry> <{EX}hub> .\n" for it in range(links)))
        place.write_text(run.trig())
        started = time.perf_counter()
        with kbsparql.serve([DATA, hub], model, review=place, port=0, wait=False) as server:
            yield "starting the server", 1000 * (time.perf_counter() - started)
            for page in "entity", "doubts", "missing":
                yield f"the entity: /{page}", _median([f"{server.address}{page}?id={EX}hub"] * _REPEATS)
            yield "the queue", _median([f"{server.address}review"] * _REPEATS)
            yield "the queue, filtered", _median([f"{server.address}review?min=0.6&max=0.95"] * _REPEATS)
            bodies = (
                json.dumps({"statement": it.id, "decision": "rejected"}) for it in run.statements[:_REPEATS]
            )
            headers = {"Content-Type": "application/json"}
            yield (
                "a decision",
                _median(Request(server.address + "decisions", it.encode(), headers) for it in bodies),
            )


@click.command(help=__doc__)
@click.option("--links", type=arguments.COUNT, default=10_000, show_default=True)
@click.option("--statements", type=arguments.COUNT, default=100_000, show_default=True)
def main(links: int, statements: int) -> None:
    model = kbsparql.train(DATA, effort="quick")
    small, large = (dict(_times(model, *sizes)) for sizes in ((_SMALL, _SMALL), (links, statements)))
    rows = ([name, f"{small[name]:.0f}", f"{large[name]:.0f}"] for name in small)
    tables.print_table(["Median ms", f"{_SMALL} of each", "Large"], rows)


if __name__ == "__main__":
    main()
