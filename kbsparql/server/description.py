"""The SPARQL 1.1 Service Description."""

import pyoxigraph
from pyoxigraph import Literal, NamedNode, RdfFormat, Triple

from kbsparql import terms
from kbsparql.server import formats
from kbsparql.sparql.calls import ARGUMENTS

_SD = "http://www.w3.org/ns/sparql-service-description#"
_TYPE, _COMMENT = NamedNode(terms.TYPE), NamedNode(terms.RDFS + "comment")


def signatures() -> dict[NamedNode, str]:
    return {NamedNode(terms.KB + name): f"kb:{name}({arguments})" for name, arguments in ARGUMENTS.items()}


def describe(url: str, takes_updates: bool, format: RdfFormat) -> bytes:
    endpoint = NamedNode(url)
    languages = ["SPARQL11Query", "SPARQL11Update"] if takes_updates else ["SPARQL11Query"]
    offered = [*formats.FOR_SOLUTIONS.values(), *formats.FOR_GRAPHS.values()]
    values = {
        "endpoint": [endpoint],
        "supportedLanguage": [NamedNode(_SD + name) for name in languages],
        "resultFormat": list(map(NamedNode, sorted({one.iri for one in offered}))),  # type: ignore[attr-defined]
        "extensionFunction": list(signatures()),
    }
    triples = [Triple(endpoint, _TYPE, NamedNode(_SD + "Service"))]
    triples += (Triple(endpoint, NamedNode(_SD + name), value) for name in values for value in values[name])
    for function, signature in signatures().items():
        triples.append(Triple(function, _TYPE, NamedNode(_SD + "Function")))
        triples.append(Triple(function, _COMMENT, Literal(signature)))
    prefixes = {"sd": _SD, "kb": terms.KB, "rdfs": terms.RDFS}
    return pyoxigraph.serialize(triples, format=format, prefixes=prefixes) or b""
