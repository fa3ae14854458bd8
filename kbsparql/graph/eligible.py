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

    @cached_property
    def subjects(self) -> Array:
        return ~(self._is_literal | self._is_built_in | self._is_of_a_list)

    def objects(self, predicate: int) -> Array:
        """A literal, or a term of RDF or OWL, is only ever the object of a predicate that has it already."""
        fits, stated = self.subjects & self._takes_entities[predicate], self._graph.edges(2 * predicate)[1]
        is_typing = predicate == self._graph.type_predicate
        special = stated[self._is_literal[stated] | (self._is_built_in[stated] & (not is_typing))]
        fits[special] = ~self._is_of_a_list[special]
        return fits

    @cached_property
    def links(self) -> Array:
        """Whether each of the graph's links could have been predicted."""
        graph = self._graph
        parts = (self.objects(p)[graph.edges(2 * p)[1]] for p in range(graph.predicate_count))
        return np.concatenate([np.zeros(0, bool), *parts]) & self.subjects[graph.links[:, 0]]

    @cached_property
    def link_counts(self) -> Array:
        return np.bincount(self._graph.links[self.links, 1], minlength=self._graph.predicate_count)
