"""Taxonomy learning and entity resolution on IIMB 2010."""

import gzip
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pyoxigraph import NamedNode, Quad, Store
from scipy import sparse

import kbsparql
from benchmarks.rescal.row import Row
from kbsparql import terms
from kbsparql.features import space
from kbsparql.graph.encoding import snapshot_of
from kbsparql.graph.hierarchy import incidence
from kbsparql.graph.raw import read
from kbsparql.graph.things import things
from kbsparql.model.clusters import Plot
from kbsparql.parallel import Workers
from kbsparql.store.source import Source

_PUBLISHED = {1: 0.982, 2: 0.806, 3: 0.946}
_LEAST_SIZE = 3
_ALIGNMENT = "{http://knowledgeweb.semanticweb.org/heterogeneity/alignment#}"
_CLUSTERING = (
    "`taxonomy` with default options on the 363 individuals of the small edition, without rdf:type and the "
    "ontology. Each class counts the F-measure of the concept that fits it best, weighted by its size "
    "within its level. To compare spaces, the other rows count every valley of OPTICS at any height, named "
    "or not: in the latent space, among the rows of the unfolded adjacency tensor, and among those with the "
    "attributes that the factorisation is coupled with. The published figures are for the large edition."
)
_MATCHING = (
    "`resolve` with default options on the original and test case 001 as one graph, with no known links. "
    "Every suggestion that is not among the 363 reference matches is an error, also one within a file."
)


def _classes_by_level(facts: list[Quad]) -> dict[int, list[set[Any]]]:
    above: dict[Any, Any] = {it.subject: it.object for it in facts if it.predicate.value == terms.SUBCLASS}
    members, levels = defaultdict(set), defaultdict(list)

    def chain(name: Any) -> list[Any]:
        return [name, *chain(above[name])] if name in above else [name]

    for subject, predicate, object, _ in facts:
        if predicate.value == terms.TYPE and not object.value.startswith(terms.OWL):
            for name in chain(object):
                members[name].add(subject)
    for name, own in members.items():
        levels[len(chain(name))].append(own)
    return levels


def f_measure(classes: list[set[Any]], clusters: Collection[set[Any]]) -> float:
    best = [max((2 * len(own & it) / (len(own) + len(it)) for it in clusters), default=0) for own in classes]
    return float(np.average(best, weights=list(map(len, classes))))


def _taxonomies(facts: list[Quad]) -> Iterator[tuple[str, list[set[Any]]]]:
    store = Store()
    store.extend(it for it in facts if not it.predicate.value.startswith((terms.RDF, terms.RDFS, terms.OWL)))
    yield "", [set(concept.members) for concept in kbsparql.connect(store, jobs=1).taxonomy().concepts]
    snapshot = snapshot_of(read(Source(store)))
    count, (sources, relations, answers) = snapshot.graph.entity_count, snapshot.graph.directed()
    rows = incidence(sources, relations * count + answers, (count, count * snapshot.graph.relation_count))
    with Workers(1) as workers:
        spaces = {
            "latent space": space.fitted(snapshot, 0, workers),
            "adjacency rows": space.directions(rows.toarray()),
            "rows and attributes": space.directions(
                sparse.hstack([rows, space.attributes(snapshot)]).toarray()
            ),
        }
    for name, points in spaces.items():
        plot = Plot.of(points, np.flatnonzero(things(snapshot)), _LEAST_SIZE)
        valleys = {
            (it.start, it.stop) for height in set(plot.reach) for it in plot.valleys(height, _LEAST_SIZE)
        }
        yield (
            f", valleys of {name}",
            [set(map(snapshot.names.entity_term, plot.places[slice(*it)].tolist())) for it in valleys],
        )


def _reference(path: Path) -> set[frozenset[NamedNode]]:
    with gzip.open(path) as file:
        cells = list(ElementTree.parse(file).iter(_ALIGNMENT + "Cell"))
    ends = ([end for end in cell if end.tag.startswith(_ALIGNMENT + "entity")] for cell in cells)
    return {frozenset(NamedNode(end.attrib[f"{{{terms.RDF}}}resource"]) for end in pair) for pair in ends}


def rows(data: Path) -> Iterator[Row]:
    original, copy = (data / f"iimb2010/{case}-onto.owl.gz" for case in ("000", "001"))
    facts = list(Source(original).facts())
    levels = _classes_by_level(facts)
    for name, found in _taxonomies(facts):
        for level, published in _PUBLISHED.items():
            ours = f_measure(levels[level], found)
            yield Row(
                f"IIMB classes, level {level}{name}",
                "F-measure",
                ours,
                None if name else published,
                _CLUSTERING,
            )
    true = _reference(data / "iimb2010/001-refalign.rdf.gz")
    suggested = {
        frozenset(it[:3:2]) for it in kbsparql.connect([original, copy], jobs=1).resolve().statements
    }
    yield Row("IIMB test case 001", "F1", f_measure([true], [suggested]), None, _MATCHING)
