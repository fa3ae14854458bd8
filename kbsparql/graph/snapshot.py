"""Reading a source into integers."""

import itertools
import logging
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, distinct_rows, ids
from kbsparql.errors import TooLittleDataError, UsageError
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.names import Names
from kbsparql.graph.path_binding import bound
from kbsparql.graph.term_index import TermIndex, Texts
from kbsparql.parallel import progress
from kbsparql.store.property_path import PropertyPath
from kbsparql.store.source import Source

_LABEL_RANK = {NamedNode(iri): rank for rank, iri in enumerate(terms.LABEL_PREDICATES)}


@dataclass(frozen=True)
class Snapshot:
    """A graph with its terms.

    predicates link entities, attributes give them literals, and classes are the type columns.
    links and literals are those of `LinkGraph`. paths: the user's, bound to these predicates.
    """

    links: Array
    literals: Array
    entities: TermIndex
    predicates: TermIndex
    attributes: TermIndex
    classes: TermIndex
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

    @cached_property
    def names(self) -> Names:
        return Names(self.entities, self.predicates, self.attributes, self.prefixes, self.id_base, self.paths)


def _has_own_vocabulary(predicates: Iterable[str]) -> bool:
    return any(key != terms.TYPE and not terms.is_axiom(key) for key in predicates)


class Facts:
    """A source's facts, with terms numbered as they came. A value that is no entity is NOBODY."""

    def __init__(self, source: Source) -> None:
        number: dict[terms.Entity, int] = defaultdict(itertools.count().__next__)
        rows = array("i")
        labels: dict[int, tuple[int, int, str]] = {}
        for quad in progress("Reading", items=source.facts()):
            subject, predicate, value = number[quad.subject], quad.predicate, quad.object
            if type(value) is NamedNode or type(value) is BlankNode:
                rows.extend((subject, number[predicate], number[value]))
                continue
            rows.extend((subject, number[predicate], NOBODY))
            if predicate in _LABEL_RANK and type(value) is Literal and value.value.strip():
                language = (value.language or "en").partition("-")[0]
                label = (language != "en", _LABEL_RANK[predicate], value.value)
                labels[subject] = min(label, labels.get(subject, label))
        if not rows:
            raise TooLittleDataError(f"The graph is empty: there are no facts in {source.name}.")
        self._rows = np.frombuffer(rows, np.int32).reshape(-1, 3)
        self._keys = [terms.key_of(term) for term in number]
        self._labels = {self._keys[term]: label[2] for term, label in labels.items()}
        self._name, self._prefixes, self._id_base = source.name, source.prefixes, source.id_base

    def _index(self, keys: Iterable[str]) -> TermIndex:
        ordered = sorted(keys)
        return TermIndex(Texts.of(ordered), Texts.of(self._labels.get(key, "") for key in ordered))

    def _index_of(self, numbers: Array) -> TermIndex:
        return self._index(self._keys[number] for number in np.unique(numbers).tolist())

    def snapshot(
        self, excluded: Callable[[Names], Collection[str]] = lambda _: (), paths: Sequence[PropertyPath] = ()
    ) -> Snapshot:
        """Everything but the predicates that `excluded` picks from all of them. `paths` are as typed."""
        is_link = self._rows[:, 2] != NOBODY
        schema = [self._index_of(self._rows[rows, 1]) for rows in (is_link, ~is_link)]
        nothing = self._index([])
        names = Names(nothing, schema[0], schema[1], self._prefixes, self._id_base)
        left_out = excluded(names)
        predicates, attributes = (self._index(set(index.keys) - set(left_out)) for index in schema)
        given = tuple(dict.fromkeys(bound(path, names, predicates) for path in paths))
        snapshot = self._encode(predicates, attributes, nothing)
        # A class with one instance says nothing about any other entity.
        classes = np.flatnonzero(snapshot.graph.instances.sum(axis=0) > 1)
        return replace(
            snapshot,
            classes=self._index(snapshot.entities.keys[entity] for entity in classes.tolist()),
            paths=given,
        )

    def snapshot_like(self, other: Snapshot) -> Snapshot:
        """With the predicates, classes and paths of another snapshot, so that its weights apply."""
        snapshot = self._encode(other.predicates, other.attributes, other.classes)
        shared = [other.predicates.keys[number] for number in np.unique(snapshot.links[:, 1]).tolist()]
        # Unrelated graphs share rdf:type and its like.
        if not shared or (_has_own_vocabulary(other.predicates.keys) and not _has_own_vocabulary(shared)):
            raise UsageError(
                f"The model does not fit {self._name}: they share no predicate that links entities, "
                "apart from those of RDF and OWL."
            )
        if new := set(self._index_of(self._rows[self._rows[:, 2] != NOBODY, 1]).keys) - set(shared):
            logging.getLogger(__name__).info(
                f"{len(new):,} predicate(s), such as <{min(new)}>, are not in the model and are ignored."
            )
        return replace(
            snapshot,
            prefixes=other.prefixes | snapshot.prefixes,
            id_base=self._id_base or other.id_base,
            paths=other.paths,
        )

    def _encode(self, predicates: TermIndex, attributes: TermIndex, classes: TermIndex) -> Snapshot:
        subjects, used, objects = self._rows.T
        as_predicate, as_attribute = predicates.find_all(self._keys), attributes.find_all(self._keys)
        is_link = (objects != NOBODY) & (as_predicate[used] != NOBODY)
        # A predicate with a label is not thereby an entity.
        is_predicate = (as_predicate != NOBODY) | (as_attribute != NOBODY)
        is_literal = (objects == NOBODY) & (as_attribute[used] != NOBODY)
        described = subjects[is_literal & ~is_predicate[subjects]]
        entities = self._index_of(np.concatenate([subjects[is_link], objects[is_link], described]))
        as_entity = entities.find_all(self._keys)
        is_literal &= as_entity[subjects] != NOBODY
        links = distinct_rows(
            as_predicate[used[is_link]], as_entity[subjects[is_link]], as_entity[objects[is_link]]
        )
        literals = distinct_rows(as_entity[subjects[is_literal]], as_attribute[used[is_literal]])
        indexes = entities, predicates, attributes, classes
        return Snapshot(ids(links[:, [1, 0, 2]]), literals, *indexes, self._prefixes, self._id_base)
