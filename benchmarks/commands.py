"""Time every command on a graph, through the command line, Python, SPARQL and HTTP."""

import functools
import itertools
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock
from urllib.parse import urlencode
from urllib.request import urlopen

import click
import numpy as np
from pyoxigraph import RdfFormat, Triple, serialize

import kbsparql
from benchmarks import arguments, child, tables

HEADER = "Task", "Command line", "Python, first", "Python, again", "HTTP, first", "HTTP, again"

_KBSPARQL = sys.executable, "-m", "kbsparql"
_IMPORTS = sys.executable, "-c", "import numba, pyoxigraph"
_TRIPLES = 1000
_SHORT_SECONDS, _REPEATS = 2, 3


class Task(NamedTuple):
    """call: gets a model, or for a command that reads the source a connection. path: on the server."""

    name: str
    command: Sequence[object]
    call: Callable[[Any], object] | None = None
    path: str | None = None
    is_repeatable: bool = True


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _again(first: float, timed: Callable[[], float]) -> float:
    """The median of some more runs, where they are short."""
    return statistics.median(timed() for _ in range(_REPEATS)) if first < _SHORT_SECONDS else first


def _stated(model: Path) -> list[Triple]:
    """Links between IRIs, at random."""
    state = kbsparql.load(model)._state()
    links = np.random.default_rng(0).permutation(
        state.snapshot.links[state.snapshot.constraints.eligible.links]
    )
    kinds = np.setdiff1d(state.predictor.predicates, state.snapshot.graph.type_predicate)
    triples = (
        Triple(*state.names.triple_terms(*it)) for it in links[np.isin(links[:, 1], kinds)][: 3 * _TRIPLES]
    )
    return [it for it in triples if str(it.subject)[0] == str(it.object)[0] == "<"][:_TRIPLES]


def _query(name: str, text: str, reading: Sequence[object]) -> Task:
    text = f"PREFIX kb: <urn:kbsparql:> {text}"
    path = "sparql?" + urlencode({"query": text})
    return Task(f"SPARQL: {name}", ("query", *reading, "--query", text), lambda kb: kb.query(text), path)


def _tasks(file: Path, model: Path, scratch: Path) -> Iterator[Task]:
    stated, listed, runs = _stated(model), scratch / "triples.nt", scratch / "runs.nq"
    # Each subject gets the object of the next link of its predicate.
    ordered = sorted(stated, key=lambda it: it.predicate.value)
    change = [Triple(a.subject, a.predicate, b.object) for a, b in itertools.pairwise(ordered)]
    serialize(change, listed, RdfFormat.N_TRIPLES)
    s, p, o = map(str, stated[0])
    reading, report = (file, "--model", model), scratch / "report.html"
    yield Task(
        "predict an object", ("predict", model, "--subject", s, "--predicate", p), lambda m: m.predict(s, p)
    )
    yield Task(
        "predict a predicate",
        ("predict", model, "--subject", s, "--object", o),
        lambda m: m.predict(s, None, o),
    )
    yield Task("predict for an entity", ("predict", model, "--subject", s), lambda m: m.predict(s))
    yield Task("predict for a predicate", ("predict", model, "--predicate", p), lambda m: m.predict(None, p))
    yield Task("score 1,000", ("score", model, listed), lambda m: m.score(listed))
    yield Task("evaluate 1,000", ("evaluate", model, listed), lambda m: m.evaluate(listed))
    yield Task("explain", ("explain", model, s, p, o), lambda m: m.explain(s, p, o))
    yield Task("similar", ("similar", model, s), lambda m: m.similar(s))
    yield Task("rules", ("rules", model), lambda m: m.rules())
    yield Task("info", ("info", model), lambda m: m.info())
    yield Task("info --html", ("info", model, "--html", report), lambda m: m.info(html=report))
    yield Task("factors", ("factors", model, "--output", scratch / "factors.npz"), lambda m: m.factors())
    yield _query("no function", f"SELECT ?o {{ {s} {p} ?o }}", reading)
    yield _query("kb:object", f"SELECT (kb:object({s}, {p}) AS ?o) {{}}", reading)
    for function in "confidence", "pValue", "explain":
        rows = f"{{ SELECT * {{ ?s {p} ?o }} LIMIT 100 }}"
        yield _query(
            f"kb:{function} of 100", f"SELECT (kb:{function}(?s, {p}, ?o) AS ?x) {{ {rows} }}", reading
        )
    yield _query("kb:similar", f"SELECT (kb:similar({s}) AS ?o) {{}}", reading)
    yield Task(
        "validate 1,000", ("validate", *reading, "--change", listed), lambda kb: kb.validate(listed, top=20)
    )
    yield Task("audit", ("validate", *reading), lambda kb: kb.validate(top=20))
    yield Task("resolve", ("resolve", file, "--dry-run"), lambda kb: kb.resolve(dry_run=True))
    yield Task("taxonomy", ("taxonomy", file), lambda kb: kb.taxonomy())
    writing = "materialize", *reading, "--min-confidence", 0.5, "--into", runs
    yield Task("materialize", writing, lambda kb: kb.materialize(0.5), is_repeatable=False)
    yield Task("runs", ("runs", runs), lambda _: kbsparql.runs(runs))
    for first in kbsparql.statements(runs, "latest", top=1) if runs.exists() else ():
        yield Task("review", ("review", runs, "--accept", first.id), is_repeatable=False)
        yield Task("undo", ("undo", runs, "latest"), is_repeatable=False)


