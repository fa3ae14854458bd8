"""The kb: functions beside a constant function, beside `Model.predict`, and beside PyKEEN.

Times are CPU time. Each first run is on a model that has answered nothing about the predicate.
"""

import gc
import json
import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import click
import pyoxigraph

import kbsparql
from benchmarks import arguments, child, internals, tables
from benchmarks.dataset import Row, read_split
from kbsparql import terms
from kbsparql.options import DEFAULT_BASE

_TOP = 10
_ROUNDS = 3
_GRID = ("Predicate", "Stated", "Outer loop", "Constant s", "First run s", "Ratio", "Second run s", "Ratio")
_RANKS = ("Predicate", "Python s", "SPARQL s", "SPARQL / Python")
_PEER = ("PyKEEN s", "Ratio", "With filter_triples s", "Ratio")

Questions = list[tuple[str, str]]


def _iri(plain_id: str) -> str:
    return f"<{terms.iri_of_id(plain_id, DEFAULT_BASE)}>"


def _values(name: str, plain_ids: Iterable[str]) -> str:
    return f"VALUES ?{name} {{ {' '.join(map(_iri, plain_ids))} }}"


def _seconds(task: Callable[..., Any], *given: Any) -> float:
    gc.collect()  # or the last model would be freed on this one's time
    start = time.process_time()
    task(*given)
    return time.process_time() - start


class _Bench:
    def __init__(self, rows: list[Row], model_file: Path, count: int) -> None:
        self.rows, self._file, self._count, self._luck = rows, model_file, count, random.Random(0)
        self.commonest = [name for name, _ in Counter(row[1] for row in rows).most_common()]

    def fresh(self) -> kbsparql.Model:
        """With its kernels loaded and the graph's indexes built, by a question on the rarest predicate."""
        model = kbsparql.load(self._file)
        subject, predicate, object = next(row for row in self.rows if row[1] == self.commonest[-1])
        model.predict(subject, predicate)
        _run(
            f"BIND(kb:confidence({_iri(subject)}, {_iri(predicate)}, {_iri(object)}) AS ?c)",
            model.functions(),
        )
        return model

    def ends(self, predicate: str, place: int, count: int) -> list[str]:
        """Those that the predicate has in this place, and then other entities."""
        own = sorted({row[place] for row in self.rows if row[1] == predicate})
        others = sorted({end for row in self.rows for end in row[::2]}.difference(own))
        return (self._luck.sample(own, len(own)) + self._luck.sample(others, len(others)))[:count]

    def grids(self, predicate: str) -> Iterator[list[object]]:
        subjects, objects = self.ends(predicate, 0, self._count // 10), self.ends(predicate, 2, self._count)
        stated = len(set(self.rows) & {(s, predicate, o) for s in subjects for o in objects})
        half = pyoxigraph.Literal(0.5)
        constant = {pyoxigraph.NamedNode(terms.KB + "confidence"): lambda *_: half}
        loops = {"subjects": _values("s", subjects), "objects": _values("o", objects)}
        for outer, inner in ("subjects", "objects"), ("objects", "subjects"):
            pattern = f"""{loops[outer]} LATERAL {{ {loops[inner]} }}
                BIND(kb:confidence(?s, {_iri(predicate)}, ?o) AS ?c)"""
            functions = self.fresh().functions()
            before, first, second, after = (
                _seconds(_run, pattern, bound) for bound in (constant, functions, functions, constant)
            )
            base = min(before, after)
            yield [
                predicate[-30:],
                stated,
                outer,
                base,
                first,
                f"{first / base:.1f}",
                second,
                f"{second / base:.1f}",
            ]

    def questions(self, predicate: str | None) -> Questions:
        """Different subjects, with this predicate or else each with one of its own."""
        if predicate is not None:
            return [(subject, predicate) for subject in self.ends(predicate, 0, self._count)]
        shuffled = self._luck.sample(self.rows, len(self.rows))
        return list({subject: predicate for subject, predicate, _ in shuffled[::-1]}.items())[: self._count]

    def top_tens(self, questions: Questions) -> tuple[float, float]:
        """Through Python, and through SPARQL with each answer's confidence."""
        model = self.fresh()
        in_python = _seconds(lambda: [model.predict(*question, top=_TOP) for question in questions])
        pairs = " ".join(f"({_iri(subject)} {_iri(predicate)})" for subject, predicate in questions)
        ranks = " ".join(str(rank + 1) for rank in range(_TOP))
        pattern = f"""VALUES (?s ?p) {{ {pairs} }} VALUES ?k {{ {ranks} }}
            BIND(kb:object(?s, ?p, ?k) AS ?o) BIND(kb:confidence(?s, ?p, ?o) AS ?c)"""
        return in_python, _seconds(_run, pattern, self.fresh().functions())

    def pykeen(self, python: Path, questions: list[Questions]) -> list[list[float]]:
        task = {"rows": self.rows, "rank": internals.rank(self.fresh()), "top": _TOP, "questions": questions}
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "task.json")
            file.write_text(json.dumps(task))
            child.run([python, "-m", "benchmarks.systems.ask_pykeen", file], Path(scratch, "run.log"))
            return json.loads(file.read_text())


def _run(pattern: str, functions: dict[Any, Any]) -> None:
    query = f"PREFIX kb: <{terms.KB}> SELECT * {{ {pattern} }}"
    rows: Any = pyoxigraph.Store().query(query, custom_functions=functions)
    if all(row["c"] is None for row in list(rows)):
        raise click.ClickException("No row got a confidence. Is the model of this graph?")


@click.command()
@click.argument("folder", type=arguments.FOLDER)
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--pykeen", type=click.Path(exists=True, path_type=Path), help="A Python that has PyKEEN.")
@click.option("--predicates", type=arguments.COUNT, default=3, help="How many of the commonest to ask about.")
@click.option("--count", type=click.IntRange(10), default=1000, help="Objects, and a tenth as many subjects.")
def main(folder: Path, model: Path, pykeen: Path | None, predicates: int, count: int) -> None:
    """Time the answers of MODEL, which was trained on FOLDER's training split."""
    with arguments.reading():
        bench = _Bench(read_split(folder, "train"), model, count)
    chosen = bench.commonest[:predicates]
    tables.print_table(_GRID, (row for predicate in chosen for row in bench.grids(predicate)))
    questions = [bench.questions(predicate) for predicate in [*chosen, None]]
    theirs = bench.pykeen(pykeen.absolute(), questions) if pykeen else [[]] * len(questions)

    def row(name: str, asked: Questions, peer: list[float]) -> list[object]:
        rounds = [bench.top_tens(asked) for _ in range(_ROUNDS)]
        python, sparql = map(statistics.median, zip(*rounds, strict=True))
        leads = (cell for seconds in peer for cell in (seconds, f"{seconds / max(python, sparql):.1f}"))
        return [name[-30:], python, sparql, f"{sparql / python:.2f}", *leads]

    print()
    tables.print_table(
        _RANKS + (_PEER if pykeen else ()),
        map(row, [*chosen, "each its own"], questions, theirs, strict=False),
    )


if __name__ == "__main__":
    main()
