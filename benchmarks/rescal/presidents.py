"""US presidents: a person's party, from who was whose vice president."""

import gzip
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyoxigraph as ox

from benchmarks.rescal.cells import Cells, by_als, by_whole_model, normalised
from benchmarks.rescal.row import Row
from kbsparql.core.arrays import Array

FOLDS = 10
PARTY = 0  # its slice

_PARTY_IRI = "http://dbpedia.org/ontology/party"
_RANKS, _PENALTIES = (3, 5, 10, 20, 40), (0.1, 0.3, 1.0, 3.0)
_PROTOCOL = (
    f"{FOLDS}-fold over the persons who have a party, with all of a test person's parties hidden; the "
    "mean of the folds' average precision over the pairs of a test person and a party. The majority class "
    "scores a party by its members in training. RESCAL's scores are divided by their norm over a person's "
    f"parties, and each fold chooses the rank from {list(_RANKS)} and the penalty from {list(_PENALTIES)} by "
    "5-fold validation on its own training persons. The whole model is `train` at its defaults, then "
    "`score`. Without the president links, all persons link to one spare entity, to stay in the graph."
)


def read(path: Path) -> Cells:
    """Only the pairs of a party member and a party count as known."""
    quads = ox.parse(gzip.decompress(path.read_bytes()), ox.RdfFormat.RDF_XML)
    s, p, o = np.array([[term.value for term in quad.triple] for quad in quads]).T
    entities, ends = np.unique([s, o], return_inverse=True)
    predicates, slices = np.unique(np.where(p == _PARTY_IRI, "", p), return_inverse=True)
    ones = np.zeros((len(entities) + 1, len(predicates), len(entities) + 1), bool)  # the last is spare
    ones[ends[0], slices, ends[1]] = True
    known = np.zeros_like(ones)
    known[:, PARTY] = np.outer(ones[:, PARTY].any(axis=1), ones[:, PARTY].any(axis=0))
    return Cells(ones, known)


def unlinked(cells: Cells) -> Cells:
    ones = cells.ones.copy()
    ones[:, PARTY + 1 :] = False
    ones[cells.known.any(axis=(1, 2)), PARTY + 1, -1] = True
    return Cells(ones, cells.known)


def by_person(cells: Cells, count: int) -> list[Array]:
    """Folds of cells, which keep those of a person together."""
    known = np.flatnonzero(cells.known)
    persons = known // cells.known[0].size
    folds = np.array_split(np.random.default_rng(count).permutation(np.unique(persons)), count)
    return [known[np.isin(persons, fold)] for fold in folds]


def majority(train: Cells, _: Array) -> Array:
    return np.broadcast_to(train.ones.sum(axis=0), train.ones.shape)


def rescal_alone(train: Cells, _: Array) -> Array:
    def scores(cells: Cells, setting: tuple[int, float]) -> Array:
        return normalised(by_als(cells, *setting) * train.known.any(axis=0), 2)

    def validated(setting: tuple[int, float]) -> float:
        return sum(train.area(scores(train.without(valid), setting), valid) for valid in by_person(train, 5))

    return scores(train, max(itertools.product(_RANKS, _PENALTIES), key=validated))


def cross_validated(cells: Cells, method: Callable[[Cells, Array], Array]) -> float:
    return float(
        np.mean([cells.area(method(cells.without(test), test), test) for test in by_person(cells, FOLDS)])
    )


def rows(data: Path) -> Iterator[Row]:
    cells = read(data / "us-presidents" / "us-presidents.rdf.gz")
    for name, graph, method in (
        ("RESCAL-ALS", cells, rescal_alone),
        ("whole model", cells, by_whole_model),
        ("majority class", cells, majority),
        ("RESCAL-ALS without the president links", unlinked(cells), rescal_alone),
        ("whole model without the president links", unlinked(cells), by_whole_model),
    ):
        yield Row(
            f"US presidents, {name}", "AUC-PR of the party", cross_validated(graph, method), None, _PROTOCOL
        )
