"""kb:similarity and kb:similar."""

import functools
from collections.abc import Callable

from pyoxigraph import Literal

from kbsparql.core.arrays import NOBODY
from kbsparql.model.trained import Trained
from kbsparql.sparql.values import PAST_THE_LAST, Unbound, rank_of
from kbsparql.terms import Term

_REMEMBERED = 200_000  # entities, at each depth
_LEAST_DEPTH = 10


class Nearness:
    def __init__(self, model: Trained) -> None:
        self._model = model
        self._nearest = functools.cache(self._remembered)

    def bodies(self) -> dict[str, Callable[..., Term]]:
        return {"similarity": self._similarity, "similar": self._similar}

    def _placed(self, term: Term) -> int:
        is_placed, number = self._model.closeness.is_placed, self._model.names.find(term, "entity")
        if number == NOBODY:
            raise Unbound("the term is not an entity of the graph")
        if not is_placed[number]:
            raise Unbound("the entity has no links, and so no place in the latent space")
        return number

    def _similarity(self, one: Term, other: Term) -> Term:
        return Literal(self._model.closeness.between(self._placed(one), self._placed(other)))

    def _remembered(self, depth: int) -> Callable[[int], list[int]]:
        """A query asks for one rank a row, and each search is a pass over all entities."""
        search = functools.partial(self._model.closeness.nearest, top=depth)
        return functools.lru_cache(max(1, _REMEMBERED // depth))(search)

    def _similar(self, entity: Term, rank: Term | None = None) -> Term:
        place, depth = 1 if rank is None else rank_of("similar", rank), _LEAST_DEPTH
        while depth < min(place, len(self._model.snapshot.entities)):
            depth *= 10
        found = self._nearest(depth)(self._placed(entity))
        if place > len(found):
            raise Unbound(PAST_THE_LAST)
        return self._model.names.entity_term(found[place - 1])
