"""Taking a run back, and deleting what is superseded."""

from typing import Any, NamedTuple

from kbsparql.errors import WriteError
from kbsparql.publish import listing, naming
from kbsparql.publish.entries import Entry, id_in, review_node
from kbsparql.publish.ledger import Ledger
from kbsparql.publish.stored_run import StoredRun
from kbsparql.store import vocabulary as kb
from kbsparql.store.endpoint.store import Endpoint
from kbsparql.store.protocol import Target


class Undone(NamedTuple):
    """Counts of statements. pruned: those that the run superseded, and that could not come back."""

    id: str
    removed: int
    restored: int
    pruned: int


def _check_is_latest(ledger: Ledger, run: StoredRun, own: list[Entry], displaced: list[Entry]) -> None:
    superseders, returning = {entry.ended_by for entry in own}, {entry.id for entry in displaced}
    for later in reversed(ledger.later_than(run)):
        if later.iri in superseders:
            reason = "has superseded statements of it"
        elif later.overlaps(run):
            reason = "covers some of the same predicates and subjects"
        elif (
            returning
            and later.predicates & run.predicates
            and not returning.isdisjoint(map(id_in, ledger.nodes_of(later.iri)))
        ):
            reason = "has stated triples anew that would come back"
        else:
            continue
        raise WriteError(f"Cannot undo the run {run.id}: the later run {later.id} {reason}. Undo that first.")


def clear_interrupted(target: Target, given: Any) -> Undone | None:
    """Take back a server's interrupted changes. Returns the run that `given` names, if it is one."""
    for run, difference in target.recover().items() if isinstance(target, Endpoint) else ():
        if naming.names_newest(given, id_in(run)):
            restored, removed = (sum(quad.predicate == kb.GENERATED_BY for quad in it) for it in difference)
            return Undone(id_in(run), removed, restored, 0)
    return None


def undo(ledger: Ledger, run: StoredRun) -> Undone:
    own = [entry for entry in ledger.entries(ledger.nodes_of(run.iri)) if entry.run == run.iri]
    displaced = ledger.entries(ledger.nodes(kb.SUPERSEDED_BY, run.iri))
    _check_is_latest(ledger, run, own, displaced)
    ledger.remove += run.quads
    for entry in own:
        ledger.drop(entry)
    reviewed = ledger.reviewed()
    for entry in displaced:
        ledger.move(entry, review_node(entry.id) if entry.id in reviewed else None)
    back = {entry.id for entry in displaced}
    done = Undone(
        run.id, len({entry.id for entry in own}), len(back - reviewed), 0 if back else run.displaced
    )
    del own, displaced
    ledger.commit()
    return done


def prune(ledger: Ledger) -> tuple[int, int]:
    """Delete every superseded statement, and the runs that have no others. Returns how many of each."""
    _, left = listing.standing(ledger)
    spent = [
        run
        for run in ledger.runs.values()
        if listing.status(ledger, run, left[run.iri]) == listing.SUPERSEDED
    ]
    superseded = ledger.nodes(kb.SUPERSEDED_BY)
    ledger.remove += (*record.quads for record in ledger.records(superseded))
    ledger.remove += (*run.quads for run in spent)
    ledger.commit()
    return len(superseded), len(spent)
