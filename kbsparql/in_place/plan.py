"""What to train on in place: the user's choices as IRIs, and a sample of each predicate's links."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kbsparql import terms
from kbsparql.core.arrays import complete_rows, ids
from kbsparql.errors import TooLittleDataError, UsageError
from kbsparql.graph.conventions import USUAL_SUBCLASS_PREDICATES, USUAL_TYPE_PREDICATES, Conventions
from kbsparql.graph.names import Names
from kbsparql.graph.raw import DENIAL
from kbsparql.graph.scaffolding import REIFYING
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.term_index import TermIndex
from kbsparql.graph.tokens import BINS, Vocabulary
from kbsparql.in_place.declarations import axioms_of
from kbsparql.in_place.naming import iris_of, predicate_named
from kbsparql.in_place.statement_nodes import restating
from kbsparql.model.scope import LEAST_LINKS
from kbsparql.options import GraphOptions, local_language
from kbsparql.parallel import random_stream
from kbsparql.store.lookups import Link, Lookups, Way

_HELD_OUT_STRIDE = 4


@dataclass(frozen=True)
class Target:
    """A predicate to predict. links: how many the store has, and sources: its subjects and its objects.

    sample: of its links, in random order, so that any first part is a sample too.
    """

    predicate: str
    links: int
    sources: tuple[int, int]
    sample: Sequence[Link]

    @property
    def held_out(self) -> Sequence[Link]:
        return self.sample[::_HELD_OUT_STRIDE]

    @property
    def examples(self) -> list[Link]:
        return [link for place, link in enumerate(self.sample) if place % _HELD_OUT_STRIDE]

    @property
    def lead_way(self) -> int:
        return int(self.sources[1] > self.sources[0])


@dataclass(frozen=True)
class Plan:
    """left_out: the predicates that are no evidence."""

    targets: list[Target]
    left_out: frozenset[str]
    conventions: Conventions
    negatives: list[Link]

    def schema(self, predicates: Sequence[str]) -> Snapshot:
        """A snapshot with these predicates, and no links."""
        nothing, pairs, rows = TermIndex.of([]), ids([]).reshape(0, 2), ids([]).reshape(0, 3)
        entities = TermIndex.of({end for link in self.negatives for end in link[::2]})
        typing = {self.conventions.type_predicate, self.conventions.subclass_predicate}
        known = TermIndex.of({*predicates, *typing} - self.left_out)
        indexes, no_words = (
            (entities, known, nothing, nothing),
            Vocabulary(nothing, ids([]), np.zeros((0, BINS - 1))),
        )
        empty = Snapshot(
            rows,
            pairs,
            pairs,
            rows,
            rows,
            rows,
            *indexes,
            no_words,
            self.conventions,
            axioms_of([]),
            {},
            None,
        )
        return replace(empty, negatives=complete_rows(empty.rows_of(self.negatives)))


def _target(lookups: Lookups, predicate: str, size: int, seed: int) -> Target:
    if (links := lookups.link_count(predicate)) < LEAST_LINKS:
        raise TooLittleDataError(
            f"In place, kbsparql learns from links between IRIs and needs {LEAST_LINKS} of them, "
            f"but <{predicate}> has {links}."
        )
    found = lookups.sampled_links(predicate, size / links, seed)
    sample = [
        (found[i][0], predicate, found[i][1]) for i in random_stream(seed, "sample").permutation(len(found))
    ]
    subjects, objects = (lookups.source_count([Way(predicate, way)]) for way in (False, True))
    return Target(predicate, links, (subjects, objects), sample)


def _conventions(lookups: Lookups, names: Names, given: GraphOptions) -> Conventions:
    def chosen(term: Any, usual: tuple[str, str]) -> str:
        return usual[lookups.is_used(usual[1])] if term is None else predicate_named(lookups, names, term)

    return Conventions(
        chosen(given.type_predicate, USUAL_TYPE_PREDICATES),
        chosen(given.subclass_predicate, USUAL_SUBCLASS_PREDICATES),
        tuple(predicate_named(lookups, names, term) for term in given.label_predicates),
        given.language or local_language(),
    )


def _negatives(names: Names, given: Sequence[Sequence[Any]], predicates: Sequence[str]) -> list[Link]:
    """A prefixed name reads as an IRI too, so the last reading is the one that was meant."""
    readings = ([iris_of(names, term) for term in triple] for triple in given)
    found = {(s[-1], p[-1], o[-1]) for s, p, o in readings if s and p and o and p[-1] in predicates}
    if given and not found:
        raise UsageError(f"None of the {len(given):,} negatives links two IRIs by a predicate to predict.")
    return sorted(found)


def _restating(lookups: Lookups, targets: Sequence[Target], named: set[str]) -> Iterator[str]:
    """named: the predicates that the user chose or excluded."""
    for target in targets:
        for first, second in restating(lookups, target.predicate, target.sample):
            if not named & {first, second}:
                logging.getLogger(__name__).info(
                    f"Left out <{first}> and <{second}>, whose statement nodes repeat <{target.predicate}>."
                )
                yield from (first, second)


def plan_of(
    lookups: Lookups,
    predicates: Sequence[terms.TermLike],
    exclude: Sequence[terms.TermLike],
    negatives: Sequence[Sequence[Any]],
    vocabulary: GraphOptions,
    size: int,
    seed: int,
) -> Plan:
    """size: about how many links to sample of each predicate."""
    names = Names.of_prefixes({}, None)
    chosen, excluded = (
        {predicate_named(lookups, names, it) for it in given} for given in (predicates, exclude)
    )
    left_out = frozenset({*excluded, *REIFYING, *DENIAL})
    if both := chosen & left_out:
        raise UsageError(f"<{min(both)}> is excluded or set aside, so it cannot be predicted.")
    targets = [_target(lookups, predicate, size, seed) for predicate in sorted(chosen)]
    return Plan(
        targets,
        left_out.union(_restating(lookups, targets, chosen | excluded)),
        _conventions(lookups, names, vocabulary),
        _negatives(names, negatives, sorted(chosen)),
    )
