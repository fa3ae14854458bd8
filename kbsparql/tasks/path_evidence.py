"""Which of a predicate's paths join a pair, and what each adds to its score."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, ids
from kbsparql.features.trie import PathTrie
from kbsparql.graph.evidence import Path, reverse
from kbsparql.model.ranker import Ranker
from kbsparql.parallel import blocks

_PAIRS_PER_BLOCK = 2000


def paths_of(ranker: Ranker, predicate: int) -> list[Path]:
    """The paths of both directions, each written from subject to object. Short ones come first."""
    forward, backward = (ranker.families.path_models[2 * predicate + way].paths for way in (0, 1))
    return sorted({*forward, *map(reverse, backward)}, key=lambda path: (len(path), path))


def contributions(ranker: Ranker, predicate: int, subjects: Array, objects: Array) -> Iterator[Array]:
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


def witness(
    ranker: Ranker, predicate: int, subject: int, object: int, path: Path
) -> list[tuple[int, int, int]]:
    """Triples of the graph that lead along `path` from subject to object, without the link itself.

    The path must have a contribution, so that a walk from one of the ends gets through.
    """
    if path in ranker.graph.given:
        return list(ranker.graph.given.route(path[0], subject, predicate, object))
    routes = (
        _route(ranker, 2 * predicate, subject, object, path),
        _route(ranker, 2 * predicate + 1, object, subject, reverse(path))[::-1],
    )
    route = next(route for route in routes if route)
    steps = zip(route[:-1], path, route[1:], strict=True)
    return [(end, step // 2, start) if step & 1 else (start, step // 2, end) for start, step, end in steps]


def _route(ranker: Ranker, relation: int, source: int, answer: int, path: Path) -> list[int]:
    """The entities along a likely walk from source to answer, or none if the walk falls short."""
    graph, sources, answers = ranker.graph, ids([source]), ids([answer])
    hidden = np.where(graph.states(relation, sources, answers), answers, NOBODY)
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
