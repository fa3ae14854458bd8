"""A graph as the model sees it, with its terms."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, complete_rows, distinct_rows, rows_among
from kbsparql.errors import UsageError
from kbsparql.graph.axioms import Axioms
from kbsparql.graph.constraints import Constraints
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.names import Names
from kbsparql.graph.path_binding import bound
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.restatements import Restatements
from kbsparql.graph.term_index import TermIndex
from kbsparql.graph.triples import TripleLike
from kbsparql.store.property_path import PropertyPath


@dataclass(frozen=True)
class Snapshot:
    """predicates link entities, attributes give them literals, and classes are the type columns.

    accepted and denied: rows like those of links, which the source records as judged true and false.
    negatives: false ones that were given to training, and so stay with the model.
    links and literals are those of `LinkGraph`. paths: the user's, bound to these predicates.
    """

    links: Array
    literals: Array
    accepted: Array
    denied: Array
    negatives: Array
    entities: TermIndex
    predicates: TermIndex
    attributes: TermIndex
    classes: TermIndex
    axioms: Axioms
    prefixes: dict[str, str]
    id_base: str | None
    paths: tuple[PropertyPath, ...] = ()

    @cached_property
    def graph(self) -> LinkGraph:
        return LinkGraph(
            len(self.entities),
            len(self.predicates),
            len(self.attributes),
            self.links,
            self.literals,
            self.entities.find_all(list(self.classes.keys)),
            self.predicates.find(terms.TYPE),
            self.predicates.find(terms.SUBCLASS),
            self.paths,
        )

    @property
    def false(self) -> Array:
        return distinct_rows(*np.concatenate([self.denied, self.negatives]).T)

    def denying(self, triples: Sequence[TripleLike]) -> "Snapshot":
        """With these as its negatives."""
        if not triples:
            return self
        rows = complete_rows(self.names.rows(triples))
        if not len(rows):
            raise UsageError(f"None of the {len(triples):,} negatives has terms that are in the graph.")
        log = logging.getLogger(__name__)
        if len(rows) < len(triples):
            log.warning(f"{len(triples) - len(rows):,} negative(s) are ignored: a term is not in the graph.")
        if stated := np.count_nonzero(rows_among(rows, self.links)):
            log.warning(f"{stated:,} negative(s) are also stated as facts. They remain evidence.")
        return replace(self, negatives=rows)

    @cached_property
    def constraints(self) -> Constraints:
        return Constraints(self.graph, self.false, self.axioms, self.entities, self.predicates)

    @cached_property
    def restatements(self) -> Restatements:
        return Restatements(self.graph, self.axioms, self.entities, self.predicates)

    @cached_property
    def names(self) -> Names:
        return Names(self.entities, self.predicates, self.attributes, self.prefixes, self.id_base, self.paths)


def _has_own_vocabulary(predicates: Iterable[str]) -> bool:
    return any(key != terms.TYPE and not terms.is_axiom(key) for key in predicates)


def snapshot_of(
    raw: RawGraph, exclude: Iterable[terms.TermLike] = (), paths: Sequence[PropertyPath] = ()
) -> Snapshot:
    """Everything but the excluded predicates. These and `paths` are as typed."""
    is_link = raw.rows[:, 2] != NOBODY
    schema = [raw.index_of(raw.rows[rows, 1]) for rows in (is_link, ~is_link)]
    nothing = TermIndex.of([])
    names = Names(nothing, schema[0], schema[1], raw.prefixes, raw.id_base)
    left_out = {key for term in exclude for key in names.predicate_keys(term)}
    predicates, attributes = (raw.index(set(index.keys) - left_out) for index in schema)
    given = tuple(dict.fromkeys(bound(path, names, predicates) for path in paths))
    snapshot = _encode(raw, predicates, attributes, nothing)
    # A class with one instance says nothing about any other entity.
    classes = np.flatnonzero(snapshot.graph.instances.sum(axis=0) > 1)
    return replace(
        snapshot,
        classes=raw.index(snapshot.entities.keys[entity] for entity in classes.tolist()),
        paths=given,
    )


def snapshot_like(raw: RawGraph, other: Snapshot) -> Snapshot:
    """With the predicates, classes and paths of another snapshot, so that its weights apply."""
    snapshot = _encode(raw, other.predicates, other.attributes, other.classes)
    shared = [other.predicates.keys[number] for number in np.unique(snapshot.links[:, 1]).tolist()]
    # Unrelated graphs share rdf:type and its like.
    if not shared or (_has_own_vocabulary(other.predicates.keys) and not _has_own_vocabulary(shared)):
        raise UsageError(
            f"The model does not fit {raw.name}: they share no predicate that links entities, "
            "apart from those of RDF and OWL."
        )
    used = np.unique(raw.rows[raw.rows[:, 2] != NOBODY, 1]).tolist()
    if new := {raw.keys[number] for number in used} - set(shared):
        logging.getLogger(__name__).info(
            f"{len(new):,} predicate(s), such as <{min(new)}>, are not in the model and are ignored."
        )
    negatives = other.negatives.copy()
    ends = [other.entities.keys[entity] for entity in negatives[:, [0, 2]].ravel().tolist()]
    negatives[:, [0, 2]] = snapshot.entities.find_all(ends).reshape(-1, 2)
    return replace(
        snapshot,
        negatives=complete_rows(negatives),
        prefixes=other.prefixes | snapshot.prefixes,
        id_base=raw.id_base or other.id_base,
        paths=other.paths,
    )


def _encode(raw: RawGraph, predicates: TermIndex, attributes: TermIndex, classes: TermIndex) -> Snapshot:
    subjects, used, objects = raw.rows.T
    as_predicate, as_attribute = predicates.find_all(raw.keys), attributes.find_all(raw.keys)
    is_link = (objects != NOBODY) & (as_predicate[used] != NOBODY)
    # A predicate with a label is not thereby an entity.
    is_predicate = (as_predicate != NOBODY) | (as_attribute != NOBODY)
    is_literal = (objects == NOBODY) & (as_attribute[used] != NOBODY)
    described = subjects[is_literal & ~is_predicate[subjects]]
    entities = raw.index_of(np.concatenate([subjects[is_link], objects[is_link], described]))
    as_entity = entities.find_all(raw.keys)
    is_literal &= as_entity[subjects] != NOBODY

    def encoded(rows: Array) -> Array:
        by_predicate = distinct_rows(as_predicate[rows[:, 1]], as_entity[rows[:, 0]], as_entity[rows[:, 2]])
        return complete_rows(by_predicate[:, [1, 0, 2]])

    return Snapshot(
        links=encoded(raw.rows[is_link]),
        literals=distinct_rows(as_entity[subjects[is_literal]], as_attribute[used[is_literal]]),
        accepted=encoded(raw.accepted),
        denied=encoded(raw.denied),
        negatives=encoded(raw.rows[:0]),
        entities=entities,
        predicates=predicates,
        attributes=attributes,
        classes=classes,
        axioms=Axioms.of(raw),
        prefixes=raw.prefixes,
        id_base=raw.id_base,
    )
