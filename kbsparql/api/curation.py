"""Looking after the runs in a store. Nothing here needs a model, so nothing here loads numba."""

import logging
from collections.abc import Collection, Iterable
from typing import Any

from pyoxigraph import NamedNode

from kbsparql.display.rows import Rows, rows_of
from kbsparql.options import check_whole
from kbsparql.publish import listing, naming, reviewing, undoing
from kbsparql.publish.ledger import Ledger
from kbsparql.publish.listing import RunSummary, StoredStatement
from kbsparql.publish.reviewing import Decision
from kbsparql.publish.undoing import Undone
from kbsparql.store.opening import open_kept

log = logging.getLogger(__name__)


def runs(store: Any, *, prune: bool = False, update_url: str | None = None) -> Rows[RunSummary]:
    """The runs in a store folder, a store object, an endpoint, a graph database or an RDF file, oldest first.

    prune: first delete the superseded statements for good, and the runs that have no others.
    update_url: where an endpoint takes updates, if not at its own URL.
    """
    with open_kept(store, to_write=prune, update_url=update_url) as target:
        if prune:
            statement_count, run_count = undoing.prune(Ledger(target))
            log.info(f"Pruned {statement_count:,} superseded statement(s) and {run_count:,} run(s).")
        return rows_of(RunSummary, listing.summaries(Ledger(target)), None)


def statements(store: Any, run: Any, *, top: int | None = None, skip: int = 0) -> Rows[StoredStatement]:
    """A run's statements, best first: `top` of them, after the first `skip`. Name the run as for `undo`."""
    check_whole("skip", skip, 0)
    if top is not None:
        check_whole("top", top)
    with open_kept(store, to_write=False) as target:
        ledger = Ledger(target)
        return rows_of(
            StoredStatement, listing.statements(ledger, naming.find_run(ledger, run), skip, top), None
        )


def undo(store: Any, run: Any, *, update_url: str | None = None) -> Undone:
    """Remove a run, and bring back what it superseded. Reviews stay.

    run: a Run, a row of `runs`, its IRI, the start of its id, or "latest".
    Raises WriteError if it is not the latest in its scope.
    If a run on an endpoint was interrupted, that is the latest, and clearing it is all that happens.
    """
    with open_kept(store, to_write=True, update_url=update_url) as target:
        if cleared := undoing.clear_interrupted(target, run):
            return cleared
        ledger = Ledger(target)
        done = undoing.undo(ledger, naming.find_run(ledger, run))
    if done.pruned:
        log.warning(f"The {done.pruned:,} statement(s) that it superseded were pruned, and do not come back.")
    return done


def _several(given: Any) -> Iterable[Any]:
    """A statement is itself a tuple, and so is a bare triple of IRIs."""
    if isinstance(given, str) or hasattr(given, "subject") or not isinstance(given, Iterable):
        return [given]
    is_triple = isinstance(given, tuple) and len(given) == 3 and all(map(_is_foreign_iri, given))
    return [given] if is_triple else given


def _is_foreign_iri(given: Any) -> bool:
    return isinstance(given, str | NamedNode) and ":" in str(given) and ":statement:" not in str(given)


def review(
    store: Any,
    accept: Any = (),
    reject: Any = (),
    *,
    reopen: Any = (),
    into_graph: Any = None,
    update_url: str | None = None,
) -> list[Decision]:
    """Make statements facts, bar them from later runs, or take either back. All or nothing.

    Each takes one statement or a list: a row, its IRI, the start of its id, or a triple of full IRIs.
    into_graph: for accepted facts. By default one that the run was narrowed to, else the default graph.
    """
    given = {reviewing.ACCEPTED: accept, reviewing.REJECTED: reject, reviewing.REOPENED: reopen}
    with open_kept(store, to_write=True, update_url=update_url) as target:
        return reviewing.review(
            Ledger(target), {kind: _several(it) for kind, it in given.items()}, into_graph
        )


def reviews(store: Any) -> Rows[Decision]:
    """The decisions that a store holds, oldest first, including those on runs that are gone."""
    with open_kept(store, to_write=False) as target:
        return rows_of(Decision, reviewing.decisions(Ledger(target)), None)


def labels(store: Any, nodes: Collection[NamedNode]) -> dict[NamedNode, str]:
    """Private to the command line."""
    with open_kept(store, to_write=False) as target:
        return listing.labels(target, nodes)
