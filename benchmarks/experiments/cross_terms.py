"""Hashed cross terms, and "relations on any path" in place of whole paths.

Each variant is fitted per relation on training edges, and ranks the model's shortlist anew. It
joins the vote with a weight from held-out links. The control fits paths and answer types again on
the same edges, so a lead over it is not due to more examples. Where a graph has no classes, an
entity's relations stand for its types.
"""

import gzip
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks import arguments, cross_internals, internals
from benchmarks.cross_internals import Pairs, Stages
from benchmarks.dataset import Array, Dataset, Row
from benchmarks.experiments.graph import Graph
from benchmarks.experiments.lab import Lab, Rows
from benchmarks.experiments.whole import paired_lead, verdict
from benchmarks.ranking import Candidates, ends, filtered_ranks, mrr

HEADER = ("Types", "Base", "Terms", "MRR", "Over the base", "Over the control", "Verdict", "Active", "CPU s")

NONE, CONTROL, PATH_TYPE, TYPE_TYPE = "none", "control", "path × type", "type × type"
ANY_PATH = "relations on any path"
_VARIANTS = {
    "graph score": (CONTROL, PATH_TYPE, TYPE_TYPE, ANY_PATH),
    "vote": (CONTROL, PATH_TYPE, TYPE_TYPE),
}
_EDGES_PER_RELATION = 2000
_HASH_BITS = 16
_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"


def hashed_product(left: sparse.csr_array, right: sparse.csr_array) -> sparse.csr_array:
    """Row by row, each entry of `left` with each of `right`, in the column that the two hash to."""
    partners = right[np.repeat(np.arange(left.shape[0]), np.diff(left.indptr))]
    keys = np.repeat(left.indices.astype(np.uint64), np.diff(partners.indptr)) * np.uint64(right.shape[1])
    keys = (keys + partners.indices.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    columns = (keys >> np.uint64(64 - _HASH_BITS)).astype(np.int32)
    shape = left.shape[0], 1 << _HASH_BITS
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, partners.indptr[left.indptr]), shape)


def _families(variant: str, pairs: Pairs) -> list[tuple[sparse.csr_array, float]]:
    """Each family's features, and the log of how many it could have."""
    relations, types = np.log(pairs.steps.shape[1]), np.log1p(pairs.answer_types.shape[1])
    paths = relations * pairs.steps.sum(axis=1).max(initial=1)
    families = [(sparse.csr_array(pairs.prior), 0.0), (pairs.answer_types, types)]
    if variant == ANY_PATH:  # among the model's paths, and with the two values that a whole path has
        mass = pairs.walks[:, 1::2].power(2) @ sparse.csr_array(pairs.steps)
        return [*families, (mass.sign(), relations), (mass.sqrt(), relations)]
    families.append((pairs.walks, paths))
    if variant == PATH_TYPE:
        families.append((hashed_product(pairs.walks[:, ::2], pairs.answer_types), paths + types))
    if variant == TYPE_TYPE:
        families.append((hashed_product(pairs.source_types, pairs.answer_types), 2 * types))
    return families


def _start(variant: str, pairs: Pairs) -> Array:
    return pairs.prior[:, :2].sum(axis=1) if variant == ANY_PATH else pairs.graph


def _fit(variant: str, pairs: Pairs | None) -> Array | None:
    if pairs is None or not len(pairs.bias):
        return None
    bias = pairs.bias + _start(variant, pairs)
    return cross_internals.fit(_families(variant, pairs), np.diff(pairs.first_row), bias)


def _terms(variant: str, pairs: Pairs, weights: Array | None) -> Array:
    if weights is None:
        return np.zeros(len(pairs.bias))
    return sparse.hstack([part for part, _ in _families(variant, pairs)], "csr") @ weights


def _voters(pairs: Pairs, terms: Array) -> Array:
    return np.column_stack([pairs.vote, pairs.graph, terms])


@contextmanager
def _timed(seconds: dict[str, float], *names: str) -> Iterator[None]:
    start = time.process_time()
    yield
    for name in names:
        seconds[name] += time.process_time() - start


