"""Gathering the signs of links from both their ends."""

from typing import NamedTuple

import numpy as np

from kbsparql.core import inspecting, nearness, peers
from kbsparql.core.arrays import Array, ids
from kbsparql.core.jit import pin
from kbsparql.core.scratch import blank
from kbsparql.graph.evidence import by_predicate
from kbsparql.graph.links import LinkGraph
from kbsparql.model.families import Families
lazy from kbsparql.graph.editable import EditableGraph, neighbour_steps
lazy from kbsparql.graph.places import places_of

SIGNS = 2 * (inspecting.SIGNS + peers.SIGNS) + nearness.SIGNS
_LINKS_PER_TASK = 1000
_BREADTH = 200  # broader walks rank likely answers better, but find no more errors


class Inspection(NamedTuple):
    """Per link: all its signs, then the results of `inspecting.signs` from its subject and its object."""

    signs: Array
    ends: Array
    rivals: Array
    oddest: Array


def tasks_of(links: Array) -> list[Array]:
    return by_predicate(links, _LINKS_PER_TASK)


class Inspector:
    """Has the counts of one graph, and applies them to it or to an edited one."""

    def __init__(self, graph: LinkGraph) -> None:
        self.places, self._link_count = places_of(graph), len(graph.links)
        self._pinned, self._sources = pin(self.places), ids(self.places.sizes[:, 1])
        self._neighbours = neighbour_steps(graph.neighbours.lists)

    def editable(self) -> EditableGraph:
        return EditableGraph(self.places.counted, self._neighbours)

    def inspect(self, graph: EditableGraph, families: Families, links: Array) -> Inspection:
        """links: of one predicate. Each is judged with itself hidden, if it is stated."""
        both, relation = (ids(links[:, 0]), ids(links[:, 2])), 2 * int(links[0, 1])
        own, alike, others = [], [], nearness.links_between(graph.steps, *both)
        for way in 0, 1:
            asked = relation + way, both[way], both[1 - way]
            own.append(self._from_one_end(graph, families, *asked))
            alike.append(peers.likeness(graph.steps, self._sources, self.places.entity_count, *asked))
        is_stated = graph.states(relation, *both)
        others[:, 0] -= is_stated
        others[:, 1] -= is_stated & (both[0] == both[1])
        near = nearness.nearness(
            graph.neighbours, self._link_count, ids(links[:, ::2]), others, blank(graph.entity_count)
        )
        ends, rivals, oddest = (np.stack(pair, axis=1) for pair in zip(*own, strict=True))
        return Inspection(np.hstack([ends[:, 0], ends[:, 1], *alike, near]), ends, rivals, oddest)

    def _from_one_end(
        self, graph: EditableGraph, families: Families, relation: int, sources: Array, answers: Array
    ) -> list[Array]:
        hidden = graph.hiding(relation, sources, answers)
        breadth = min(families.breadth, _BREADTH)
        walks = families.path_models[relation].walk(graph, relation, sources, hidden, breadth)
        found = [
            inspecting.signs(
                self._pinned, graph.steps, relation, sources[at], answers[at], hidden[at], touched, sums
            )
            for at, _, touched, sums in walks
        ]
        return list(map(np.concatenate, zip(*found, strict=True)))
