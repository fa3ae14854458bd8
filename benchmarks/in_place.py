"""Training in place against training on a whole copy: accuracy, transfer and confidence.

python -m benchmarks.in_place accuracy DATA/wn18rr --predicate _hypernym --requests 1000 --requests 200
python -m benchmarks.in_place growth DATA/wn18rr --predicate _hypernym
python -m benchmarks.in_place confidence DATA/wn18rr --predicate _hypernym

The first two start Virtuoso. A folder's types.tsv.gz, if it has one, becomes rdf:type.
"""

import gzip
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import numpy as np
import pyoxigraph

import kbsparql
from benchmarks import arguments
from benchmarks.dataset import SPLITS, Row, read_split, split_file
from kbsparql.graph.region import Region
from kbsparql.in_place.inquiry import Inquiry
from kbsparql.in_place.learning import learn_in_place
from kbsparql.in_place.reader import Reader
from kbsparql.model import search
from kbsparql.model.trained import Trained
from kbsparql.options import DEFAULT_REQUESTS, DEFAULT_TOP, IN_PLACE_FAMILIES, GraphOptions, TrainingOptions
from kbsparql.parallel import Workers
from kbsparql.store.asking import asker_of
from kbsparql.store.lookups import Lookups
from kbsparql.store.source import Source
from kbsparql.tasks.evaluate import evaluate
from kbsparql.tasks.predict import Pattern
from kbsparql.terms import TYPE

BASE = "http://example.org/"
UNRELATED = 10
HIDDEN_SHARE = 0.1
THRESHOLDS = (0.2, 0.5, 0.8)

folder_argument = click.argument("folder", type=arguments.FOLDER)
predicates_option = click.option("--predicate", "predicates", multiple=True, required=True)
requests_option = click.option("--requests", "budgets", type=int, multiple=True, default=[DEFAULT_REQUESTS])


def iri(name: str) -> str:
    return BASE + quote(name, safe="")


def links(folder: Path, *splits: str) -> list[Row]:
    return [(iri(s), iri(p), iri(o)) for split in splits for s, p, o in read_split(folder, split)]


def types(folder: Path) -> list[Row]:
    path = split_file(folder, "types")
    lines = gzip.decompress(path.read_bytes()).decode().splitlines() if path else []
    return [(iri(cells[0]), TYPE, iri(cells[-1])) for cells in (line.split("\t") for line in lines)]


def store_of(rows: Iterable[Row]) -> pyoxigraph.Store:
    store = pyoxigraph.Store()
    store.bulk_extend(pyoxigraph.Quad(*map(pyoxigraph.NamedNode, row)) for row in rows)
    return store


def load(server: Any, rows: Iterable[Row], graph: str) -> None:
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"<{s}> <{p}> <{o}> .\n" for s, p, o in rows)
        file.flush()
        server.load(file.name, BASE + graph)


@contextmanager
def virtuoso(rows: Iterable[Row]) -> Iterator[Any]:
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    with tempfile.TemporaryDirectory() as folder, import_module("servers").virtuoso(folder) as server:
        load(server, rows, "data")
        yield server


def in_place(source: Any, predicate: str, effort: str, budget: int, seed: int = 0) -> tuple[Trained, str]:
    """With what it cost."""
    started, asker = time.monotonic(), asker_of(Source(source))
    asker.limit = budget
    with Workers(1) as workers:
        options = TrainingOptions(effort=effort, seed=seed)
        model = learn_in_place(asker, [predicate], [], [], GraphOptions(), options, workers)
    assert model.in_place
    return model, (
        f"{asker.requests} of {budget} requests, {asker.bytes / 1e6:.1f} MB, "
        f"{model.in_place.links} links pulled, {time.monotonic() - started:.0f} s"
    )


def whole(store: pyoxigraph.Store, predicate: str, effort: str, seed: int = 0) -> Trained:
    return kbsparql.train(store, predicate, effort, seed, families=IN_PLACE_FAMILIES, jobs=1)._state()


def one_question(model: Trained, url: str, row: Row) -> str:
    asker = asker_of(Source(url))
    Inquiry(model, Lookups(asker)).predict(Pattern(*row[:2]), DEFAULT_TOP, 0.0)
    return f"one predict: {asker.requests} requests, {asker.bytes / 1e6:.1f} MB"


