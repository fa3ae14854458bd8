"""Which terms can stand at the ends of a predicted link."""

import numpy as np

from kbsparql import terms
from kbsparql.core.arrays import Array
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.term_index import TermIndex
from kbsparql.once import built_once
from kbsparql.parallel import Shared

BUILT_IN = terms.RDF, terms.RDFS, terms.OWL, terms.XSD


class Eligible(Shared):
    def __init__(self, graph: LinkGraph, entities: TermIndex, predicates: TermIndex) -> None:
        self._graph, self._entities, self._predicates = graph, entities, predicates

    def _starting_with(self, *starts: str) -> Array:
        mask = np.zeros(len(self._entities), bool)
        for start in starts:
            mask[self._entities.starting_with(start)] = True
        return mask

    @built_once
    def _is_literal(self) -> Array:
        return self._starting_with(terms.LITERAL_START)

    @built_once
    def _is_built_in(self) -> Array:
        return self._starting_with(*BUILT_IN)

    @built_once
    def _is_of_a_list(self) -> Array:
        mask = self._starting_with(terms.RDF + "nil")
        for name in "first", "rest":
            mask[self._graph.edges(2 * self._predicates.find(terms.RDF + name))[0]] = True
        return mask

    @built_once
    def _takes_entities(self) -> Array:
        links = self._graph.links[: None if self._is_literal.any() else 0]
        literals = np.bincount(links[self._is_literal[links[:, 2]], 1], minlength=len(self._predicates))
        return (literals == 0) | (literals < self._graph.link_counts)

    @built_once
    def subjects(self) -> Array:
        return ~(self._is_literal | self._is_built_in | self._is_of_a_list)

    def objects(self, predicate: int) -> Array:
        """A literal, or a term of RDF or OWL, is only ever the object of a predicate that has it already."""
        fits, stated = self.subjects & self._takes_entities[predicate], self._graph.edges(2 * predicate)[1]
        is_typing = predicate == self._graph.type_predicate
        special = stated[self._is_literal[stated] | (self._is_built_in[stated] & (not is_typing))]
        fits[special] = ~self._is_of_a_list[special]
        return fits

    @built_once
    def _with_one_more(self) -> tuple[Array, Array]:
        return np.append(self.subjects, True), np.append(self._is_of_a_list, False)

    def admits(self, predicate: int, subjects: Array, objects: Array) -> Array:
        """Whether each link would be eligible once it is stated. Entities past the graph's are plain ones."""
        may_be_subject, is_of_a_list = self._with_one_more
        fits = may_be_subject.take(subjects, mode="clip") & ~is_of_a_list.take(objects, mode="clip")
        if predicate == self._graph.type_predicate:
            fits &= ~(self._is_built_in.take(objects, mode="clip") & (objects < len(self._entities)))
        return fits

    @built_once
    def links(self) -> Array:
        """Whether each of the graph's links could have been predicted."""
        graph = self._graph
        parts = (self.admits(p, *graph.edges(2 * p)) for p in range(graph.predicate_count))
        return np.concatenate([np.zeros(0, bool), *parts])

    @built_once
    def link_counts(self) -> Array:
        return np.bincount(self._graph.links[self.links, 1], minlength=self._graph.predicate_count)
