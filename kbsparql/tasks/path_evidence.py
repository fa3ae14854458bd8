"""Which of a predicate's paths join a pair, and what each adds to its score."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from pyoxigraph import Triple

from kbsparql.core.arrays import NOBODY, Array, ids
from kbsparql.features.trie import PathTrie
from kbsparql.graph.evidence import Path, reverse
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.names import Names
from kbsparql.graph.walking import Walking
from kbsparql.model.families import Families
from kbsparql.parallel import blocks
from kbsparql.tasks.findings import PathEvidence

_PAIRS_PER_BLOCK = 2000

Route = list[tuple[int, int, int]]


class Pathfinder(Protocol):
    @property
    def graph(self) -> Walking: ...

    @property
    def families(self) -> Families: ...


def paths_of(ranker: Pathfinder, predicate: int) -> list[Path]:
    """The paths of both directions, each written from subject to object. Short ones come first."""
    forward, backward = (ranker.families.path_models[2 * predicate + way].paths for way in (0, 1))
    return sorted({*forward, *map(reverse, backward)}, key=lambda path: (len(path), path))


def contributions(ranker: Pathfinder, predicate: int, subjects: Array, objects: Array) -> Iterator[Array]:
    """Blocks of (pairs, paths_of): the score that a path adds, as the mean of both directions.

    A stated pair is judged with itself hidden.
    """
    graph, column = ranker.graph, {path: i for i, path in enumerate(paths_of(ranker, predicate))}
    for block in blocks(len(subjects), _PAIRS_PER_BLOCK):
        ends = ids(subjects[block]), ids(objects[block])
        stated = graph.states(2 * predicate, *ends)
        added = np.zeros((len(stated), len(column)))
        for way in (0, 1):
            relation, sources, answers = 2 * predicate + way, ends[way], ends[1 - way]
            model, hidden = ranker.families.path_models[relation], np.where(stated, answers, NOBODY)
            chance, _ = model.trie.hits(graph, relation, sources, answers, hidden, ranker.families.breadth)
            columns = [column[reverse(path) if way else path] for path in model.paths]
            added[:, columns] += (
                (chance > 0) * model.weights[:, 0] + np.sqrt(chance) * model.weights[:, 1]
            ) / 2
        yield added


def heaviest(
    ranker: Pathfinder, predicate: int, subject: int, object: int, top: int, only_for: bool = False
) -> Iterator[tuple[Path, float, Route]]:
    """The paths that weigh most, for or against, with what each adds and a `witness`. The best come first."""
    paths, added = (
        paths_of(ranker, predicate),
        next(contributions(ranker, predicate, ids([subject]), ids([object])))[0],
    )
    weight = np.maximum(added, 0) if only_for else np.abs(added)
    chosen = np.argsort(-weight, kind="stable")[: min(top, np.count_nonzero(weight))]
    for i in sorted(chosen, key=lambda i: -added[i]):
        yield paths[i], float(added[i]), witness(ranker, predicate, subject, object, paths[i])


def named(
    found: Iterable[tuple[Path, float, Route]], names: Names, terms_of: Callable[[int, int, int], Any]
) -> list[PathEvidence]:
    return [
        PathEvidence(names.property_path(path), weight, [Triple(*terms_of(*step)) for step in route])
        for path, weight, route in found
    ]


def witness(ranker: Pathfinder, predicate: int, subject: int, object: int, path: Path) -> Route:
    """Triples of the graph that lead along `path` from subject to object, without the link itself.

    The path must have a contribution, so that a walk from one of the ends gets through.
    """
    if isinstance(ranker.graph, LinkGraph) and path in ranker.graph.given:
        return list(ranker.graph.given.route(path[0], subject, predicate, object))
    routes = (
        _route(ranker, 2 * predicate, subject, object, path),
        _route(ranker, 2 * predicate + 1, object, subject, reverse(path))[::-1],
    )
    route = next(route for route in routes if route)
    steps = zip(route[:-1], path, route[1:], strict=True)
    return [(end, step // 2, start) if step & 1 else (start, step // 2, end) for start, step, end in steps]


def _route(ranker: Pathfinder, relation: int, source: int, answer: int, path: Path) -> list[int]:
    """The entities along a likely walk from source to answer, or none if the walk falls short."""
    graph, sources, answers = ranker.graph, ids([source]), ids([answer])
    hidden = graph.hiding(relation, sources, answers)
    _, reach = next(graph.walk(PathTrie([path]).trie, sources, relation, hidden, ranker.families.breadth))

    def reached(steps: int) -> dict[int, float]:
        span = slice(reach.offsets[steps], reach.offsets[steps + 1])
        return defaultdict(
            float, zip(reach.entities[span].tolist(), reach.probability[span].tolist(), strict=True)
        )

    if answer not in reached(len(path)):
        return []
    route = [answer]
    for steps in reversed(range(len(path))):
        before = graph.leading_to(path[steps], route[-1]).tolist()
        route.append(max(before, key=reached(steps).__getitem__))
    return route[::-1]
