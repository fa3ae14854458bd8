"""Times the review queue on a generated run, in a store folder and in a file.

python benchmarks/review_queue.py [--statements N] [--decisions N] [--place file|folder]
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from pathlib import Path
from urllib.request import Request, urlopen

import pyoxigraph
from pyoxigraph import NamedNode, RdfFormat

import kbsparql
from kbsparql.publish.runs import Origin, Run

DATA = Path(__file__).parent.parent / "fixtures/star-wars.ttl"
EX = "http://example.org/"


def generated(size: int) -> Run[kbsparql.Statement]:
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


def timed(request: Request | str) -> float:
    started = time.perf_counter()
    with urlopen(request) as response:
        response.read()
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--statements", type=int, default=100_000)
    parser.add_argument("--decisions", type=int, default=100)
    parser.add_argument("--place", choices=("file", "folder"), default="file")
    given = parser.parse_args()
    model, run = kbsparql.train(DATA, effort="quick", jobs=1), generated(given.statements)
    with tempfile.TemporaryDirectory() as folder:
        if given.place == "file":
            source, place = DATA, Path(folder, "run.trig")
            place.write_text(run.trig())
        else:
            source = place = Path(folder)
            store = pyoxigraph.Store(folder)
            store.bulk_load(path=DATA, format=RdfFormat.TURTLE)
            store.bulk_extend(run.quads())
            del store
        ids, started = [row.id for row in run.statements[: given.decisions]], time.perf_counter()
        with kbsparql.serve(source, model, review=place, port=0, wait=False) as server:
            print(f"start {time.perf_counter() - started:.1f} s")
            print(f"first page {timed(server.address + 'review'):.0f} ms")
            for query in "", f"predicate={EX}p7&min=0.6", f"state=all&start={given.statements - 50}":
                times = [timed(f"{server.address}review?{query}") for _ in range(9)]
                print(f"page ?{query} {statistics.median(times):.0f} ms")
            times = []
            for number, id in enumerate(ids):
                body = json.dumps({"statement": id, "decision": ("accepted", "rejected")[number % 2]})
                headers = {"Content-Type": "application/json"}
                times.append(timed(Request(server.address + "decisions", body.encode(), headers)))
            print(f"decision: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
            print(f"export {timed(server.address + 'review.csv'):.0f} ms")
            print(f"why, after decisions {timed(f'{server.address}why?s={EX}ford&p={EX}starredIn&o={EX}starWars'):.0f} ms")
        assert len(kbsparql.reviews(place)) == len(ids)


if __name__ == "__main__":
    main()
