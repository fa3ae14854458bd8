"""Entity resolution on Cora, by the code behind `resolve`."""

import gzip
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pyoxigraph import NamedNode, Quad, Store
from sklearn.metrics import average_precision_score

from benchmarks.rescal.row import Row
from kbsparql import terms
from kbsparql.core.arrays import Array
from kbsparql.features import space
from kbsparql.graph.encoding import snapshot_of
from kbsparql.graph.identities import without_identities
from kbsparql.graph.raw import read
from kbsparql.parallel import Workers
from kbsparql.store.source import Source
from kbsparql.tasks.resolve import Resolution

_BASE = "urn:cora:"
_LINKS = {"same_true": terms.SAME_AS, "same_false": terms.OWL + "differentFrom"}
_KINDS = {"samebib": ("citations", 0.991), "sameauthor": ("authors", 0.997), "samevenue": ("venues", 0.810)}
_PROTOCOL = (
    "The mean over the five given folds, on each fold's labelled pairs. `resolve` reads the folds as five "
    "graphs that share no entity, with the pairs of the other four as owl:sameAs and owl:differentFrom. "
    "Pairs are ranked by its confidence, or with no labels at all by its similarity. The given pairs include "
    "each entity with itself, which counts as a sure match unless the row says otherwise."
)


def _quad(line: list[str]) -> Quad:
    _, kind, subject, predicate, object = line
    return Quad(
        NamedNode(_BASE + subject), NamedNode(_LINKS.get(kind, _BASE + predicate)), NamedNode(_BASE + object)
    )


def _scored(quads: list[Quad], pairs: list[tuple[str, str]]) -> Array:
    store = Store()
    store.extend(quads)
    raw = read(Source(store))
    snapshot = snapshot_of(without_identities(raw))
    ends = snapshot.entities.find_all([_BASE + name for pair in pairs for name in pair]).reshape(-1, 2)
    with Workers(1) as workers:
        resolver = Resolution(raw, snapshot, {}, lambda: space.fitted(snapshot, 0, workers), workers).resolver
        scores = resolver.confidence(resolver.odds, ends) if resolver.odds else resolver.similarity(ends)
    return np.where(ends[:, 0] == ends[:, 1], 1.0, scores)


def rows(data: Path) -> Iterator[Row]:
    with gzip.open(data / "cora-er/folds.tsv.gz", "rt") as file:
        lines = [line.split() for line in file]
    # The folds share authors, venues and words by name. Kept apart, no label can reach the test fold.
    for line in lines:
        line[2], line[4] = (f"{line[0]}:{name}" for name in (line[2], line[4]))
    facts = [_quad(line) for line in lines if line[1] == "facts"]
    found = defaultdict(list)
    for fold in sorted({line[0] for line in lines}):
        labels = [_quad(line) for line in lines if line[0] != fold and line[1] in _LINKS]
        tested = [line for line in lines if line[0] == fold and line[3] in _KINDS]
        pairs, kinds = [(line[2], line[4]) for line in tested], np.array([line[3] for line in tested])
        is_same = np.array([line[1] == "same_true" for line in tested])
        is_two = np.array([one != other for one, other in pairs])
        calibrated = _scored(facts + labels, pairs)
        variants = {
            "": (calibrated, True),
            ", without self-pairs": (calibrated, is_two),
            ", no labels": (_scored(facts, pairs), True),
        }
        for variant, (scores, counts) in variants.items():
            for kind in _KINDS:
                chosen = (kinds == kind) & counts
                found[variant, kind].append(average_precision_score(is_same[chosen], scores[chosen]))
    for (variant, kind), values in found.items():
        name, published = _KINDS[kind]
        yield Row(
            f"Cora {name}{variant}",
            "AUC-PR",
            float(np.mean(values)),
            None if variant else published,
            _PROTOCOL,
        )
