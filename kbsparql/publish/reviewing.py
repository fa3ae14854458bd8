"""A curator's decisions on statements. A review stands alone, so it outlasts its run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.errors import UsageError, WriteError
from kbsparql.publish import naming
from kbsparql.publish.entries import Entry, former_node, review_node
from kbsparql.publish.ledger import Ledger
from kbsparql.publish.runs import now
from kbsparql.store import vocabulary as kb
from kbsparql.store.endpoint.difference import by_value
from kbsparql.store.endpoint.store import Endpoint
from kbsparql.store.quads import Graph, in_graph
from kbsparql.store.records import StoredReview, described
from kbsparql.store.source import graph_named

ACCEPTED, REJECTED, REOPENED = "accepted", "rejected", "reopened"


class Decision(NamedTuple):
    """decision: accepted, rejected or reopened. The scores and run: the statement's, when first reviewed."""

    subject: NamedNode
    predicate: NamedNode
    object: NamedNode | Literal
    confidence: float | None
    decision: str
    id: str
    run: str
    time: datetime
    similarity: float | None = None


def _decision(id: str, review: StoredReview, decision: str | None = None) -> Decision:
    decision = decision or (ACCEPTED if review.accepted else REJECTED)
    run = review.run.value.removeprefix(terms.RUN)
    return Decision._make(
        (*review.triple, review.confidence, decision, id, run, review.time, review.similarity)
    )


def decisions(ledger: Ledger) -> list[Decision]:
    """Oldest first."""
    found = (_decision(id, reviews[-1]) for id, reviews in ledger.reviews().items())
    return sorted(found, key=lambda decision: (decision.time, decision.id))


def _wanted(ledger: Ledger, given: Mapping[str, Iterable[Any]]) -> dict[str, str]:
    ids, wanted = naming.StatementIds(ledger), dict[str, str]()
    for decision, statements in given.items():
        for id in map(ids.find, statements):
            if wanted.setdefault(id, decision) != decision:
                raise UsageError(f"The statement {id} cannot be both {wanted[id]} and {decision}.")
    if not wanted:
        raise UsageError("Name a statement to accept, reject or reopen.")
    return wanted


def _entries(ledger: Ledger, ids: Iterable[str]) -> dict[str, list[Entry]]:
    """Each statement's entries, the latest run's last. Former ones only where it has no current one."""
    order = {iri: place for place, iri in enumerate(ledger.runs)}
    entries = ledger.entries({NamedNode(terms.STATEMENT + id) for id in ids})
    rest = set(ids) - {entry.id for entry in entries}
    entries += ledger.entries({former_node(id, run) for id in rest for run in order})
    found = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: order.get(entry.run, -1)):
        found[entry.id].append(entry)
    return found


def _usual_graphs(ledger: Ledger, triples: list[Triple]) -> Mapping[Any, Graph]:
    """By subject, where new facts go on a server whose default graph is no place for them."""
    target, subjects = ledger.target, set[Any](triple.subject for triple in triples)
    return target.graphs_for_facts(subjects) if isinstance(target, Endpoint) else {}


def _fact(ledger: Ledger, triple: Triple, run: NamedNode, graph: Graph | None, usual: Graph) -> Quad:
    if graph is None:
        # Where the same --graph will read it.
        read = ledger.runs[run].graphs if run in ledger.runs and ledger.target.has_graphs else ()
        graph = graph_named(min(read)) if read and "default" not in read else usual
    return in_graph(triple, graph)


def _record(ledger: Ledger, id: str, review: StoredReview) -> list[Quad]:
    graph = review.fact and review.fact.graph_name
    values = [
        (kb.TYPE, kb.REVIEW),
        (kb.DECISION, kb.ACCEPTED if review.accepted else kb.REJECTED),
        *zip(kb.ABOUT, review.triple, strict=True),
        (kb.STATED_CONFIDENCE, review.confidence),
        (kb.STATED_SIMILARITY, review.similarity),
        (kb.FROM_RUN, review.run),
        (kb.DECIDED_AT, review.time),
        (kb.ADDED_TO, kb.DEFAULT_GRAPH if isinstance(graph, DefaultGraph) else graph),
    ]
    return described(review_node(id), ledger.home(kb.REVIEWS_GRAPH), values)


def _checked_graph(ledger: Ledger, given: Any) -> Graph | None:
    graph = None if given is None else graph_named(given)
    if terms.is_ours(graph):
        raise UsageError(
            f"{graph} is a graph of kbsparql's, where nothing counts as a fact. Name one of yours."
        )
    if isinstance(graph, NamedNode) and not ledger.target.has_graphs:
        raise WriteError(f"Cannot add facts to {graph}: {ledger.target.name} has no named graphs.")
    return graph


def review(ledger: Ledger, given: Mapping[str, Iterable[Any]], into_graph: Any = None) -> list[Decision]:
    """given: the statements for each kind of decision. All of them are recorded, or none."""
    graph, wanted, time = _checked_graph(ledger, into_graph), _wanted(ledger, given), now()
    entries, earlier = _entries(ledger, wanted), ledger.reviews(wanted)
    usual = _usual_graphs(
        ledger, [it[-1].triple for it in entries.values()] + [it[-1].triple for it in earlier.values()]
    )
    done, changed = [], {}
    for id, decision in wanted.items():
        if id in earlier:
            old = earlier[id][-1]
        elif not entries[id]:
            raise naming.unknown_statement(ledger, id)
        elif decision == REOPENED:
            raise UsageError(f"The statement {id} has no review to take back.")
        else:
            last = entries[id][-1]
            confidence, similarity = last.scores
            old = StoredReview(last.triple, False, confidence, last.run, time, None, [], similarity)
        for entry in entries[id]:
            if not entry.is_superseded:
                ledger.move(entry, None if decision == REOPENED else review_node(id))
        for replaced in earlier.get(id, ()):
            ledger.remove += [*replaced.quads, *filter(None, [replaced.fact])]
        new = old._replace(accepted=decision == ACCEPTED, time=time, fact=None)
        if new.accepted:
            stays = old.fact is not None and graph is None
            fact = _fact(ledger, new.triple, new.run, graph, usual.get(new.triple.subject, DefaultGraph()))
            new = new._replace(fact=old.fact if stays else fact)
        if decision != REOPENED:
            changed[id] = new
        done.append(_decision(id, new, decision))

    # A fact that the user has stated is theirs, and must not go if the decision is taken back.
    subjects: set[Any] = {new.triple.subject for new in changed.values() if new.fact}
    theirs = set(by_value(ledger.target.about(subjects))).difference(ledger.remove)
    for id, new in changed.items():
        added = None if new.fact in theirs else new.fact
        ledger.add += [*_record(ledger, id, new._replace(fact=added)), *filter(None, [added])]
    ledger.commit()
    return done
