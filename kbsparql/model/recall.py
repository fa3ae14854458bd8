"""Answering for one triple, or one source, at a time, as a SPARQL engine asks.

Each source and each answer is walked from once. What that finds is kept, within a bound on memory.
"""

import functools
import heapq
import random
import threading
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple, cast

import numpy as np

from kbsparql.core import outlook
from kbsparql.core.arrays import NOBODY, Array, ids
from kbsparql.core.jit import Pinned, Unchecked, pin
from kbsparql.core.scratch import blank
from kbsparql.model.predictor import Predictor

_MOST_BYTES = 300_000_000
_BYTES_OF_A_NUMBER = 300


class _Open(NamedTuple):
    outlook: Pinned[outlook.Outlook]
    address: int
    size: int


_ADDRESS = itemgetter(_Open._fields.index("address"))
_NOT_OPEN = _Open(cast(Any, None), 0, 0)


class _Desk:
    """What one predicate needs."""

    def __init__(self, predictor: Predictor, predicate: int) -> None:
        ranker, relations = predictor.ranker, (2 * predicate, 2 * predicate + 1)
        self.panels, weights = list(map(ranker.panel, relations)), list(map(ranker.vote.of, relations))
        self.bench = pin(
            outlook.Bench(
                (self.panels[0].voters, self.panels[1].voters),
                (pin(weights[0]), pin(weights[1])),
                pin(predictor.judge(predicate)),
                1 - int(predictor.calibration.lead[predicate] & 1),  # it has the fewer sources
                len(weights[0].own) + len(weights[0].offsets),
            )
        )
        self.judge, self.shortlisted, self._outlook = map(
            Unchecked, (outlook.confidence, outlook.shortlisted, outlook.outlook)
        )
        self._entity_count = ranker.graph.entity_count

    def open(self, way: int, source: int, hidden: int = NOBODY) -> tuple[_Open, Array, Array]:
        """With its shortlist, and their SIDE records."""
        found = self.panels[way].candidates_of(source, hidden)
        made, address, size, listed, sides = self._outlook.call(
            self.bench, way, found, blank(self._entity_count)
        )
        return _Open(made, address, size), listed, sides


class Recall:
    """Gives the confidences of `Predictor.confidence`. Threads may share it."""

    def __init__(self, predictor: Predictor, most_bytes: int = _MOST_BYTES) -> None:
        self._predictor, self._bytes, self._most_bytes = predictor, 0, most_bytes
        self._desk = functools.lru_cache(predictor.ranker.most_panels // 2)(
            functools.partial(_Desk, predictor)
        )
        self._opened: list[dict[int, _Open]] = [{} for _ in range(predictor.ranker.graph.relation_count)]
        self._stated: dict[tuple[int, int, int], float] = {}
        self._kept: list[tuple[dict[Any, Any], Any, int]] = []
        self._keeping, self._luck = threading.RLock(), random.Random(0)

    def shrink(self, most_bytes: int) -> None:
        """Forget what is over this many bytes."""
        with self._keeping:
            while self._bytes > most_bytes and (kept := self._kept):
                # Joins go round and round, and would each time lose the oldest just before they need it.
                at = self._luck.randrange(len(kept))
                kept[at], kept[-1] = kept[-1], kept[at]
                table, key, size = kept.pop()
                table.pop(key, None)
                self._bytes -= size

    def _keep(self, table: dict[Any, Any], key: Any, value: Any, size: int) -> None:
        with self._keeping:
            self.shrink(self._most_bytes - size)
            table[key] = value
            self._kept.append((table, key, size))
            self._bytes += size

    def _open(self, relation: int, source: int) -> _Open:
        opened = self._desk(relation // 2).open(relation & 1, source)[0]
        self._keep(self._opened[relation], source, opened, opened.size)
        return opened

    def confidence(self, subject: int, predicate: int, object: int) -> float:
        desk, relation = self._desk(predicate), 2 * predicate
        forth, back = self._opened[relation].get(subject), self._opened[relation + 1].get(object)
        if forth is None or back is None:
            if self._predictor.ranker.graph.states(relation, ids([subject]), ids([object]))[0]:
                return self._were_it_not_stated(subject, predicate, object)
            forth, back = forth or self._open(relation, subject), back or self._open(relation + 1, object)
        found = desk.judge.call(desk.bench, forth[0], back[0])
        return found if found != outlook.STATED else self._were_it_not_stated(subject, predicate, object)

    def _were_it_not_stated(self, subject: int, predicate: int, object: int) -> float:
        triple, desk = (subject, predicate, object), self._desk(predicate)
        if (found := self._stated.get(triple)) is None:
            forth, back = desk.open(0, subject, object)[0], desk.open(1, object, subject)[0]
            found = desk.judge.call(desk.bench, forth.outlook, back.outlook)
            self._keep(self._stated, triple, found, _BYTES_OF_A_NUMBER)
        return found

    def best(self, relation: int, source: int, top: int, least: float) -> list[tuple[int, float]]:
        """The `top` answers of the source's shortlist, with their confidences. Ties go to the lower id."""
        predicate, way = divmod(relation, 2)
        desk, find = self._desk(predicate), self._opened[relation ^ 1].get
        own, listed, sides = desk.open(way, source)
        if source not in self._opened[relation]:
            self._keep(self._opened[relation], source, own, own.size)
        answers = listed.tolist()
        others = list(map(find, answers, repeat(_NOT_OPEN)))  # held, lest another thread drop them
        addresses = np.fromiter(map(_ADDRESS, others), np.intp, len(others))
        found = desk.shortlisted.call(desk.bench, way, own.outlook, sides, addresses)
        if np.count_nonzero(addresses) < len(others):
            order = found.argsort()
            leaders = [max(it, 0.0) for it in found[order[-top:]].tolist()]
            # The highest ceilings come first, and set a bar that spares some of the others their walk.
            for place in order.tolist():
                if others[place] is not _NOT_OPEN or -found[place] < max(least, leaders[0]):
                    break
                ends = own.outlook, self._open(relation ^ 1, answers[place]).outlook
                found[place] = judged = desk.judge.call(desk.bench, *(ends[::-1] if way else ends))
                heapq.heappushpop(leaders, judged)
        best = np.lexsort((listed, -found))[:top]
        pairs = zip(listed[best].tolist(), found[best].tolist(), strict=True)
        return [(answer, confidence) for answer, confidence in pairs if confidence >= least and confidence]
