"""A validation as a sh:ValidationReport. Needs neither pySHACL nor rdflib."""

from collections.abc import Iterable, Iterator

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from kbsparql import terms
from kbsparql.graph.names import Names
from kbsparql.shacl import findings
from kbsparql.shacl.results import ShapesReport
from kbsparql.shacl.vocabulary import COMPONENT, INFO, SH, VIOLATION, WARNING, kb, sh
from kbsparql.store.vocabulary import ABOUT, CONFIDENCE, EVIDENCE, TYPE
from kbsparql.tasks.findings import Finding, Validation
from kbsparql.tasks.statement import Statement
from kbsparql.terms import Node

_Properties = Iterable[tuple[NamedNode, Node]]
_REPORT = BlankNode("report")


def _about(node: BlankNode, properties: _Properties) -> list[Triple]:
    return [Triple(node, name, value) for name, value in properties]


def _result(it: Finding | Statement, severity: NamedNode, component: NamedNode, message: str) -> _Properties:
    yield TYPE, sh("ValidationResult")
    yield sh("resultSeverity"), severity
    yield sh("sourceConstraintComponent"), component
    yield sh("sourceShape"), kb("GraphShape")
    yield sh("focusNode"), it.subject
    yield sh("resultPath"), it.predicate
    yield sh("resultMessage"), Literal(message)


def _finding(node: BlankNode, finding: Finding, rank: int, names: Names) -> Iterator[Triple]:
    stated = dict.fromkeys(triple for path in finding.evidence for triple in path.triples)
    support = {BlankNode(f"{node.value}_{number}"): triple for number, triple in enumerate(stated, 1)}
    severity = VIOLATION if finding.fails else WARNING
    yield from _about(node, _result(finding, severity, COMPONENT, findings.message(finding, names)))
    yield from _about(node, [(sh("value"), finding.object), (kb("rank"), Literal(rank))])
    yield from _about(node, findings.properties(finding))
    yield from _about(node, ((kb("evidenceTriple"), part) for part in support))
    for part, triple in support.items():
        yield from _about(part, zip(ABOUT, triple, strict=True))


def _missing(it: Statement, names: Names) -> _Properties:
    """Without sh:value, which stands for a value that the graph has."""
    said = findings.in_words(names, it.subject, it.predicate, it.object)
    message = f"{said} is probably missing (confidence {it.confidence:.2f})."
    yield from _result(it, INFO, kb("MissingValueConstraintComponent"), message)
    yield kb("expected"), it.object
    yield CONFIDENCE, Literal(it.confidence)
    if it.evidence:
        yield EVIDENCE, Literal(it.evidence)


def _triples(
    validation: Validation, names: Names, shapes: ShapesReport, missing: Iterable[Statement]
) -> Iterator[Triple]:
    found = {BlankNode(f"finding{rank}"): it for rank, it in enumerate(validation.findings, 1)}
    lacking = {BlankNode(f"missing{rank}"): it for rank, it in enumerate(missing, 1)}
    reasons = {BlankNode(f"unjudged{rank}"): it for rank, it in enumerate(validation.unjudged.items(), 1)}
    results = [*found, *(result.node for result in shapes.results), *lacking]
    summary: _Properties = [
        (TYPE, sh("ValidationReport")),
        # SHACL has any result make this false, whatever its severity. So the verdict is a property of ours.
        (sh("conforms"), Literal(not results)),
        (kb("passed"), Literal(validation.passed and shapes.passed)),
        (kb("alpha"), Literal(float(validation.alpha))),
        (kb("judgedCount"), Literal(validation.judged)),
        (kb("doubtfulCount"), Literal(validation.doubtful)),
        (kb("exceptedCount"), Literal(validation.excepted)),
        (kb("unjudgedCount"), Literal(sum(validation.unjudged.values()))),
        *((kb("unjudged"), node) for node in reasons),
        *((sh("result"), node) for node in results),
    ]
    yield from _about(_REPORT, summary)
    for node, (reason, count) in reasons.items():
        yield from _about(node, [(kb("reason"), Literal(reason)), (kb("count"), Literal(count))])
    for rank, (node, finding) in enumerate(found.items(), 1):
        yield from _finding(node, finding, rank, names)
    yield from shapes.triples
    for node, statement in lacking.items():
        yield from _about(node, _missing(statement, names))


def turtle(
    validation: Validation,
    names: Names,
    shapes_report: ShapesReport | None = None,
    missing: Iterable[Statement] = (),
) -> str:
    """Findings that fail are violations, the others warnings, and missing values information."""
    triples = list(_triples(validation, names, shapes_report or ShapesReport([], []), missing))
    spaces = {terms.split_iri(it.value)[0] for triple in triples for it in triple if type(it) is NamedNode}
    ours = {"sh": SH, "kb": terms.KB, "xsd": terms.XSD}
    spaces -= set(ours.values())
    # A Turtle prefix is more restricted than what other sources allow.
    used = {name: iri for name, iri in names.prefixes.items() if iri in spaces and _is_plain(name)}
    return (serialize(triples, format=RdfFormat.TURTLE, prefixes=used | ours) or b"").decode()


def _is_plain(prefix: str) -> bool:
    return not prefix or (prefix.isascii() and prefix[0].isalpha() and prefix.replace("-", "").isalnum())
