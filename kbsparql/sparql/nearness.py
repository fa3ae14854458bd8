"""kb:similarity and kb:similar."""

import functools
from collections.abc import Callable

from pyoxigraph import Literal

from kbsparql.core.arrays import NOBODY
from kbsparql.model.trained import Trained
from kbsparql.terms import Term

_REMEMBERED = 200_000  # entities, at each depth
_LEAST_DEPTH = 10


class Nearness:
    """rank_of: reads a rank. unbound: what to raise, with the reason, for a call that has no value."""

    def __init__(self, model: Trained, rank_of: Callable[[Term], int], unbound: type[Exception]) -> None:
        self._model, self._rank_of, self._unbound = model, rank_of, unbound
        self._nearest = functools.cache(self._remembered)

    def bodies(self) -> dict[str, Callable[..., Term]]:
        return {"similarity": self._similarity, "similar": self._similar}

    def _placed(self, term: Term) -> int:
        is_placed, number = self._model.closeness.is_placed, self._model.names.find(term, "entity")
        if number == NOBODY:
            raise self._unbound("the term is not an entity of the graph")
        if not is_placed[number]:
            raise self._unbound("the entity has no links, and so no place in the latent space")
        return number

    def _similarity(self, one: Term, other: Term) -> Term:
        return Literal(self._model.closeness.between(self._placed(one), self._placed(other)))

    def _remembered(self, depth: int) -> Callable[[int], list[int]]:
        """A query asks for one rank a row, and each search is a pass over all entities."""
        search = functools.partial(self._model.closeness.nearest, top=depth)
        return functools.lru_cache(max(1, _REMEMBERED // depth))(search)

    def _similar(self, entity: Term, rank: Term | None = None) -> Term:
        place, depth = 1 if rank is None else self._rank_of(rank), _LEAST_DEPTH
        while depth < min(place, len(self._model.snapshot.entities)):
            depth *= 10
        found = self._nearest(depth)(self._placed(entity))
        if place > len(found):
            raise self._unbound("the rank is past the last one")
        return self._model.names.entity_term(found[place - 1])
