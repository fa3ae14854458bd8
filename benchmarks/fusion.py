"""Does an extractor's confidence, combined with the graph's, beat each alone?"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import pyoxigraph
from scipy import optimize, special

import kbsparql
from benchmarks import arguments, dataset
from benchmarks.dataset import Array
from benchmarks.tables import print_table
from kbsparql.store.source import Source
from kbsparql.tasks.classify import average_precision

_HIDDEN = 0.3
_HEADER = (
    "Extractor",
    "Candidates",
    "True",
    "Extractor alone",
    "Graph alone",
    "Combined",
    "Stated",
    "Observed",
)


def _row(
    name: str, model: kbsparql.Model, triples: Sequence[Any], extracted: Array, is_true: Array
) -> list[object]:
    """AUC-PR of each, and the combined confidences of 0.5 and up against their precision."""
    combined = model.score([(*triple, value) for triple, value in zip(triples, extracted, strict=True)])
    areas = (average_precision(values, is_true) for values in (extracted, model.score(triples), combined))
    likely = combined >= 0.5
    return [name, len(triples), int(is_true.sum()), *areas, combined[likely].mean(), is_true[likely].mean()]


@click.group(help=__doc__)
def main() -> None: ...


@main.command()
@click.argument("folder", type=arguments.FOLDER)
@arguments.effort
def simulated(folder: Path, effort: str) -> None:
    """A calibrated extractor with normal noise, on the test triples and `test_negatives`."""
    with arguments.reading():
        true, false = (dataset.read_split(folder, split) for split in ("test", "test_negatives"))
    model = kbsparql.train(dataset.split_file(folder, "train"), effort=effort)
    is_true = np.arange(len(true + false)) < len(true)
    noise = np.random.default_rng(0).standard_normal(len(is_true))

    def row(apart: float) -> list[object]:
        extracted = special.expit(apart * (noise + apart * (is_true - 0.5)) + np.log(len(true) / len(false)))
        return _row(f"Simulated, d′ = {apart:g}", model, true + false, extracted, is_true)

    print_table(_HEADER, map(row, (1.0, 2.0)))


@main.command()
@click.argument("file", type=click.Path(exists=True))
@click.argument("predicate")
@arguments.effort
def text(file: str, predicate: str, effort: str) -> None:
    """An extractor that looks for the words of an object's literals among those of a subject's.

    The model gets the links alone. A candidate counts as true only if it is a hidden link.
    """
    random, wanted = np.random.default_rng(0), pyoxigraph.NamedNode(predicate)
    words: dict[Any, set[str]] = defaultdict(set)
    links = []
    for triple in sorted({quad.triple for quad in Source(file).facts()}, key=str):
        if isinstance(triple.object, pyoxigraph.Literal):
            words[triple.subject].update(re.findall(r"\w{4,}", triple.object.value.casefold()))
        else:
            links.append(tuple(triple))
    hidden = {link for link in links if link[1] == wanted and random.random() < _HIDDEN}
    stated = set(links) - hidden
    store = pyoxigraph.Store()
    store.extend(pyoxigraph.Quad(*link) for link in stated)
    model = kbsparql.train(store, wanted, effort=effort)

    known = {end for link in stated for end in link[::2]}
    subjects, objects = (
        sorted({link[end] for link in links if link[1] == wanted} & known, key=str) for end in (0, 2)
    )
    matches = {
        (s, wanted, o): (share, np.log(len(words[o])), np.log(len(words[s])), 1.0)
        for s in subjects
        for o in objects
        if (share := len(words[s] & words[o]) / max(len(words[o]), 1)) > 0 and (s, wanted, o) not in stated
    }
    x, is_true = np.array(list(matches.values())), np.array([triple in hidden for triple in matches])
    # The extractor's confidence is fitted on one half of its candidates, and all are judged on the other.
    fitted = random.random(len(x)) < 0.5
    sign = np.where(is_true, 1, -1)[fitted]
    weights = optimize.minimize(lambda w: -special.log_expit(sign * (x[fitted] @ w)).sum(), np.zeros(4)).x
    triples = [triple for triple, is_used in zip(matches, fitted, strict=True) if not is_used]
    extracted = special.expit(x[~fitted] @ weights)
    print_table(_HEADER, [_row("Word matching", model, triples, extracted, is_true[~fitted])])


if __name__ == "__main__":
    main()
