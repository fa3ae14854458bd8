"""From the triples that were read to a snapshot."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kbsparql import memory, terms
from kbsparql.core.arrays import NOBODY, Array, complete_rows, distinct, distinct_rows
from kbsparql.errors import UsageError
from kbsparql.graph.axioms import Axioms
from kbsparql.graph.categories import categorical, value_rows
from kbsparql.graph.conventions import Conventions
from kbsparql.graph.names import Names
from kbsparql.graph.path_binding import bound
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.scaffolding import without_scaffolding
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.term_index import TermIndex
from kbsparql.graph.tokenising import tokens_of
from kbsparql.graph.tokens import Vocabulary
from kbsparql.options import GraphOptions
from kbsparql.store.property_path import PropertyPath

_NOTHING = TermIndex.of([])
_NO_OPTIONS = GraphOptions()


def _has_own_vocabulary(predicates: Iterable[str]) -> bool:
    return any(key != terms.TYPE and not terms.is_axiom(key) for key in predicates)


def _schema(raw: RawGraph, valued: list[str]) -> tuple[TermIndex, TermIndex]:
    """The predicates that link, and those that describe."""
    is_link = _link_rows(raw, valued)
    return raw.index_of(raw.rows[is_link, 1]), raw.index_of(raw.rows[~is_link, 1])


def _names_of(raw: RawGraph, valued: list[str]) -> Names:
    """Knows only predicates."""
    return Names(_NOTHING, *_schema(raw, valued), raw.prefixes, raw.id_base)


def _link_rows(raw: RawGraph, valued: list[str]) -> Array:
    return ~raw.is_literal[raw.rows[:, 2]] | value_rows(raw, valued)


def snapshot_of(
    raw: RawGraph,
    exclude: Iterable[terms.TermLike] = (),
    paths: Sequence[PropertyPath] = (),
    options: GraphOptions = _NO_OPTIONS,
    tell: bool = True,
) -> Snapshot:
    """Everything but scaffolding and the excluded predicates. These and `paths` are as typed.

    tell: whether to say what is set aside.
    """
    facts = without_scaffolding(raw, tell)
    valued = categorical(facts)
    conventions = Conventions.of(facts, _names_of(facts, valued), options)
    labels = conventions.labels(facts)
    facts, names = replace(facts, labels=labels), _names_of(replace(raw, labels=labels), valued)
    left_out = {key for term in exclude for key in names.predicate_keys(term)}
    predicates, attributes = (facts.index(set(index.keys) - left_out) for index in _schema(facts, valued))
    given = tuple(dict.fromkeys(bound(path, names, predicates) for path in paths))
    snapshot = _encode(facts, raw, conventions, (predicates, attributes, _NOTHING), valued, None)
    memory.check(
        memory.needed(len(snapshot.links), len(snapshot.entities), len(predicates)),
        f"Learning from {len(snapshot.links):,} links and {len(predicates):,} predicates",
        "Leave out the largest predicates with --exclude, or narrow the source with --graph.",
    )
    snapshot = replace(snapshot, classes=facts.index(telling_classes(snapshot)), paths=given)
    return snapshot if snapshot.graph.can_afford_to_look_around() else replace(snapshot, looks_around=False)


def telling_classes(snapshot: Snapshot) -> list[str]:
    """A class with one instance says nothing about any other entity."""
    classes = np.flatnonzero(snapshot.graph.instances.sum(axis=0) > 1)
    return [snapshot.entities.keys[entity] for entity in classes.tolist()]


def snapshot_like(raw: RawGraph, other: Snapshot, options: GraphOptions = _NO_OPTIONS) -> Snapshot:
    """Read as another snapshot was, so that its weights apply. `options` can change only the labels."""
    facts, conventions = without_scaffolding(raw, False), other.conventions
    if options != _NO_OPTIONS:
        conventions = conventions.relabelled(_names_of(facts, other.valued), options)
    facts = replace(facts, labels=conventions.labels(facts))
    schema = [index.relabelled(facts.labels) for index in (other.predicates, other.attributes)]
    snapshot = _encode(
        facts, raw, conventions, (schema[0], schema[1], other.classes), other.valued, other.vocabulary
    )
    shared = [other.predicates.keys[number] for number in distinct(snapshot.links[:, 1]).tolist()]
    # Unrelated graphs share rdf:type and its like.
    if not shared or (_has_own_vocabulary(other.predicates.keys) and not _has_own_vocabulary(shared)):
        raise UsageError(
            f"The model does not fit {raw.name}: they share no predicate that links entities, "
            "apart from those of RDF and OWL."
        )
    used = distinct(facts.rows[_link_rows(facts, other.valued), 1]).tolist()
    if new := {raw.keys[number] for number in used} - set(shared):
        logging.getLogger(__name__).info(
            f"{len(new):,} predicate(s), such as <{min(new)}>, are not in the model and are ignored."
        )
    return replace(
        snapshot,
        prefixes=other.prefixes | snapshot.prefixes,
        id_base=raw.id_base or other.id_base,
        paths=other.paths,
        looks_around=other.looks_around,
    )


def _encode(
    raw: RawGraph,
    whole: RawGraph,
    conventions: Conventions,
    schema: tuple[TermIndex, TermIndex, TermIndex],
    valued: list[str],
    vocabulary: Vocabulary | None,
) -> Snapshot:
    """whole: `raw` with its scaffolding, which the axioms need."""
    (subjects, used, objects), (predicates, attributes, classes) = raw.rows.T, schema
    as_predicate, as_attribute = predicates.find_all(raw.keys), attributes.find_all(raw.keys)
    linking = _link_rows(raw, valued)
    is_link = linking & (as_predicate[used] != NOBODY)
    # A predicate with a label is not thereby an entity.
    is_predicate = (as_predicate != NOBODY) | (as_attribute != NOBODY)
    is_literal = ~linking & (as_attribute[used] != NOBODY)
    described = subjects[is_literal & ~is_predicate[subjects]]
    entities = raw.index_of(np.concatenate([subjects[is_link], objects[is_link], described]))
    as_entity = entities.find_all(raw.keys)
    is_literal &= as_entity[subjects] != NOBODY
    values = distinct_rows(
        as_entity[subjects[is_literal]], as_attribute[used[is_literal]], objects[is_literal]
    )
    tokens, vocabulary = tokens_of(entities.keys, values, raw.literals, len(attributes), vocabulary)

    def encoded(rows: Array) -> Array:
        by_predicate = distinct_rows(as_predicate[rows[:, 1]], as_entity[rows[:, 0]], as_entity[rows[:, 2]])
        return complete_rows(by_predicate[:, [1, 0, 2]])

    return Snapshot(
        links=encoded(raw.rows[is_link]),
        literals=distinct_rows(values[:, 0], values[:, 1]),
        tokens=tokens,
        accepted=encoded(raw.accepted),
        denied=encoded(raw.denied),
        negatives=encoded(raw.rows[:0]),
        entities=entities,
        predicates=predicates,
        attributes=attributes,
        classes=classes,
        vocabulary=vocabulary,
        conventions=conventions,
        axioms=Axioms.of(whole, conventions.subclass_predicate),
        prefixes=raw.prefixes,
        id_base=raw.id_base,
    )
