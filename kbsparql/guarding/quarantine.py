"""Records of the triples that a guard holds back. They describe a triple, and do not state it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pyoxigraph import NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.errors import UnknownTermError, UsageError
from kbsparql.guarding.facts import Holdings
from kbsparql.guarding.pairing import waiting_for
from kbsparql.store import records
from kbsparql.store import vocabulary as kb
from kbsparql.store.change import Change, canonical_quads
from kbsparql.store.quads import DEFAULT, Graph, in_graph
from kbsparql.store.records import Record
from kbsparql.tasks.findings import Finding


class Quarantined(NamedTuple):
    """graphs: where it was to go. replaces: the quads that stay in the store until it is released."""

    id: str
    triple: Triple
    p_value: float
    reason: str
    time: datetime
    graphs: list[Graph]
    replaces: list[Quad]


def _node(id: str) -> NamedNode:
    return NamedNode(f"{terms.QUARANTINE}:{id}")


def _all(record: Record, predicate: NamedNode) -> list[Any]:
    return sorted((quad.object for quad in record.quads if quad.predicate == predicate), key=str)


def _quads(record: Record) -> list[Quad]:
    """Those that it is about."""
    triple, graphs = records.triple_of(record.values()), _all(record, kb.FOR_GRAPH)
    return [in_graph(triple, DEFAULT if graph == kb.DEFAULT_GRAPH else graph) for graph in graphs]


def _about(quad: Quad) -> list[tuple[NamedNode, Any]]:
    graph = kb.DEFAULT_GRAPH if quad.graph_name == DEFAULT else quad.graph_name
    return [*zip(kb.ABOUT, quad.triple, strict=True), (kb.FOR_GRAPH, graph)]


def _id_of(given: Any) -> str:
    if isinstance(given, Quarantined):
        return given.id
    if isinstance(given, Triple | Quad | Finding):
        return terms.statement_id(given if isinstance(given, Triple) else given.triple)
    if not isinstance(given, str | NamedNode):
        raise UsageError(f"Expected an entry of the quarantine, its id or its Triple, not {given!r}.")
    return (given if isinstance(given, str) else given.value).removeprefix(_node("").value)


class Quarantine:
    """Reads the records, and works out the changes to them. Without named graphs they lie among the facts."""

    def __init__(self, holdings: Holdings, has_graphs: bool = True) -> None:
        self._holdings = holdings
        self._graph: Graph = kb.QUARANTINE_GRAPH if has_graphs else DEFAULT

    def _records(self, nodes: Iterable[Any]) -> list[Record]:
        return records.records(quad for node in nodes for quad in self._holdings.matching(node, None, None))

    def _entry(self, record: Record) -> Quarantined:
        values, quads = record.values(), _quads(record)
        return Quarantined(
            _id_of(record.node),
            quads[0].triple,
            float(values[kb.P_VALUE].value),
            values[kb.REASON].value,
            records.time_of(values[kb.DECIDED_AT]),
            [quad.graph_name for quad in quads],
            [quad for part in self._records(_all(record, kb.REPLACES)) for quad in _quads(part)],
        )

    def entries(self) -> list[Quarantined]:
        """The most doubtful first."""
        nodes = {quad.subject for quad in self._holdings.matching(None, kb.TYPE, kb.QUARANTINED)}
        return sorted(records.parsed(self._records(nodes), self._entry), key=lambda it: (it.p_value, it.id))

    def holding_back(self, change: Change, failing: list[Finding]) -> Change:
        """The change without these triples and the removals that wait for them, but with their records."""
        found = {finding.triple: finding for finding in failing}
        pairs = zip(change.added, canonical_quads(change.added), strict=True)
        kept_out = {
            quad: found[seen.triple]
            for quad, seen in pairs
            if seen.triple in found and not terms.is_ours(quad.graph_name)
        }
        waiting = waiting_for(change, {quad.triple for quad in kept_out})
        replaced = defaultdict(list)
        for quad, triples in waiting.items():
            for triple in triples:
                replaced[triple].append(quad)
        now = datetime.now(UTC)
        written = (*self._record(quad, finding, replaced, now) for quad, finding in kept_out.items())
        new = dict.fromkeys(written)
        # A triple that is sent again keeps its graphs and its removals, and gets the latest verdict.
        old = {quad for record in self._records({quad.subject for quad in new}) for quad in record.quads}
        outdated = [it for it in old - new.keys() if it.predicate in (kb.P_VALUE, kb.REASON, kb.DECIDED_AT)]
        removed = dict.fromkeys(it for it in change.removed if it not in waiting and it not in new)
        added = dict.fromkeys(it for it in change.added if it not in kept_out)
        return Change(
            [*(removed | dict.fromkeys(outdated))], [*(added | {it: None for it in new if it not in old})]
        )

    def _record(
        self, quad: Quad, finding: Finding, replaced: dict[Triple, list[Quad]], now: datetime
    ) -> Iterator[Quad]:
        node = _node(id := _id_of(finding))
        values = (kb.P_VALUE, finding.p_value), (kb.REASON, finding.reason), (kb.DECIDED_AT, now)
        yield from records.described(node, self._graph, [(kb.TYPE, kb.QUARANTINED), *_about(quad), *values])
        for old in replaced[quad.triple]:
            part = _node(f"{id}:{terms.statement_id(old.triple)}")
            yield Quad(node, kb.REPLACES, part, self._graph)
            yield from records.described(part, self._graph, _about(old))

    def settling(self, release: Iterable[Any], drop: Iterable[Any]) -> Change:
        """Removes the entries. Those released go in, and what they replace goes out."""
        released, dropped = set(map(_id_of, release)), set(map(_id_of, drop))
        if both := released & dropped:
            raise UsageError(f"The entry {min(both)} cannot be both released and dropped.")
        wanted: dict[Quad, bool] = {}
        for id in sorted(released | dropped):
            own = self._records([_node(id)] if id.isascii() and id.isalnum() else [])
            if not (entries := list(records.parsed(own, self._entry))):
                raise UnknownTermError(f"The quarantine has no entry {id!r}.")
            parts = self._records(part for record in own for part in _all(record, kb.REPLACES))
            wanted |= {quad: False for record in own + parts for quad in record.quads}
            for entry in entries if id in released else ():
                wanted |= {quad: wanted.get(quad, False) for quad in entry.replaces}
                wanted |= {in_graph(entry.triple, graph): True for graph in entry.graphs}
        differing = [quad for quad, is_wanted in wanted.items() if self._holds(quad) != is_wanted]
        return Change(*([quad for quad in differing if wanted[quad] == it] for it in (False, True)))

    def _holds(self, quad: Quad) -> bool:
        return any(it.graph_name == quad.graph_name for it in self._holdings.matching(*quad.triple))