def mrr(model: Trained, tested: Sequence[Row], known: Sequence[Row]) -> float:
    with Workers(1) as workers:
        return evaluate(model, tested, known, workers).overall.mrr


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@folder_argument
@predicates_option
@requests_option
@arguments.effort
@click.option("--split", type=click.Choice(SPLITS[1:]), default="test")
def accuracy(folder: Path, predicates: list[str], budgets: list[int], effort: str, split: str) -> None:
    """Filtered MRR. The in-place model also pulls what the test rows need from the server."""
    rows = links(folder, "train") + types(folder)
    store = store_of(rows)
    with virtuoso(rows) as server:
        for predicate in map(iri, predicates):
            tested, known = (
                [row for row in links(folder, *own) if row[1] == predicate] for own in ([split], SPLITS[1:])
            )
            size = sum(row[1] == predicate for row in rows)
            print(f"{predicate}: {size} of {len(rows)} links, {len(tested)} {split} rows")
            print(f"  whole {mrr(whole(store, predicate, effort), tested, known):.3f}", flush=True)
            for budget in budgets:
                model, cost = in_place(server.url, predicate, effort, budget)
                cost += f"; {one_question(model, server.url, tested[0])}"
                model = Inquiry(model, Lookups(asker_of(Source(server.url)))).judging(tested)
                print(f"  in place {mrr(model, tested, known):.3f}  {cost}", flush=True)


def copies(rows: Sequence[Row], predicate: str, shared: str) -> Iterator[Row]:
    """On other entities. The predicate to predict is never shared, or they would not be unrelated."""
    for number in range(UNRELATED):
        for s, p, o in rows:
            is_kept = shared == ("classes" if p == TYPE else "predicates") and p != predicate
            yield (
                f"{s}/{number}",
                p if is_kept else f"{p}/{number}",
                o if is_kept and p == TYPE else f"{o}/{number}",
            )


@main.command()
@folder_argument
@click.option("--predicate", required=True)
@arguments.effort
def growth(folder: Path, predicate: str, effort: str) -> None:
    """What training transfers, beside ten times as much unrelated data."""
    rows, predicate = links(folder, "train") + types(folder), iri(predicate)
    for shared in ["nothing", "predicates"] + ["classes"] * bool(types(folder)):
        with virtuoso(rows) as server:
            if shared == "nothing":
                print("alone:", in_place(server.url, predicate, effort, DEFAULT_REQUESTS)[1], flush=True)
            load(server, copies(rows, predicate, shared), "unrelated")
            print(
                f"sharing {shared}:", in_place(server.url, predicate, effort, DEFAULT_REQUESTS)[1], flush=True
            )


def on_everything(model: Trained, store: pyoxigraph.Store, entities: list[str]) -> Trained:
    """With the walks from every entity, so that it can be searched as a whole copy is."""
    assert model.in_place
    region, families = Region(Lookups(asker_of(Source(store)))), model.predictor.ranker.families
    reader = Reader(region, model.snapshot, families, model.in_place.anchors, True)
    reader.follow([reader.walks(relation, entities) for relation in families.path_models])
    return reader.model_on(model, region.snapshot(model.snapshot))


def stated_and_observed(model: Trained, hidden: set[Row]) -> str:
    with Workers(1) as workers:
        parts = search.above(model.predictor, model.predictor.predicates, THRESHOLDS[0], workers)
        triples, stated = search.Found.ranked(parts)
    is_right = np.array([row in hidden for row in model.snapshot.keys_of(triples)], bool)
    return "; ".join(
        f"from {least}: {own.sum()}"
        + (f" at {stated[own].mean():.2f}/{is_right[own].mean():.2f}" if own.any() else "")
        for least in THRESHOLDS
        for own in [stated >= least]
    )


@main.command()
@folder_argument
@predicates_option
@requests_option
@arguments.effort
@click.option("--seed", default=0)
def confidence(folder: Path, predicates: list[str], budgets: list[int], effort: str, seed: int) -> None:
    """Hide a tenth of a predicate in all splits together: predictions, at stated/observed precision."""
    rows = links(folder, *SPLITS) + types(folder)
    for predicate in map(iri, predicates):
        luck = np.random.default_rng(seed).random(len(rows))
        hidden = {
            row for row, own in zip(rows, luck, strict=True) if row[1] == predicate and own < HIDDEN_SHARE
        }
        rest = [row for row in rows if row not in hidden]
        store, entities = store_of(rest), sorted({end for row in rest for end in row[::2]})
        print(f"{predicate}: {len(hidden)} hidden")
        print("  whole", stated_and_observed(whole(store, predicate, effort, seed), hidden), flush=True)
        for budget in budgets:
            model, cost = in_place(store, predicate, effort, budget, seed)
            found = stated_and_observed(on_everything(model, store, entities), hidden)
            print(f"  in place {found}  ({cost})", flush=True)


if __name__ == "__main__":
    main()
