"""What a model is to predict, and telling the user what it learns from."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from kbsparql import terms
from kbsparql.errors import TooLittleDataError, UsageError
from kbsparql.graph.snapshot import Snapshot

LEAST_LINKS = 20
_MOST_NAMED = 6


def _listed(snapshot: Snapshot, keys: Sequence[str]) -> str:
    more = f" and {len(keys) - _MOST_NAMED:,} more" if len(keys) > _MOST_NAMED else ""
    return ", ".join(map(snapshot.names.typeable, keys[:_MOST_NAMED])) + more


def _commonest_first(snapshot: Snapshot, predicates: Iterable[int]) -> list[str]:
    ordered = sorted(predicates, key=lambda p: -snapshot.graph.link_counts[p])
    return [snapshot.predicates.keys[p] for p in ordered]


def to_predict(snapshot: Snapshot, given: Iterable[terms.TermLike] | None) -> list[int]:
    """By default the predicates that state facts, and not those of RDF, RDFS and OWL other than rdf:type."""
    if len(snapshot.links) < LEAST_LINKS:
        raise TooLittleDataError(
            f"The graph is too small to learn from: it has {len(snapshot.links)} link(s) between entities, "
            f"and kbsparql needs at least {LEAST_LINKS}."
        )
    counts, keys = snapshot.constraints.eligible.link_counts, snapshot.predicates.keys
    if given is not None:
        named = sorted(set(map(snapshot.names.predicate, given)))
        if not named:
            raise UsageError("The list of predicates to predict is empty.")
        if idle := [keys[p] for p in named if not counts[p]]:
            raise TooLittleDataError(
                f"There is nothing to predict for {_listed(snapshot, idle)}: "
                "each link has a list, or one of RDF's and OWL's own terms, at an end."
            )
        return named
    usable = np.flatnonzero(counts).tolist()
    facts = [p for p in usable if snapshot.states_facts(p)]
    if (total := counts[facts].sum()) < LEAST_LINKS:
        axioms = _commonest_first(
            snapshot, (p for p in usable if p not in facts and counts[p] >= LEAST_LINKS)
        )
        raise TooLittleDataError(
            f"There is too little to learn from: apart from axioms and lists the graph has {total} link(s), "
            f"and kbsparql needs at least {LEAST_LINKS}."
            + (
                f" To predict axioms, name them with --predicate: {_listed(snapshot, axioms)}."
                if axioms
                else ""
            )
        )
    return facts


def tell_what_is_used(snapshot: Snapshot, by_default: list[int] | None) -> None:
    """by_default: the predicates to predict, unless the user chose them."""
    graph, conventions, tell = snapshot.graph, snapshot.conventions, logging.getLogger(__name__).info
    tell(
        f"Learning from {len(graph.links):,} links, {graph.entity_count:,} entities "
        f"and {graph.predicate_count:,} predicates."
    )
    if len(snapshot.classes):
        typing = [conventions.type_predicate] + [conventions.subclass_predicate] * (
            graph.subclass_predicate >= 0
        )
        tell(f"Types: {len(snapshot.classes):,} class(es), by {_listed(snapshot, typing)}.")
    if len(snapshot.attributes):
        tell(
            f"Literals as evidence: {len(snapshot.attributes):,} predicate(s), with "
            f"{len(snapshot.vocabulary.words):,} word(s) that recur."
        )
    if snapshot.valued:
        tell(f"Literals as links, having few values: {_listed(snapshot, snapshot.valued)}.")
    if by_default is not None and (rest := sorted(set(range(graph.predicate_count)) - set(by_default))):
        named = _listed(snapshot, _commonest_first(snapshot, rest))
        tell(f"Only evidence, being axioms, lists or statement nodes: {named}.")
