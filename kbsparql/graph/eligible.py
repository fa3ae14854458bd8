"""Which terms can stand at the ends of a predicted link."""

from functools import cached_property

import numpy as np

from kbsparql import terms
from kbsparql.core.arrays import Array
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.term_index import TermIndex


class Eligible:
    def __init__(self, graph: LinkGraph, entities: TermIndex, predicates: TermIndex) -> None:
        self._graph, self._entities, self._predicates = graph, entities, predicates

    def _starting_with(self, *starts: str) -> Array:
        mask = np.zeros(len(self._entities), bool)
        for start in starts:
            mask[self._entities.starting_with(start)] = True
        return mask

    @cached_property
    def _is_literal(self) -> Array:
        return self._starting_with(terms.LITERAL_START)

    @cached_property
    def _is_built_in(self) -> Array:
        return self._starting_with(terms.RDF, terms.RDFS, terms.OWL, terms.XSD)

    @cached_property
    def _is_of_a_list(self) -> Array:
        mask = self._starting_with(terms.RDF + "nil")
        for name in "first", "rest":
            mask[self._graph.edges(2 * self._predicates.find(terms.RDF + name))[0]] = True
        return mask

    @cached_property
    def _takes_entities(self) -> Array:
        links = self._graph.links
        literals = np.bincount(links[self._is_literal[links[:, 2]], 1], minlength=len(self._predicates))
        return (literals == 0) | (literals < self._graph.link_counts)

    def allows(self, predicate: int, subjects: Array, objects: Array) -> Array:
        """A literal, or a term of RDF or OWL, is only ever the object of a predicate that has it already."""
        is_literal, is_built_in = self._is_literal[objects], self._is_built_in[objects]
        fits = ~is_literal & ~is_built_in & self._takes_entities[predicate]
        special = np.flatnonzero(
            is_literal if predicate == self._graph.type_predicate else is_literal | is_built_in
        )
        fits[special] = self._graph.answer_counts(2 * predicate + 1, objects[special]) > 0
        barred = self._is_literal[subjects] | self._is_built_in[subjects] | self._is_of_a_list[subjects]
        return fits & ~barred & ~self._is_of_a_list[objects]

    @cached_property
    def links(self) -> Array:
        """Whether each of the graph's links could have been predicted."""
        graph = self._graph
        parts = (self.allows(p, *graph.edges(2 * p)) for p in range(graph.predicate_count))
        return np.concatenate([np.zeros(0, bool), *parts])

    @cached_property
    def link_counts(self) -> Array:
        return np.bincount(self._graph.links[self.links, 1], minlength=self._graph.predicate_count)
