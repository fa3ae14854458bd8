"""A run: predictions as reified statements in a graph of their own."""

import hashlib
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Triple

from kbsparql import terms
from kbsparql.store import rdf_file
from kbsparql.store.protocol import Target
from kbsparql.tasks.missing import MissingLinks, Statement
from kbsparql.terms import KB, PROV, RDF

_TYPE = NamedNode(terms.TYPE)
_PREDICATE = NamedNode(RDF + "predicate")
_GENERATED_BY = NamedNode(PROV + "wasGeneratedBy")
_PROPERTIES = (
    NamedNode(RDF + "subject"),
    _PREDICATE,
    NamedNode(RDF + "object"),
    NamedNode(KB + "confidence"),
    NamedNode(KB + "evidence"),
)


def statement_iri(statement: Statement) -> NamedNode:
    """Depends on the triple alone."""
    triple = Triple(statement.subject, statement.predicate, statement.object)
    return NamedNode(terms.STATEMENT + hashlib.sha256(str(triple).encode()).hexdigest()[:32])


@dataclass(frozen=True)
class Run:
    """The outcome of `materialize`.

    statements: best first. about_blank_nodes: confident links that were left out.
    written_to: the target's name, or None if nothing was written.
    replaced: statements of earlier runs, about the same predicates, that made way.
    """

    iri: NamedNode
    statements: list[Statement]
    predicates: list[NamedNode]
    min_confidence: float
    about_blank_nodes: int
    time: datetime
    written_to: str | None = None
    replaced: int = 0

    def quads(self) -> Iterator[Quad]:
        run = self.iri
        time = Literal(f"{self.time:%Y-%m-%dT%H:%M:%SZ}", datatype=NamedNode(terms.XSD + "dateTime"))
        yield Quad(run, _TYPE, NamedNode(PROV + "Activity"), run)
        yield Quad(run, NamedNode(PROV + "endedAtTime"), time, run)
        yield Quad(run, NamedNode(KB + "minConfidence"), Literal(self.min_confidence), run)
        for statement in self.statements:
            node = statement_iri(statement)
            values: tuple[terms.Term, ...] = (
                *statement[:3],
                Literal(statement.confidence),
                Literal(statement.evidence),
            )
            yield Quad(node, _TYPE, NamedNode(RDF + "Statement"), run)
            yield from (Quad(node, name, value, run) for name, value in zip(_PROPERTIES, values, strict=True))
            yield Quad(node, _GENERATED_BY, run, run)

    def trig(self) -> str:
        return rdf_file.serialize(list(self.quads()), RdfFormat.TRIG).decode()


def new_run(found: MissingLinks, min_confidence: float) -> Run:
    now = datetime.now(UTC)
    iri = NamedNode(f"{terms.RUN}{now:%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}")
    return Run(iri, found.statements, found.scope, float(min_confidence), found.about_blank_nodes, now)


def write(run: Run, target: Target) -> Run:
    """Add the run, all or nothing.

    It replaces earlier statements about its predicates, so that a statement has one confidence
    and none outlives its evidence.
    """
    earlier, scope = target.our_quads(), set(run.predicates)
    outdated = {quad.subject for quad in earlier if quad.predicate == _PREDICATE and quad.object in scope}
    target.change([quad for quad in earlier if quad.subject in outdated], list(run.quads()))
    return replace(run, written_to=target.name, replaced=len(outdated))