class _Bench:
    def __init__(self, file: Path, scratch: Path) -> None:
        self.file, self.model, self._scratch = file, scratch / "model.kbm", scratch

    def _once(self, *command: object) -> float:
        statuses = (0, 1) if "validate" in command else (0,)
        return child.run(command, self._scratch / "log", statuses).wall_seconds

    def run(self, *command: object) -> float:
        """Without compiling, which has rows of its own."""
        seconds = self._once(*command)
        return self._once(*command) if "Compiling for" in (self._scratch / "log").read_text() else seconds

    def typed(self, task: Task) -> float:
        first = self.run(*_KBSPARQL, *task.command)
        return _again(first, lambda: self.run(*_KBSPARQL, *task.command)) if task.is_repeatable else first

    def called(self, task: Task) -> list[float | None]:
        """The first call includes opening the model, and the source."""
        if not (call := task.call):
            return [None, None]
        started = time.perf_counter()
        opened = (
            kbsparql.connect(self.file, self.model)
            if self.file in task.command
            else kbsparql.load(self.model)
        )
        call(opened)
        first = time.perf_counter() - started
        again = functools.partial(_seconds, functools.partial(call, opened))
        return [first, _again(again(), again)]

    def served(self, tasks: Sequence[Task]) -> dict[str, list[float]]:
        started = time.perf_counter()
        with kbsparql.serve(self.file, self.model, port=0, time_limit=3600, wait=False) as server:
            found = {"serve": [time.perf_counter() - started]}
            for task in tasks:

                def ask(url: str = f"{server.address}{task.path}") -> float:
                    return _seconds(lambda: urlopen(url).read())

                found[task.name] = [ask(), _again(ask(), ask)]
        return found

    def predict_ratio(self, task: Task) -> float:
        return statistics.median(
            self.run(*_KBSPARQL, *task.command) / self.run(*_IMPORTS) for _ in range(5 * _REPEATS)
        )

    def compiling(self, *command: object) -> float:
        with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(cache := self._scratch / "kernels")):
            shutil.rmtree(cache, ignore_errors=True)
            return self._once(*_KBSPARQL, *command)


def _rows(
    file: Path, scratch: Path, given: Path | None, effort: str, is_wanted: Callable[[str], bool]
) -> Iterator[tuple[str, Sequence[float | None]]]:
    bench = _Bench(file, scratch)
    training = "train", file, "--effort", effort, "--output", scratch / "model.kbm"
    yield "--help", [bench.typed(Task("", ["--help"]))]
    yield "import numba, pyoxigraph", [statistics.median(bench.run(*_IMPORTS) for _ in range(_REPEATS))]
    if given:
        bench.model = given
    else:
        yield "train", [bench.run(*_KBSPARQL, *training)]
    if is_wanted("trial"):
        yield "trial", [bench.run(*_KBSPARQL, "trial", file, "--effort", effort)]
    asking = next(_tasks(file, bench.model, scratch))
    if is_wanted("compiling"):
        yield "train, with compiling", [bench.compiling(*training)]
        yield "predict, with compiling", [bench.compiling(*asking.command)]
    queries = []
    for task in filter(lambda it: is_wanted(it.name), _tasks(file, bench.model, scratch)):
        times = [bench.typed(task), *bench.called(task)]
        if task.path:
            queries.append((task, times))
        else:
            yield task.name, times
    served = bench.served([task for task, _ in queries]) if queries else {}
    yield from ((task.name, times + served[task.name]) for task, times in queries)
    if served:
        yield "starting the server", [None, None, None, *served["serve"]]
    if is_wanted(name := "predict an object, times the imports"):
        yield name, [bench.predict_ratio(asking)]


@click.command(help=__doc__)
@click.argument("file", type=arguments.FILE)
@click.option("--model", type=arguments.FILE, help="One that was trained on FILE, to spare the training.")
@click.option("--only", metavar="WORD", multiple=True, help="Time only the tasks with this in their name.")
@click.option("--skip", metavar="WORD", multiple=True, help="Leave out the tasks with this in their name.")
@arguments.effort
def main(file: Path, model: Path | None, only: tuple[str, ...], skip: tuple[str, ...], effort: str) -> None:
    def is_wanted(name: str) -> bool:
        return any(it in name for it in only or [""]) and not any(it in name for it in skip)

    with tempfile.TemporaryDirectory() as scratch:
        rows = _rows(file, Path(scratch), model, effort, is_wanted)
        cells = ([name, *("" if it is None else f"{it:.3g}" for it in times)] for name, times in rows)
        tables.print_table(HEADER, (row + [""] * (len(HEADER) - len(row)) for row in cells))


if __name__ == "__main__":
    main()
