"""Finding terms by what people call them."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from kbsparql.core.arrays import distinct
from kbsparql.graph.term_index import TermIndex
from kbsparql.once import built_once

_SEARCHES = 20  # together they cost about as much as a table of all names
_ESCAPES = "%", "\\"


class Directory:
    """The first few names are searched for in the flat text, so that one question builds no table."""

    def __init__(self, index: TermIndex, last_part: Callable[[str], str]) -> None:
        self._index, self._last_part, self._searches_left = index, last_part, _SEARCHES
        self.is_shared = functools.lru_cache(4 * _SEARCHES)(self._is_shared)

    def _may_search(self) -> bool:
        self._searches_left -= 1
        return self._searches_left >= 0

    def _table(self, terms: Iterable[tuple[int, str, str]]) -> dict[str, list[int]]:
        by_label, by_last_part = defaultdict(list), defaultdict(list)
        for number, key, label in terms:
            if label:
                by_label[label].append(number)
            by_last_part[self._last_part(key)].append(number)
        return by_last_part | by_label

    @built_once
    def whole(self) -> dict[str, list[int]]:
        """Terms by label. The last part of an IRI serves where no term has that label."""
        return self._table(zip(range(len(self._index)), self._index.keys, self._index.labels, strict=True))

    def called(self, name: str) -> list[int]:
        if not name or not self._may_search():
            return self.whole.get(name, [])
        keys, labels = self._index.keys, self._index.labels
        if labelled := labels.places_of(name):
            return labelled
        likely = distinct(np.concatenate([keys.containing(it) for it in (name, *_ESCAPES)])).tolist()
        if len(likely) * _SEARCHES > len(keys):
            self._searches_left = 0
        return self._table((number, keys[number], "") for number in likely).get(name, [])

    @built_once
    def _shared(self) -> set[str]:
        return {label for label, count in Counter(self._index.labels).items() if count > 1}

    def _is_shared(self, label: str) -> bool:
        """Whether several terms have this label."""
        return len(self._index.labels.places_of(label)) > 1 if self._may_search() else label in self._shared
