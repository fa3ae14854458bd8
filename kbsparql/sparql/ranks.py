"""The term at each rank of a pattern. A query asks for one rank a row, so rankings are remembered."""

import functools
from collections.abc import Callable

from kbsparql.model.ballot import SHORTLIST
from kbsparql.model.trained import Trained
from kbsparql.tasks.predict import Pattern, predict
from kbsparql.terms import Term

POSITIONS = ("subject", "predicate", "object")
_TERMS_PER_DEPTH = 200_000

Ranking = list[Term | None]


class Ranks:
    """For one open position. Rankings have a depth of 1, 10, 100 and so on."""

    def __init__(self, model: Trained, position: str) -> None:
        self._model, self._position = model, position
        self._given = [other for other in POSITIONS if other != position]
        self._everything = len(
            model.snapshot.predicates if position == "predicate" else model.snapshot.entities
        )
        self._by_depth: dict[int, Callable[[Term, Term], Ranking]] = {}

    def at(self, first: Term, second: Term, rank: int, depth: int) -> Term | None:
        """depth: the least to look at, since further ranks are likely to be asked for."""
        if rank > self._everything + SHORTLIST:
            return None
        while depth < rank:
            depth *= 10
        found = self._ranking(depth)(first, second)
        return found[rank - 1] if rank <= len(found) else None

    def _ranking(self, depth: int) -> Callable[[Term, Term], Ranking]:
        if depth not in self._by_depth:
            remember = functools.lru_cache(max(1, _TERMS_PER_DEPTH // max(depth, 10)))
            self._by_depth[depth] = remember(functools.partial(self._rank_to, depth))
        return self._by_depth[depth]

    def _rank_to(self, depth: int, first: Term, second: Term) -> Ranking:
        names = self._model.names
        if depth <= SHORTLIST and self._position != "predicate":
            way = int(self._position == "subject")
            source, predicate = (second, first) if way else (first, second)
            relation = 2 * names.find(predicate, "predicate") + way
            best = self._model.recall.best(relation, names.find(source, "entity"), depth, 0.0)
            return [names.entity_term(answer) for answer, _ in best]
        pattern = Pattern(**dict(zip(self._given, (first, second), strict=True)))  # type: ignore[arg-type]
        found = [getattr(row, self._position) for row in predict(self._model, pattern, depth, 0.0)]
        if depth <= SHORTLIST:
            return found
        # A deeper search can find better answers. The ranks before keep theirs, so that none comes twice.
        before = self._ranking(depth // 10)(first, second)
        taken, gap = set(before), [None] * (depth // 10 - len(before))
        return [*before, *gap, *(term for term in found if term not in taken)][:depth]
