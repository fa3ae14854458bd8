"""What a validation result says about a finding, beyond where it is."""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode

from kbsparql.graph.names import Names
from kbsparql.shacl.vocabulary import kb
from kbsparql.store.vocabulary import EVIDENCE
from kbsparql.tasks.findings import Finding
from kbsparql.terms import Node


def in_words(names: Names, *triple: Node) -> str:
    return " → ".join(map(names.label, triple))


def message(finding: Finding, names: Names) -> str:
    said = in_words(names, finding.subject, finding.predicate, finding.object)
    expected = f" Expected object: {names.label(finding.expected[0])}." if finding.expected else ""
    return f"{said} is improbable (p-value {finding.p_value:.2g}).{expected} {finding.reason}"


def properties(finding: Finding) -> Iterator[tuple[NamedNode, Node]]:
    yield kb("pValue"), Literal(finding.p_value)
    for rank, value in enumerate(finding.expected):
        yield kb("alsoExpected" if rank else "expected"), value
    for evidence in finding.evidence:
        yield EVIDENCE, Literal(evidence.path)
