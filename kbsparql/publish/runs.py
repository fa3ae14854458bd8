"""A run: predictions as reified statements in a graph of their own."""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Triple

from kbsparql import terms
from kbsparql.store import rdf_file
from kbsparql.store.protocol import Target
from kbsparql.tasks.missing import MissingLinks, Statement

_TYPE = NamedNode(terms.TYPE)
_PROPERTIES = (*terms.POSITIONS, terms.CONFIDENCE, terms.EVIDENCE)


def statement_iri(statement: Statement) -> NamedNode:
    """Depends on the triple alone."""
    triple = Triple(statement.subject, statement.predicate, statement.object)
    return NamedNode(terms.STATEMENT + hashlib.sha256(str(triple).encode()).hexdigest()[:32])


@dataclass(frozen=True)
class Run:
    """The outcome of `materialize`.

    statements: best first. about_blank_nodes: confident links that were left out.
    written_to: the target's name, or None if nothing was written.
    graphs: those that the source was narrowed to, if any.
    replaced: statements of earlier runs that made way.
    """

    iri: NamedNode
    statements: list[Statement]
    predicates: list[NamedNode]
    graphs: frozenset[str]
    min_confidence: float
    about_blank_nodes: int
    time: datetime
    written_to: str | None = None
    replaced: int = 0

    def quads(self) -> Iterator[Quad]:
        run = self.iri
        time = Literal(f"{self.time:%Y-%m-%dT%H:%M:%SZ}", datatype=NamedNode(terms.XSD + "dateTime"))
        yield Quad(run, _TYPE, terms.RUN_CLASS, run)
        yield Quad(run, terms.ENDED_AT, time, run)
        yield Quad(run, terms.MIN_CONFIDENCE, Literal(self.min_confidence), run)
        yield from (Quad(run, terms.READ_GRAPH, Literal(graph), run) for graph in sorted(self.graphs))
        for statement in self.statements:
            node = statement_iri(statement)
            values: tuple[terms.Term, ...] = (
                *statement[:3],
                Literal(statement.confidence),
                Literal(statement.evidence),
            )
            yield Quad(node, _TYPE, terms.STATEMENT_CLASS, run)
            yield from (Quad(node, name, value, run) for name, value in zip(_PROPERTIES, values, strict=True))
            yield Quad(node, terms.GENERATED_BY, run, run)

    def trig(self) -> str:
        return rdf_file.serialize(list(self.quads()), RdfFormat.TRIG).decode()


def new_run(found: MissingLinks, graphs: frozenset[str], min_confidence: float) -> Run:
    now = datetime.now(UTC)
    iri = NamedNode(f"{terms.RUN}{now:%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}")
    return Run(
        iri, found.statements, found.scope, graphs, float(min_confidence), found.about_blank_nodes, now
    )


def _outdated(earlier: list[Quad], run: Run, knows: Callable[[terms.Term], bool]) -> set[terms.Term]:
    """The statements that this run makes anew, or has judged again and dropped."""
    subjects: dict[terms.Term, dict[NamedNode, terms.Term]] = defaultdict(dict)
    graphs_of: dict[object, set[str]] = defaultdict(set)
    for quad in earlier:
        subjects[quad.subject][quad.predicate] = quad.object
        if quad.predicate == terms.READ_GRAPH and isinstance(quad.object, Literal):
            graphs_of[quad.subject].add(quad.object.value)
    scope, renewed = set(run.predicates), set(map(statement_iri, run.statements))

    def was_judged(about: dict[NamedNode, terms.Term]) -> bool:
        subject, predicate, object = map(about.get, terms.POSITIONS)
        read_before = graphs_of[about.get(terms.GENERATED_BY)]
        read_as_much = not run.graphs or (bool(read_before) and read_before <= run.graphs)
        return read_as_much and predicate in scope and all(end and knows(end) for end in (subject, object))

    return {node for node, about in subjects.items() if node in renewed or was_judged(about)}


def write(run: Run, target: Target, knows: Callable[[terms.Term], bool]) -> Run:
    """Add the run, all or nothing. `knows` tells the entities of the graph that it read.

    It replaces the earlier statements that it has judged again, so that a statement has one
    confidence. Those about other data stay.
    """
    earlier = target.our_quads()
    outdated = _outdated(earlier, run, knows)
    target.change([quad for quad in earlier if quad.subject in outdated], list(run.quads()))
    return replace(run, written_to=target.name, replaced=len(outdated))
