"""A part of a graph, which knows where its knowledge ends."""

from dataclasses import dataclass, field, fields

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array, ids
from kbsparql.core.pairs import Neighbours
from kbsparql.graph.links import LinkGraph
from kbsparql.once import built_once

WIDEST_GROUP = 5000
"""More edges of one entity and relation are counted, and never pulled. No walk is as broad."""


def _keys(entities: Array, relations: Array | int) -> Array:
    return entities.astype(np.int64) << 32 | relations


def _looked_up(keys: Array, values: Array, wanted: Array, otherwise: int) -> Array:
    """keys: sorted."""
    at = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[at] == wanted, np.append(values, 0)[at], otherwise)


@dataclass(frozen=True)
class PulledGraph(LinkGraph):
    """sizes: sorted rows of an entity, a relation, and how many such edges the store has.

    A link is pulled from one end, and may be one of a million at the other. So only a group of
    edges that is all here leads anywhere, and a walk skips the others, as it does a hub.
    hubs_above: if given, a group leads on as far as it is here, unless it is known to be wider.
    sampled: by relation, the sources and answers whose walks have been pulled.
    """

    sizes: Array = field(default_factory=lambda: ids([]).reshape(0, 3))
    hubs_above: float | None = None
    sampled: dict[int, tuple[Array, Array]] = field(default_factory=dict)

    @staticmethod
    def of(graph: LinkGraph, sizes: Array) -> PulledGraph:
        return PulledGraph(*(getattr(graph, it.name) for it in fields(LinkGraph)), sizes=sizes)  # type: ignore[misc]

    @built_once
    def plain(self) -> LinkGraph:
        """Every link that is here, from both its ends."""
        return LinkGraph(*(getattr(self, it.name) for it in fields(LinkGraph)))

    @property
    def has_marks(self) -> bool:
        """Clues are tallied over all of a relation's edges."""
        return False

    def with_links(self, links: Array) -> LinkGraph:
        return self.plain.with_links(links)

    def examples(self, relation: int) -> tuple[Array, Array]:
        return self.sampled[relation]

    def size_of(self, relations: Array | int, entities: Array) -> Array:
        """Of each group in the store. 0 for an entity that was not counted."""
        return _looked_up(_keys(*self.sizes.T[:2]), self.sizes[:, 2], _keys(entities, relations), 0)

    @built_once
    def _held(self) -> tuple[Array, Array]:
        return np.unique(_keys(*self.plain.directed()[:2]), return_counts=True)

    def held_of(self, relations: Array | int, entities: Array) -> Array:
        """How much of each group is here."""
        return _looked_up(*self._held, _keys(entities, relations), 0)

    def directed(self) -> tuple[Array, Array, Array]:
        sources, relations, answers = self.plain.directed()
        size = self.size_of(relations, sources)
        if self.hubs_above is None:
            leads_on = (size == self.held_of(relations, sources)) & (size <= WIDEST_GROUP)
        else:
            leads_on = size <= self.hubs_above
        return sources[leads_on], relations[leads_on], answers[leads_on]

    def states(self, relation: int, sources: Array, answers: Array) -> Array:
        return self.plain.states(relation, sources, answers)

    def leads_to(self, relation: int, sources: Array, answers: Array) -> Array:
        """Whether each edge is in a group that leads on."""
        return super().states(relation, sources, answers)

    def leading_to(self, relation: int, answer: int) -> Array:
        return self.plain.leading_to(relation, answer)

    @built_once
    def neighbours(self) -> Neighbours:
        """None: they would be known for some entities and not for others."""
        return self.with_links(self.links[:0]).neighbours

    def _counts(self) -> sparse.csr_array:
        (entities, relations, sizes), held = self.sizes.T, self.plain.edge_counts
        return held.maximum(
            sparse.csr_array((sizes.astype(np.float32), (ids(entities), ids(relations))), held.shape)
        )
