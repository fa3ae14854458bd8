"""The triples that a graph rules out: those that users have denied, and those that break its ontology."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kbsparql.core import objection
from kbsparql.core.arrays import NOBODY, Array, Lists, ids, offsets_of
from kbsparql.graph import axioms
from kbsparql.graph.axioms import Axioms
from kbsparql.graph.eligible import Eligible
from kbsparql.graph.hierarchy import incidence
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.term_index import TermIndex
from kbsparql.once import built_once
from kbsparql.parallel import Shared

REASONS = {
    objection.NONE: None,
    objection.DENIED: "it was rejected, or is stated to be false",
    objection.SECOND_VALUE: "it would be a second value of a functional or inverse functional property",
    objection.WRONG_WAY: "the property is irreflexive or asymmetric",
    objection.DISJOINT: "it would put an entity in two disjoint classes",
    objection.MISPLACED: (
        "its subject or object cannot stand there, such as a list's cell, a literal or one of OWL's own terms"
    ),
}


class Disjointness(NamedTuple):
    """The classes that are ruled out by being a relation's answer and by having an entity as a type;
    and, of those with a disjoint one, the classes that each entity is in."""

    by_relation: Lists
    by_type: Lists
    members: Lists


def _placed(numbers: Array, width: int) -> sparse.csr_array:
    """Entry (i, numbers[i]) is 1, unless that number is negative."""
    present = np.flatnonzero(numbers >= 0)
    return incidence(present, numbers[present], (len(numbers), width))


class Constraints(Shared):
    """denied: int32 (n, 3) rows of subject, predicate and object."""

    def __init__(
        self, graph: LinkGraph, denied: Array, declared: Axioms, entities: TermIndex, predicates: TermIndex
    ) -> None:
        self._graph, self._declared, self._entities = graph, declared, entities
        self.eligible = Eligible(graph, entities, predicates)
        self._denied = graph.with_links(denied)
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

    def bars(self, predicate: int) -> objection.Bars:
        relation, graph, nothing = 2 * predicate, self._graph, Lists.empty(0)
        subjects, objects = self._denied.edges(relation)
        forth, back = self._rivals[relation], self._rivals[relation + 1]
        members, excluded, by_object = nothing, nothing, nothing
        if self._declared.disjoint.nnz:
            by_relation, by_type, members = self.classes
            excluded = by_relation.chosen(ids([relation + 1, relation]))
            by_object = by_type if predicate == graph.type_predicate else nothing
        return objection.Bars(
            graph.steps,
            subjects.astype(np.int64) << 32 | objects,
            self.eligible.subjects,
            self.eligible.objects(predicate),
            Lists(offsets_of(np.array([len(forth), len(back)])), ids(forth + back)),
            ids(self._opposed[relation]),
            bool(self._bars_loops[predicate]),
            members,
            excluded,
            by_object,
        )

    def objections(self, predicate: int, subjects: Array, objects: Array) -> Array:
        """For each triple, were it not stated, a key of REASONS."""
        return objection.objections(self.bars(predicate), ids(subjects), ids(objects))

    @built_once
    def classes(self) -> Disjointness:
        graph, declared, apart = self._graph, self._declared, self._declared.disjoint
        numbers = declared.terms.find_all(list(self._entities.keys))
        ranges = self._implied @ declared.ranges
        above = declared.superclasses(np.append(numbers[numbers != NOBODY], ranges.indices))
        above = above @ sparse.diags_array(apart.sum(axis=1) > 0, dtype=np.float32)
        by_relation, by_type = ranges @ above, _placed(numbers, len(declared.terms)) @ above
        entities = graph.entity_count
        typed = incidence(*graph.edges(2 * graph.type_predicate), (entities, entities))
        _, relations, answers = graph.directed()
        answered = incidence(answers, relations, (entities, graph.relation_count))
        members = Lists.of_rows(typed @ by_type + answered @ by_relation)
        return Disjointness(Lists.of_rows(by_relation @ apart), Lists.of_rows(by_type @ apart), members)
