"""The entities that a graph is about, as against the terms in which it describes them."""

import numpy as np
from scipy import sparse

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, distinct_except
from kbsparql.errors import UnknownTermError
from kbsparql.graph.hierarchy import incidence
from kbsparql.graph.snapshot import Snapshot

_OF_INDIVIDUALS = (terms.OWL + "NamedIndividual", terms.OWL + "Thing", terms.RDFS + "Resource")


def things(snapshot: Snapshot) -> Array:
    """A mask that leaves out classes, predicates, literal values, lists and other parts of an ontology."""
    graph, entities = snapshot.graph, snapshot.entities
    is_thing = np.ones(len(entities) + 1, bool)  # the last is for NOBODY
    is_thing[entities.starting_with(terms.LITERAL_START)] = False
    is_thing[
        entities.find_all([*snapshot.predicates.keys, *snapshot.attributes.keys, *snapshot.axioms.terms.keys])
    ] = False
    built_in = np.concatenate([entities.starting_with(it) for it in (terms.RDF, terms.RDFS, terms.OWL)])
    typed, classes = graph.edges(2 * graph.type_predicate)
    is_declared = np.isin(classes, distinct_except(built_in, entities.find_all(_OF_INDIVIDUALS)))
    cells = graph.edges(2 * snapshot.predicates.find(terms.RDF + "rest"))[0]
    is_thing[np.concatenate([built_in, classes, typed[is_declared], cells])] = False
    return is_thing[:-1]


def are_disjoint(snapshot: Snapshot, pairs: Array) -> Array:
    """Whether the two are of classes that are declared to share no instance."""
    axioms, graph = snapshot.axioms, snapshot.graph
    if not axioms.disjoint.nnz:
        return np.zeros(len(pairs), bool)
    typed, classes = graph.edges(2 * graph.type_predicate)
    classes = axioms.terms.find_all(list(snapshot.entities.keys))[classes]
    typed, classes = typed[classes != NOBODY], classes[classes != NOBODY]
    members = incidence(typed, classes, (graph.entity_count, len(axioms.terms))) @ axioms.superclasses(
        classes
    )
    return (members[pairs[:, 0]] @ axioms.disjoint).multiply(members[pairs[:, 1]]).sum(axis=1) > 0


def roles(snapshot: Snapshot) -> sparse.csr_array:
    """Entry (e, r) is 1 if entity e has relation r. The attributes come after the relations."""
    graph = snapshot.graph
    sources, relations, _ = graph.directed()
    owners, described = graph.literals.T
    shape = graph.entity_count, graph.relation_count + graph.attribute_count
    return incidence(
        np.append(sources, owners), np.append(relations, graph.relation_count + described), shape
    ).sign()


def members_of(snapshot: Snapshot, given: terms.TermLike) -> Array:
    """A mask of the entities of a class or its subclasses."""
    instances = snapshot.graph.instances[:, [snapshot.names.entity(given)]].toarray().ravel() > 0
    if not instances.any():
        raise UnknownTermError(f"{given} is not a class with instances in this graph.")
    return instances
