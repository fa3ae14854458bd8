"""The triples that a graph rules out: those that users have denied, and those that break its ontology."""

from functools import cached_property

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import NOBODY, Array
from kbsparql.graph import axioms
from kbsparql.graph.axioms import Axioms
from kbsparql.graph.eligible import Eligible
from kbsparql.graph.hierarchy import incidence
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.term_index import TermIndex

REASONS = (
    None,
    "it was rejected, or is stated to be false",
    "it would be a second value of a functional or inverse functional property",
    "the property is irreflexive or asymmetric",
    "it would put an entity in two disjoint classes",
    "its subject or object cannot stand there, such as a list's cell, a literal or one of OWL's own terms",
)


def _placed(numbers: Array, width: int) -> sparse.csr_array:
    """Entry (i, numbers[i]) is 1, unless that number is negative."""
    present = np.flatnonzero(numbers >= 0)
    return incidence(present, numbers[present], (len(numbers), width))


class Constraints:
    """denied: int32 (n, 3) rows of subject, predicate and object."""

    def __init__(
        self, graph: LinkGraph, denied: Array, declared: Axioms, entities: TermIndex, predicates: TermIndex
    ) -> None:
        self._graph, self._declared, self._entities = graph, declared, entities
        self.eligible = Eligible(graph, entities, predicates)
        self._denied = graph.with_links(denied) if len(denied) else None
        own = 2 * declared.terms.find_all(list(predicates.keys))
        relations = np.column_stack([own, own + 1]).ravel()
        # From the graph's relations to those of the axioms. Constraints pass down to sub-properties.
        self._implied = _placed(relations, 2 * len(declared.terms)) @ declared.implied_relations(
            relations[relations >= 0]
        )
        having = {trait: 2 * declared.having(trait) for trait in axioms.TRAITS}
        one_each = self._implied[
            :, np.append(having[axioms.FUNCTIONAL], having[axioms.INVERSE_FUNCTIONAL] + 1)
        ]
        one_way = self._implied[:, np.append(having[axioms.ASYMMETRIC], having[axioms.ASYMMETRIC] + 1)]
        no_loops = self._implied[:, np.append(having[axioms.IRREFLEXIVE], having[axioms.ASYMMETRIC])].sum(
            axis=1
        )
        self._rivals, self._opposed = ((part @ part.T).tolil().rows for part in (one_each, one_way))
        self._bars_loops = no_loops.reshape(-1, 2).any(axis=1)

    def is_functional(self, relation: int) -> bool:
        return bool(self._rivals[relation])

    def objections(self, predicate: int, subjects: Array, objects: Array) -> Array:
        """For each triple, were it not stated, a place in REASONS. 0 means that nothing rules it out."""
        relation, found = 2 * predicate, np.zeros(len(subjects), np.int8)
        if self._declared.disjoint.nnz:
            found[self._mixes_classes(predicate, subjects, objects)] = 4
        if self._bars_loops[predicate]:
            found[subjects == objects] = 3
        for other in self._opposed[relation]:
            found[self._graph.states(other, objects, subjects)] = 3
        for way, (sources, answers) in enumerate([(subjects, objects), (objects, subjects)]):
            for rival in self._rivals[relation + way]:
                found[
                    self._graph.answer_counts(rival, sources) > self._graph.states(rival, sources, answers)
                ] = 2
        found[~self.eligible.allows(predicate, subjects, objects)] = 5
        if self._denied:
            found[self._denied.states(relation, subjects, objects)] = 1
        return found

    @cached_property
    def _classes(self) -> tuple[sparse.csr_array, sparse.csr_array, sparse.csr_array]:
        """The classes, among those with a disjoint one, that follow from being a relation's answer and
        from having an entity as a type; and those that each entity is in."""
        graph, declared = self._graph, self._declared
        numbers = declared.terms.find_all(list(self._entities.keys))
        ranges = self._implied @ declared.ranges
        above = declared.superclasses(np.append(numbers[numbers != NOBODY], ranges.indices))
        above = above @ sparse.diags_array(declared.disjoint.sum(axis=1) > 0, dtype=np.float32)
        by_relation, by_type = ranges @ above, _placed(numbers, len(declared.terms)) @ above
        entities = graph.entity_count
        typed = incidence(*graph.edges(2 * graph.type_predicate), (entities, entities))
        _, relations, answers = graph.directed()
        answered = incidence(answers, relations, (entities, graph.relation_count))
        return by_relation, by_type, typed @ by_type + answered @ by_relation

    def _mixes_classes(self, predicate: int, subjects: Array, objects: Array) -> Array:
        by_relation, by_type, members = self._classes
        of_subjects, of_objects = (by_relation[np.full(len(subjects), 2 * predicate + way)] for way in (1, 0))
        if predicate == self._graph.type_predicate:
            of_subjects = of_subjects + by_type[objects]
        subject_clashes, object_clashes = (
            (gained @ self._declared.disjoint).multiply(members[ends]).sum(axis=1) > 0
            for gained, ends in ((of_subjects, subjects), (of_objects, objects))
        )
        return subject_clashes | object_clashes
