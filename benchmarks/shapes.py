"""kb:minPValue beside an sh:sparql constraint that calls kb:pValue, both through `pyshacl.validate`.

Each shape targets all subjects of one of the commonest predicates. Times are CPU time for the whole call.
"""

import gc
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import pyshacl
import rdflib
from rdflib import SH

import kbsparql
from benchmarks import arguments, tables
from kbsparql import terms
from kbsparql.shacl.vocabulary import DECLARATION
from kbsparql.store.source import Source

_ALPHA = 0.01
_HEADER = ("Predicate", "Focus nodes", "Values", "Violations", "sh:sparql ms a node", "Ours", "Ratio")


def _shapes(predicate: rdflib.URIRef) -> list[rdflib.Graph]:
    """With sh:sparql, and with ours."""
    query = (
        f"SELECT $this ?value {{ $this <{predicate}> ?value "
        f"FILTER(<{terms.KB}pValue>($this, <{predicate}>, ?value) <= {_ALPHA:e}) }}"
    )
    constraints = (
        f'sh:sparql [ sh:select "{query}" ]',
        f"sh:property [ sh:path <{predicate}> ; kb:minPValue {_ALPHA} ]",
    )
    texts = (f"{DECLARATION} [] sh:targetSubjectsOf <{predicate}> ; {it} ." for it in constraints)
    return [rdflib.Graph().parse(data=text) for text in texts]


def _timed(model: kbsparql.Model, data: rdflib.Graph, shapes: rdflib.Graph) -> tuple[float, set[Any]]:
    """The seconds and the violations. A new registration remembers no p-value."""
    gc.collect()
    start = time.process_time()
    with model.register_shapes():
        report = pyshacl.validate(data, shacl_graph=shapes)[1]
    seconds, results = time.process_time() - start, report.subjects(SH.resultSeverity, SH.Violation)
    return seconds, {(report.value(it, SH.focusNode), report.value(it, SH.value)) for it in results}


def _rows(model: kbsparql.Model, data: rdflib.Graph, count: int, rounds: int) -> Iterator[list[object]]:
    predicted = {terms.to_rdflib(row.predicate) for row in model.info().predicates}
    sizes: Counter[Any] = Counter(predicate for predicate in data.predicates() if predicate in predicted)
    for predicate, values in sizes.most_common(count):
        both, nodes = _shapes(predicate), len(set(data.subjects(predicate)))
        violations = _timed(model, data, both[1])[1]  # which also loads the kernels
        runs = [[_timed(model, data, shapes) for shapes in both] for _ in range(rounds)]
        if any(found != violations for pair in runs for _, found in pair):
            raise click.ClickException(f"The two constraints disagree on {predicate}.")
        theirs, ours = (statistics.median(pair[at][0] for pair in runs) * 1000 / nodes for at in (0, 1))
        label = model.label(terms.node_of(str(predicate)))
        yield [label, nodes, values, len(violations), theirs, ours, f"{theirs / ours:.1f}"]


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", "model_file", type=click.Path(exists=True), help="One that was trained on FILES.")
@click.option("--predicates", type=arguments.COUNT, default=4, show_default=True)
@click.option("--rounds", type=arguments.COUNT, default=3, show_default=True)
@arguments.effort
def main(files: tuple[Path], model_file: str | None, predicates: int, rounds: int, effort: str) -> None:
    model = kbsparql.load(model_file, jobs=1) if model_file else kbsparql.train(files, None, effort, jobs=1)
    data = rdflib.Graph()
    for quad in Source(files).facts():
        data.add(tuple(map(terms.to_rdflib, quad.triple)))  # type: ignore[arg-type]
    tables.print_table(_HEADER, _rows(model, data, predicates, rounds))


if __name__ == "__main__":
    main()
