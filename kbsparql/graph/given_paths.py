"""The user's property paths, as steps that a walk can take.

Path k is step relation_count + 2k, and its reverse is the next number, as with a predicate.
Such a step is always a whole path.
"""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, Reach, Trie, distinct, ids, offsets_of
from kbsparql.graph import path_routes
from kbsparql.parallel import checkpoint
from kbsparql.store.path_store import PathStore, pattern_of
from kbsparql.store.property_path import PropertyPath, inverse

Steps = tuple[int, ...]
Walk = Callable[[Trie, Array, int, Array, float], Iterator[tuple[slice, Reach]]]

_REMEMBERED = 1 << 16
_TRIAL_SOURCES = 32
_EVERY_ENTITY = 2**31
_NOTHING = ids([])


class GivenPaths:
    """Has the store evaluate the paths over `links`, which are those of a `LinkGraph`."""

    def __init__(self, paths: Sequence[PropertyPath], links: Array, relation_count: int) -> None:
        self._paths, self._links, self._first = paths, links, relation_count
        self._patterns = [pattern_of(way) for path in paths for way in (path, inverse(path))]
        self._usable = [path_routes.usable(path, links) for path in paths]
        self._predicates = [set(distinct(links[rows, 1]).tolist()) for rows in self._usable]
        self._store: PathStore | None = None
        self._loading = threading.Lock()
        self._remembered = functools.lru_cache(_REMEMBERED)(self._ask)

    def __contains__(self, path: Steps) -> bool:
        return path[0] >= self._first

    def steps(self, relation: int) -> list[int]:
        """Each path's step. For an inverse relation they run from object to subject, as it does."""
        return [self._first + 2 * k + (relation & 1) for k in range(len(self._paths))]

    def added_to(
        self, mined: list[Steps], precision: Array, relation: int, sources: Array, breadth: float
    ) -> tuple[list[Steps], Array]:
        """The paths to weigh for a relation, and their precision, which is 0 where not yet known."""
        trial = sources[:_TRIAL_SOURCES].tolist()
        # The store finishes `*` and `+` before it heeds a limit, so answers that are too many are also slow.
        steps = [
            step
            for step in self.steps(relation)
            if 2 * sum(self._reached(step, source, None, breadth) is None for source in trial) <= len(trial)
        ]
        twins = {path_routes.plain_steps(self._path(step)) for step in steps}
        kept = [i for i, path in enumerate(mined) if path not in twins]
        paths = [mined[i] for i in kept] + [(step,) for step in steps]
        return paths, np.append(precision[kept], np.zeros(len(steps)))

    def starts(self, step: int) -> Array:
        """Entities that include all from which the path leads anywhere."""
        return ids(distinct(self._links[self._usable[self._index(step)]][:, [0, 2]]))

    def route(self, step: int, subject: int, predicate: int, object: int) -> path_routes.Route:
        """Links that lead along the path from subject to object, without the link itself."""
        others = self._links[(self._links != (subject, predicate, object)).any(axis=1)]
        return path_routes.route(self._path(step), others, subject, object)

    def walk(
        self, plain: Walk, trie: Trie, sources: Array, relation: int, hidden: Array, breadth: float
    ) -> Iterator[tuple[slice, Reach]]:
        """`Evidence.walk`, made from a walk that knows only the graph's own relations."""
        is_plain = not self._paths or (trie.relation < self._first).all()
        return (
            plain(trie, sources, relation, hidden, breadth)
            if is_plain
            else self._mixed(plain, trie, sources, relation, hidden, breadth)
        )

    def _mixed(
        self, plain: Walk, trie: Trie, sources: Array, relation: int, hidden: Array, breadth: float
    ) -> Iterator[tuple[slice, Reach]]:
        is_given = trie.relation >= self._first
        steps, place = trie.relation[is_given].tolist(), np.cumsum(~is_given) - 1
        rest = Trie(ids(place[trie.parent[~is_given]]), ids(trie.relation[~is_given]))
        for block, reach in plain(rest, sources, relation, hidden, breadth):
            found = [
                self._reached(step, source, self._hidden_link(step, source, int(relation), answer), breadth)
                for source, answer in zip(sources[block].tolist(), hidden[block].tolist(), strict=True)
                for step in steps
            ]
            yield block, _spliced(reach, is_given, [_NOTHING if ends is None else ends for ends in found])

    def _index(self, step: int) -> int:
        return (step - self._first) // 2

    def _path(self, step: int) -> PropertyPath:
        path = self._paths[self._index(step)]
        return inverse(path) if step & 1 else path

    def _hidden_link(self, step: int, source: int, relation: int, answer: int) -> Steps | None:
        """None where hiding changes nothing, so that all such walks share one remembered answer."""
        if answer == NOBODY or relation // 2 not in self._predicates[self._index(step)]:
            return None
        return (answer, relation // 2, source) if relation & 1 else (source, relation // 2, answer)

    def _reached(self, step: int, source: int, without: Steps | None, breadth: float) -> Array | None:
        """Where the path ends, or None if that is over `breadth` entities."""
        checkpoint()
        if breadth >= _EVERY_ENTITY:  # answers of any size would fill the memory
            return self._ask(step, source, without, _EVERY_ENTITY)
        return self._remembered(step, source, without, int(breadth))

    def _ask(self, step: int, source: int, without: Steps | None, most: int) -> Array | None:
        with self._loading:
            if self._store is None:
                self._store = PathStore(self._links[np.logical_or.reduce(self._usable)].tolist())
        found = self._store.reached(source, self._patterns[step - self._first], without, most + 1)
        return ids(found) if len(found) <= most else None


def _spliced(reach: Reach, is_given: Array, found: list[Array]) -> Reach:
    """Put `found`, by query and node, among the other nodes' cells. Its entities are equally likely."""
    cell_is_given = np.tile(is_given, len(found) // np.count_nonzero(is_given))
    offsets = reach.offsets[: len(cell_is_given) - len(found) + 1]
    counts = np.array([len(ends) for ends in found])
    lengths = np.empty(len(cell_is_given), np.int64)
    lengths[cell_is_given], lengths[~cell_is_given] = counts, np.diff(offsets)
    is_found = np.repeat(cell_is_given, lengths)
    entities, probability = np.empty(len(is_found), np.int32), np.empty(len(is_found), np.float32)
    entities[is_found], entities[~is_found] = np.concatenate(found), reach.entities[: offsets[-1]]
    probability[is_found] = 1 / np.repeat(counts, counts)
    probability[~is_found] = reach.probability[: offsets[-1]]
    return Reach(offsets_of(lengths), entities, probability)
