"""A predicate's paths as rules, each measured on the graph."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pyoxigraph import NamedNode

from kbsparql.core.arrays import NOBODY, Array
from kbsparql.features.trie import PathTrie
from kbsparql.graph.evidence import Path, reverse
from kbsparql.graph.links import LinkGraph
from kbsparql.model.trained import Trained
from kbsparql.options import check_whole
from kbsparql.parallel import Workers, random_stream
from kbsparql.tasks import path_evidence
from kbsparql.terms import TermLike

_LINKS_TO_WEIGH_ON = 500
_LEAST_SAMPLE = 64
_PAIRS_PER_COUNT = 300_000
_WALKS_PER_COUNT = 1 << 14


class Rule(NamedTuple):
    """`?s path ?o` suggests `?s predicate ?o`.

    weight: the mean score that the path adds to the stated links that it finds.
    precision: the share of the pairs it joins that are stated links.
    recall: the share of the stated links that it finds without using the link itself.
    exact: false if precision and recall were estimated from a sample.
    """

    predicate: NamedNode
    path: str
    weight: float
    precision: float
    recall: float
    f1: float
    exact: bool


def _growing_blocks(count: int) -> Iterator[slice]:
    start = 0
    while start < count:
        stop = min(count, max(_LEAST_SAMPLE, 2 * start))
        yield slice(start, stop)
        start = stop


def _count(
    graph: LinkGraph, relation: int, path: Path, sources: Array, hidden: Array, random: np.random.Generator
) -> tuple[float, float, bool]:
    """How many walks find their hidden answer, how many unstated pairs they reach, and whether
    these are counts. Nothing is pruned, so a path through hubs, or from many sources, is estimated."""
    trie, order = PathTrie([path]), random.choice(len(sources), min(len(sources), _WALKS_PER_COUNT), False)
    found = unstated = walked = 0
    for block in _growing_blocks(len(order)):
        rows = np.sort(order[block])  # neighbours in memory
        hits, misses = trie.hits(graph, relation, sources[rows], hidden[rows], hidden[rows], np.inf)
        found, unstated, walked = (
            found + int(np.count_nonzero(hits)),
            unstated + int(misses.sum()),
            block.stop,
        )
        if unstated > _PAIRS_PER_COUNT:
            break
    scale = len(sources) / max(walked, 1)
    return found * scale, unstated * scale, walked == len(sources)


def lone_weight(model: Trained, predicate: int, path: Path) -> float:
    """What a path adds where it leads to one entity. Serves for a path that finds no sampled link."""
    models = [model.predictor.ranker.families.path_models[2 * predicate + way] for way in (0, 1)]
    both = zip(models, (path, reverse(path)), strict=True)
    return (
        sum(float(side.weights[side.paths.index(own)].sum()) for side, own in both if own in side.paths) / 2
    )


def rules_of(model: Trained, predicate: int, top: int | None) -> list[Rule]:
    if model.in_place:
        term = model.names.predicate_term(predicate)
        return [Rule(term, *figures, False) for figures in model.in_place.rules[predicate][:top]]
    ranker, random = model.predictor.ranker, random_stream(0, "rules", predicate)
    graph, relation = ranker.graph, 2 * predicate
    subjects, objects = graph.edges(relation)
    if not len(subjects):
        return []
    paths, sample = (
        path_evidence.paths_of(ranker, predicate),
        random.permutation(len(subjects))[:_LINKS_TO_WEIGH_ON],
    )
    added = np.concatenate(
        list(path_evidence.contributions(ranker, predicate, subjects[sample], objects[sample]))
    )
    rules = []
    for i in np.argsort(-added.sum(axis=0), kind="stable")[:top]:
        path, random = paths[i], random_stream(0, "rules", predicate, i)
        starts = graph.given.starts(path[0]) if path in graph.given else graph.sources(path[0])
        found, _, all_links = _count(graph, relation, path, subjects, objects, random)
        _, unstated, all_starts = _count(graph, relation, path, starts, np.full_like(starts, NOBODY), random)
        hit = np.count_nonzero(added[:, i])
        rules.append(
            Rule(
                model.names.predicate_term(predicate),
                model.names.property_path(path),
                float(added[:, i].sum() / hit) if hit else lone_weight(model, predicate, path),
                found / (found + unstated) if found else 0.0,
                found / len(subjects),
                2 * found / (found + unstated + len(subjects)),
                all_links and all_starts,
            )
        )
    return rules


def rules(model: Trained, predicate: TermLike | None, top: int | None, workers: Workers) -> list[Rule]:
    """Per predicate, the `top` paths that add most score over all its links."""
    check_whole("top", 1 if top is None else top)
    predicates = model.predictor.predicates if predicate is None else [model.predicted(predicate)]
    parts = workers.map(lambda number: rules_of(model, number, top), predicates, "Measuring rules")
    return [rule for part in parts for rule in part]
