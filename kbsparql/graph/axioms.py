"""What a graph declares about its classes and properties, in RDFS and OWL."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array, distinct_rows, ids
from kbsparql.graph.hierarchy import incidence, reachable
from kbsparql.graph.term_index import TermIndex
from kbsparql.once import built_once
from kbsparql.terms import OWL, RDF, RDFS, SUBCLASS, TYPE
lazy from kbsparql.graph.raw import RawGraph

FUNCTIONAL, INVERSE_FUNCTIONAL, IRREFLEXIVE, ASYMMETRIC, _SYMMETRIC = TRAITS = tuple(
    f"{OWL}{name}Property"
    for name in ("Functional", "InverseFunctional", "Irreflexive", "Asymmetric", "Symmetric")
)
_SUBPROPERTY, _SAME_PROPERTY, _INVERSE = RDFS + "subPropertyOf", OWL + "equivalentProperty", OWL + "inverseOf"
_SAME_CLASS, _DOMAIN, _RANGE = OWL + "equivalentClass", RDFS + "domain", RDFS + "range"
_DISJOINT = OWL + "disjointWith", OWL + "complementOf"
_MEMBERS = OWL + "members"
_KEPT = (SUBCLASS, _SUBPROPERTY, _SAME_PROPERTY, _INVERSE, _SAME_CLASS, _DOMAIN, _RANGE, *_DISJOINT)


def _disjoint_groups(raw: RawGraph) -> Array:
    """A row of group, owl:members and class for each item in a list of disjoint classes."""
    lists = raw.rows_of(_MEMBERS)
    lists = lists[np.isin(lists[:, 0], raw.instances_of(OWL + "AllDisjointClasses"))]
    heads = np.concatenate([lists, raw.rows_of(OWL + "disjointUnionOf")])[:, 2]
    if not len(heads):
        return ids([]).reshape(0, 3)
    rest, first = (
        incidence(rows[:, 0], rows[:, 2], (len(raw.keys), len(raw.keys)))
        for rows in (raw.rows_of(RDF + "rest"), raw.rows_of(RDF + "first"))
    )
    groups, classes = (reachable(heads, rest) @ first).nonzero()
    return np.column_stack([groups, np.full(len(groups), raw.number(_MEMBERS)), classes])


@dataclass(frozen=True)
class Axioms:
    """rows: int32 (n, 3) triples of `terms`.

    As in a LinkGraph, term t read as a property is the relation 2t, and its inverse is 2t + 1.
    """

    terms: TermIndex
    rows: Array

    @staticmethod
    def of(raw: RawGraph, subclass_predicate: str = SUBCLASS) -> Axioms:
        typed, below = raw.rows_of(TYPE), raw.rows_of(subclass_predicate)
        below[:, 1] = raw.number(SUBCLASS)
        traits = typed[np.isin(typed[:, 2], list(map(raw.number, TRAITS)))]
        rows = np.concatenate([*map(raw.rows_of, _KEPT), below, traits, _disjoint_groups(raw)])
        used, places = np.unique(rows, return_inverse=True)
        keys = [raw.keys[number] for number in used.tolist()]
        terms = TermIndex.of(keys)
        return Axioms(terms, distinct_rows(*terms.find_all(keys)[places.reshape(-1, 3)].T))

    def _pairs(self, *predicates: str) -> Array:
        return self.rows[np.isin(self.rows[:, 1], self.terms.find_all(predicates))][:, [0, 2]]

    def _both_ways(self, *predicates: str) -> Array:
        pairs = self._pairs(*predicates)
        return np.concatenate([pairs, pairs[:, ::-1]])

    def _matrix(self, pairs: Array, rows: int = 1, columns: int = 1) -> sparse.csr_array:
        return incidence(pairs[:, 0], pairs[:, 1], (rows * len(self.terms), columns * len(self.terms)))

    def having(self, trait: str) -> Array:
        """The properties that are declared to be of this class."""
        typed = self._pairs(TYPE)
        return typed[typed[:, 1] == self.terms.find(trait), 0]

    def implied_relations(self, relations: Array) -> sparse.csr_array:
        """Entry (r, q) is 1 if r is among these, and each of its edges is one of q."""
        along = np.concatenate([self._pairs(_SUBPROPERTY), self._both_ways(_SAME_PROPERTY)])
        against = np.concatenate([self._both_ways(_INVERSE), np.tile(self.having(_SYMMETRIC), (2, 1)).T])
        steps = np.concatenate([2 * along, 2 * against + [0, 1]])
        return reachable(relations, self._matrix(np.concatenate([steps, steps ^ 1]), 2, 2))

    def superclasses(self, classes: Array) -> sparse.csr_array:
        """Entry (c, d) is 1 if c is among these, and is d or a subclass of it."""
        steps = np.concatenate([self._pairs(SUBCLASS), self._both_ways(_SAME_CLASS)])
        return reachable(classes, self._matrix(steps))

    @built_once
    def ranges(self) -> sparse.csr_array:
        """Entry (r, c) is not 0 if the answers of relation r are declared to be of class c."""
        declared = self._pairs(_RANGE) * [2, 1], self._pairs(_DOMAIN) * [2, 1] + [1, 0]
        return self._matrix(np.concatenate(declared), 2)

    @built_once
    def disjoint(self) -> sparse.csr_array:
        """Entry (c, d) is not 0 if the two classes are declared to share no instance."""
        groups = self._matrix(self._pairs(_MEMBERS))
        together = groups.T @ groups
        apart = together - sparse.diags_array(together.diagonal())
        return (self._matrix(self._both_ways(*_DISJOINT)) + apart).tocsr()