def _vote_corrections(stages: Stages) -> dict[str, Array]:
    """Per variant, the weights of `_voters`, from links that neither the families nor the terms saw."""
    parts = defaultdict(list)
    for relation in stages.relations:
        if held := stages.held_out_pairs(relation):
            taught = cross_internals.training_pairs(stages.fold_on_the_rest, relation, _EDGES_PER_RELATION)
            for variant in _VARIANTS["vote"]:
                voters = _voters(held, _terms(variant, held, _fit(variant, taught)))
                parts[variant].append((voters, np.diff(held.first_row), held.bias + held.vote))
    corrections: dict[str, Array] = defaultdict(lambda: np.zeros(3))
    for variant, found in parts.items():
        voters, lengths, bias = map(np.concatenate, zip(*found, strict=True))
        corrections[variant] = cross_internals.fit([(sparse.csr_array(voters), 0.0)], lengths, bias)
    return corrections


def _measure(effort: str, graph: Graph, types: list[Row]) -> list[list[object]]:
    """Active weights and CPU seconds are the model's training, or what a variant's last fit adds to it."""
    seconds: dict[str, float] = defaultdict(float)
    typed, predicates = replace(graph, train=graph.train + types), sorted({row[1] for row in graph.train})
    with _timed(seconds, NONE):
        stages = Stages.of(lambda: typed.learn(effort, predicates=predicates))
    data = Dataset("", *(internals.numbered(stages.model, r) for r in (typed.train, graph.known, graph.test)))
    active = defaultdict(int, {NONE: sum(internals.active_features(stages.model))})
    corrections, variants = _vote_corrections(stages), _VARIANTS["graph score"]
    found = {
        (base, v): Candidates.empty(len(data.test)) for base in _VARIANTS for v in (NONE, *_VARIANTS[base])
    }
    for relation in stages.relations:
        with _timed(seconds, *variants):
            taught = cross_internals.training_pairs(stages.final, relation, _EDGES_PER_RELATION)
        weights = {}
        for variant in variants:
            with _timed(seconds, variant):
                weights[variant] = fitted = _fit(variant, taught)
            active[variant] += 0 if fitted is None else int(np.count_nonzero(fitted))
        sources = ends(data.test, relation & 1)[0]
        asking = np.flatnonzero((data.test[:, 1] == relation // 2) & (sources >= 0))
        if not len(asking):
            continue
        asked = cross_internals.pairs(stages.final, relation, sources[asking])
        scores = {("graph score", NONE): asked.graph, ("vote", NONE): asked.vote}
        for variant in variants:
            terms = _terms(variant, asked, weights[variant])
            scores["graph score", variant] = _start(variant, asked) + terms
            scores["vote", variant] = asked.vote + _voters(asked, terms) @ corrections[variant]
        for row, first, last in zip(asking.tolist(), asked.first_row[:-1], asked.first_row[1:], strict=True):
            for key, lists in found.items():
                lists.put(relation & 1, row, asked.candidates[first:last], scores[key][first:last])

    ranks, table = {key: filtered_ranks(data, lists) for key, lists in found.items()}, []
    for (base, variant), own in ranks.items():
        others = () if variant == NONE else (NONE,) if variant == CONTROL else (NONE, CONTROL)
        leads = [paired_lead(own, ranks[base, other]) for other in others]
        cells = [f"{lead:+.4f} ± {error:.4f}" for lead, error in leads] + [""] * (2 - len(leads))
        kind, plus = "classes" if stages.has_classes else "relations", "+" if leads else ""
        judged = verdict(*leads[-1]) if leads else ""
        cost = f"{plus}{active[variant]:,}", f"{plus}{seconds[variant]:.1f}"
        table.append([kind, base, variant, mrr(own), *cells, judged, *cost])
    return table


def _type_rows(path: Path) -> list[Row]:
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    cells = [line.split("\t") for line in text.decode().splitlines() if line]
    if any(len(pair) != 2 for pair in cells):
        raise ValueError(f"{path} must have rows of entity and class, with a tab between.")
    return [(entity, _TYPE, kind) for entity, kind in cells]


def rows(lab: Lab, graph: Graph, types: Sequence[Path]) -> Rows:
    own = [path for path in types if path.resolve().parent.name == Path(graph.name).name]
    with arguments.reading():
        typing = [row for path in own for row in _type_rows(path)]
    yield from lab.map(_measure, [graph], [typing])[0]
