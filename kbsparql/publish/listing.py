"""The runs in a target, and the statements of one."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from pyoxigraph import Literal, NamedNode

from kbsparql import terms
from kbsparql.options import local_language
from kbsparql.publish.entries import Entry, former_node, id_in
from kbsparql.publish.ledger import Ledger
from kbsparql.publish.runs import mean_confidence
from kbsparql.publish.stored_run import StoredRun
from kbsparql.store import vocabulary as kb
from kbsparql.store.protocol import Target
from kbsparql.store.records import StoredReview

CURRENT, PARTLY_SUPERSEDED, SUPERSEDED = "current", "partly superseded", "superseded"
OPEN = "open"


class RunSummary(NamedTuple):
    """Of the `statements` that it wrote, `open` are neither reviewed nor superseded.

    confidence: their mean. precision: the share of the reviewed ones that were accepted, to be
    compared with `reviewed_confidence`, the mean of those. model: its fingerprint.
    command: materialize or resolve. A run of `resolve` has confidences only if it was calibrated.
    """

    id: str
    status: str
    statements: int
    open: int
    superseded: int
    confidence: float | None
    reviewed: int
    reviewed_confidence: float | None
    precision: float | None
    iri: NamedNode
    time: datetime
    min_confidence: float | None
    predicates: list[NamedNode]
    subject_class: terms.Term | None
    graphs: list[str]
    asserted: bool
    model: str | None
    sources: list[str]
    command: str
    min_similarity: float | None


class StoredStatement(NamedTuple):
    """status: open, accepted, rejected or superseded. The two scores are those of `Duplicate`."""

    subject: NamedNode
    predicate: NamedNode
    object: NamedNode | Literal
    confidence: float | None
    evidence: str
    status: str
    id: str
    similarity: float | None = None


def standing(ledger: Ledger) -> tuple[Counter[NamedNode], Counter[NamedNode]]:
    """Per run, its open statements, and those that no run has superseded."""
    open = Counter(run for _, run in set(ledger.links(kb.GENERATED_BY)))
    settled = {(entry.id, entry.run) for entry in ledger.entries(ledger.nodes(kb.SETTLED_BY))}
    return open, open + Counter(run for _, run in settled)


def status(ledger: Ledger, run: StoredRun, left: int) -> str:
    if not run.size:
        return SUPERSEDED if any(map(run.overlaps, ledger.later_than(run))) else CURRENT
    return CURRENT if left >= run.size else PARTLY_SUPERSEDED if left else SUPERSEDED


def summaries(ledger: Ledger) -> list[RunSummary]:
    """Oldest first."""
    open, left = standing(ledger)
    reviews_of: dict[NamedNode, list[StoredReview]] = defaultdict(list)
    for *_, review in ledger.reviews().values():
        reviews_of[review.run].append(review)

    def summary(run: StoredRun) -> RunSummary:
        reviews = reviews_of[run.iri]
        return RunSummary(
            run.id,
            status(ledger, run, left[run.iri]),
            run.size,
            open[run.iri],
            max(run.size - left[run.iri], 0),
            run.mean_confidence,
            len(reviews),
            mean_confidence(reviews),
            statistics.fmean(review.accepted for review in reviews) if reviews else None,
            run.iri,
            run.ended,
            run.min_confidence,
            sorted(run.predicates, key=str),
            run.subject_class,
            sorted(run.graphs),
            run.form.asserted,
            run.model,
            sorted(run.sources),
            run.command,
            run.min_similarity,
        )

    return list(map(summary, ledger.runs.values()))


def _page(ledger: Ledger, run: StoredRun, nodes: set[NamedNode], skip: int, top: int) -> set[NamedNode]:
    """Ranked by one property, which spares reading the other six of each statement."""
    has_former = any(terms.is_ours(node, terms.FORMER) for node in nodes)
    current, former = (
        (kb.CONFIDENCE, kb.STATED_CONFIDENCE)
        if run.has_confidences
        else (kb.SIMILARITY, kb.STATED_SIMILARITY)
    )
    links = ledger.links(current) + (ledger.links(former) if has_former else [])
    score = {node: float(value.value) for node, value in links if node in nodes}
    return set(sorted(score, key=lambda node: (-score[node], id_in(node)))[skip : skip + top])


def statements(ledger: Ledger, run: StoredRun, skip: int, top: int | None) -> list[StoredStatement]:
    """Best first. A review does not change the order, so pages stay put."""
    nodes = ledger.nodes_of(run.iri)
    found = ledger.entries(nodes if top is None else _page(ledger, run, nodes, skip, top))
    entries = {entry.id: entry for entry in found if entry.run == run.iri}
    rows = _rows(entries, ledger.reviews(entries.keys() & ledger.reviewed()))
    rows.sort(key=lambda row: (-((row.confidence if run.has_confidences else row.similarity) or 0), row.id))
    return rows[skip if top is None else 0 :]


def statements_among(ledger: Ledger, run: StoredRun, ids: Collection[str]) -> list[StoredStatement]:
    """Those that the run has, by a few look-ups each."""
    nodes = {node for id in ids for node in (NamedNode(terms.STATEMENT + id), former_node(id, run.iri))}
    entries = {entry.id: entry for entry in ledger.entries(nodes) if entry.run == run.iri}
    return _rows(entries, ledger.reviews(entries))


def _rows(entries: dict[str, Entry], reviews: dict[str, list[StoredReview]]) -> list[StoredStatement]:
    rows = []
    for id, entry in entries.items():
        state = SUPERSEDED if entry.is_superseded else OPEN
        if id in reviews:
            state = "accepted" if reviews[id][-1].accepted else "rejected"
        evidence = entry.evidence.value if entry.evidence else ""
        confidence, similarity = entry.scores
        rows.append(StoredStatement._make((*entry.triple, confidence, evidence, state, id, similarity)))
    return rows


def labels(target: Target, nodes: Collection[terms.Node]) -> dict[Any, str]:
    """Chosen as a model chooses them, so that a statement reads the same before and after it is written."""
    quads = target.about({node for node in nodes if isinstance(node, NamedNode)})
    found = ((q.subject, q.predicate.value, q.object) for q in quads if isinstance(q.object, Literal))
    return terms.best_labels(found, local_language())
