"""Adding a run to a target, in place of what earlier runs said in its scope."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple

from pyoxigraph import DefaultGraph, NamedNode, Triple

from kbsparql import terms
from kbsparql.errors import WriteError
from kbsparql.publish.entries import Entry, review_node
from kbsparql.publish.ledger import Ledger
from kbsparql.publish.runs import RESOLVE, Run, RunOptions
from kbsparql.publish.stored_run import StoredRun
from kbsparql.store import vocabulary as kb
from kbsparql.store.protocol import Target
from kbsparql.store.records import Record
from kbsparql.tasks.statement import Duplicate, Statement


class Seen(NamedTuple):
    """Tell the entities of the graph that a run read, and those of its subject class if it has one."""

    knows: Callable[[terms.Term], bool]
    is_in_class: Callable[[terms.Term], bool] = lambda _: True


def check_fit(options: RunOptions, target: Target) -> None:
    if options.asserted and not target.has_graphs:
        raise WriteError(
            f"Cannot assert predictions in {target.name}: it has no named graphs, so they would pass for "
            "facts. Write to TriG, N-Quads, an Oxigraph store or an rdflib Dataset."
        )
    if options.reification == "rdf12" and not target.has_triple_terms:
        raise WriteError(
            f"Cannot write rdf:reifies to {target.name}: it cannot hold RDF 1.2. Use classic reification, "
            "or write to TriG, N-Quads or an Oxigraph store."
        )


def reviewed_triples(target: Target) -> dict[Triple, bool]:
    """Whether each was accepted."""
    return {review.triple: review.accepted for *_, review in Ledger(target).reviews().values()}


def _of_other_commands(ledger: Ledger, run: Run[Any]) -> set[NamedNode]:
    return {iri for iri, old in ledger.runs.items() if old.command != run.options.command}


def _without_taken[Row: (Statement, Duplicate)](ledger: Ledger, run: Run[Row]) -> Run[Row]:
    """A triple has one current statement, and `materialize` and `resolve` never supersede each other's."""
    others = (
        it for it in _of_other_commands(ledger, run) if ledger.runs[it].predicates & set(run.missing_shares)
    )
    taken = {node for other in others for node in ledger.nodes(kb.GENERATED_BY, other)}
    free = [row for row in run.statements if row.iri not in taken] if taken else run.statements
    if left_out := len(run.statements) - len(free):
        logging.getLogger(__name__).info(
            f"{left_out:,} link(s) are left out, since a run of another command suggests them already."
        )
    return replace(run, statements=free)


def _in_scope(ledger: Ledger, run: Run[Any], renewed: set[str], seen: Seen) -> list[Entry]:
    """The entries that no run has superseded yet, and that this one states anew or has judged again."""
    record = Record(run.iri, DefaultGraph())
    record.quads = run.provenance(record.graph)
    new = StoredRun.of(record)
    apart = {iri for iri, old in ledger.runs.items() if old.predicates.isdisjoint(new.predicates)}
    apart |= _of_other_commands(ledger, run)
    same_graphs = {iri for iri, old in ledger.runs.items() if new.reads_graphs_of(old)}
    same_source = {iri for iri, old in ledger.runs.items() if new.has_source_of(old)}

    def was_judged(entry: Entry) -> bool:
        subject, predicate, object = entry.triple
        return (
            predicate in new.predicates
            and entry.run not in apart
            and (not new.graphs or entry.run in same_graphs)
            and seen.is_in_class(subject)
            and (new.command != RESOLVE or seen.is_in_class(object))
            # An entity that has left the source takes its statements along. One of other data does not.
            and (entry.run in same_source or (seen.knows(subject) and seen.knows(object)))
        )

    current = {node for node, by in ledger.links(kb.GENERATED_BY) if by not in apart}
    # Settled ones too, or reopening one would bring back a confidence that is out of date.
    entries = ledger.entries(current | ledger.nodes(kb.SETTLED_BY))
    return [entry for entry in entries if entry.id in renewed or was_judged(entry)]


def write[Row: (Statement, Duplicate)](
    run: Run[Row], target: Target, seen: Seen, dry_run: bool = False
) -> Run[Row]:
    """All or nothing. A dry run only counts what would be superseded."""
    check_fit(run.options, target)
    ledger: Ledger = Ledger(target)
    run = _without_taken(ledger, run)
    home = ledger.home(run.iri)
    entries = list(run.entries(home))
    outdated = _in_scope(ledger, run, {entry.id for entry in entries}, seen)
    # Runs are ordered by their ends, and clocks differ between machines.
    ended = max([run.ended, *(old.ended + timedelta(milliseconds=1) for old in ledger.runs.values())])
    run = replace(run, ended=ended, superseded=len({entry.id for entry in outdated if not entry.ended_by}))
    if dry_run:
        return run
    for entry in outdated:
        ledger.move(entry, run.iri)
    del outdated
    ledger.add += run.provenance(home)
    reviewed, form = ledger.reviewed(), run.options.form
    for entry in entries:
        # A review can arrive while the search runs.
        ledger.add += (
            entry._replace(ended_by=review_node(entry.id)) if entry.id in reviewed else entry
        ).quads(form)
    ledger.commit()
    return replace(run, written_to=target.name)
