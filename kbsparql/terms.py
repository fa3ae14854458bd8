"""RDF terms, and the vocabularies that kbsparql reads and writes."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, cast
from urllib.parse import quote, unquote

from pyoxigraph import BaseDirection, BlankNode, Literal, NamedNode, RdfFormat, Triple, parse
lazy import rdflib

Entity = NamedNode | BlankNode
Node = NamedNode | BlankNode | Literal
Term = NamedNode | BlankNode | Literal | Triple
type TermLike = str | Term | rdflib.term.Node


LITERAL_START = '"'
"""Of a literal's key."""

KB = "urn:kbsparql:"
RUN = KB + "run:"
STATEMENT = KB + "statement:"
FORMER = KB + "former:"
REVIEW = KB + "review:"
REVIEWS = KB + "reviews"
ASSERTED = KB + "asserted"
QUARANTINE = KB + "quarantine"
TAXONOMY = KB + "taxonomy:"
PREDICTIONS = KB + "predictions"
"""How the graphs and statements start that users fill with predictions by SPARQL Update."""
NODE_LABEL = KB + "label:"
RELATIONSHIP_TYPE = KB + "type:"
NODE_PROPERTY = KB + "property:"
"""How the names of a property graph start. Its node keys are plain ids."""
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
PROV = "http://www.w3.org/ns/prov#"
TYPE = RDF + "type"
SUBCLASS = RDFS + "subClassOf"
SAME_AS = OWL + "sameAs"

WELL_KNOWN_PREFIXES = {
    "kb": KB,
    "rdf": RDF,
    "rdfs": RDFS,
    "owl": OWL,
    "xsd": XSD,
    "prov": PROV,
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "schema": "http://schema.org/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "dbo": "http://dbpedia.org/ontology/",
    "dbr": "http://dbpedia.org/resource/",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
    "p": "http://www.wikidata.org/prop/",
    "ps": "http://www.wikidata.org/prop/statement/",
}

LABEL_PREDICATES = (
    RDFS + "label",
    WELL_KNOWN_PREFIXES["skos"] + "prefLabel",
    "http://schema.org/name",
    "https://schema.org/name",
    WELL_KNOWN_PREFIXES["foaf"] + "name",
    WELL_KNOWN_PREFIXES["dcterms"] + "title",
    WELL_KNOWN_PREFIXES["dc"] + "title",
    NODE_PROPERTY + "name",
    NODE_PROPERTY + "title",
)
"""In order of preference."""

_ENCODED_LABEL = "hex-"  # rdflib takes any text as a blank node's label
_OURS = (RUN, STATEMENT, FORMER, REVIEW, REVIEWS, ASSERTED, PREDICTIONS, QUARANTINE, TAXONOMY)


def is_ours(term: object, kind: str | tuple[str, ...] = _OURS) -> bool:
    """Whether kbsparql made this node or graph. `kind` is how its IRI starts."""
    return isinstance(term, NamedNode) and term.value.startswith(kind)


def statement_id(triple: Triple) -> str:
    """Depends on the triple alone."""
    return hashlib.sha256(str(triple).encode()).hexdigest()[:32]


def is_axiom(predicate: str) -> bool:
    """Whether a predicate builds the ontology, lists or reifications rather than stating facts."""
    return predicate != TYPE and predicate.startswith((RDF, RDFS, OWL))


def is_iri(text: str) -> bool:
    try:
        return bool(NamedNode(text).value)
    except ValueError:
        return False


def key_of(node: Node) -> str:
    """A node as text. No IRI starts with `_:` or a quote."""
    return node.value if isinstance(node, NamedNode) else str(node)


def literal_of(turtle: str) -> Literal:
    """The caller knows that this is one literal. Raises SyntaxError."""
    return cast(Literal, next(parse(f"<a:> <a:> {turtle} .", RdfFormat.TURTLE, lenient=True)).object)


def node_of(key: str) -> Node:
    if key.startswith(LITERAL_START):
        return literal_of(key)
    return BlankNode(key[2:]) if key.startswith("_:") else NamedNode(key)


def best_labels[Key](
    found: Iterable[tuple[Key, str, Literal]], language: str, preferred: Sequence[str] = ()
) -> dict[Key, str]:
    """Each subject's label: by the preferred predicates, the language, English, then the usual predicates."""
    rank = {iri: place for place, iri in enumerate(dict.fromkeys([*preferred, *LABEL_PREDICATES]))}
    wanted = language.partition("-")[0]
    best: dict[Key, Any] = {}
    for subject, predicate, literal in found:
        if predicate in rank and literal.value.strip():
            tag = literal.language or "en"
            main = tag.partition("-")[0]
            fit = (
                main != wanted,
                main != wanted and main != "en",
                rank[predicate],
                tag != language,
                tag != main,
            )
            label = predicate not in preferred, *fit, tag, literal.value
            best[subject] = min(label, best.get(subject, label))
    return {subject: label[-1] for subject, label in best.items()}


def iri_of_name(name: str, base: str) -> str:
    return base + quote(name, safe="", errors="surrogateescape")


def iri_of_id(plain_id: str, base: str) -> str:
    """An accent is the same whether it is saved within its letter or after it."""
    return iri_of_name(unicodedata.normalize("NFC", plain_id), base)


def id_of_iri(iri: str, base: str | None) -> str | None:
    """The plain id behind an IRI under `base`, or the name that it has in a property graph, else None."""
    for start in NODE_LABEL, RELATIONSHIP_TYPE, NODE_PROPERTY, base:
        if start is not None and iri.startswith(start):
            name = unquote(iri[len(start) :])
            return name if iri_of_name(name, start) == iri else None
    return None


def split_iri(iri: str) -> tuple[str, str]:
    """The namespace and the last part."""
    cut = max(iri.rstrip("/#").rfind(mark) for mark in "/#")
    cut = cut if cut >= 0 else iri.rfind(":")
    return iri[: cut + 1], iri[cut + 1 :]


def tagged(value: str, language: str, direction: BaseDirection | None = None) -> Literal:
    """Also takes tags that Turtle allows and BCP 47 does not, such as Wikidata's zh-classical."""
    if not language:
        return Literal(value)
    if not re.fullmatch(r"[A-Za-z]+(-[A-Za-z0-9]+)*", language):
        raise ValueError("expected letters, digits and hyphens, as in en-US")
    try:
        return Literal(value, language=language, direction=direction)
    except ValueError:  # only a lenient parser makes such a literal
        text = f"{Literal(value)}@{language}{f'--{direction}' if direction else ''}"
        return literal_of(text)


def to_rdflib(term: Node) -> rdflib.term.Identifier:
    if isinstance(term, Literal) and term.language:
        return rdflib.Literal(term.value, lang=term.language)
    if isinstance(term, Literal):
        datatype = None if term.datatype.value == XSD + "string" else term.datatype.value
        return rdflib.Literal(term.value, datatype=datatype, normalize=False)
    if isinstance(term, NamedNode):
        return rdflib.URIRef(term.value)
    encoded = re.fullmatch(_ENCODED_LABEL + "((?:[0-9a-f]{2})+)", term.value)
    return rdflib.BNode(bytes.fromhex(encoded[1]).decode(errors="replace") if encoded else term.value)


def from_rdflib(node: rdflib.term.Node) -> Term:
    """Raises ValueError for what RDF does not allow, which rdflib lets through."""
    if isinstance(node, rdflib.URIRef):
        return NamedNode(str(node))
    if isinstance(node, rdflib.BNode):
        plain = re.fullmatch(r"[A-Za-z0-9_]+", node)
        return BlankNode(str(node) if plain else _ENCODED_LABEL + node.encode().hex())
    if isinstance(node, rdflib.Literal):
        if node.datatype:
            return Literal(str(node), datatype=NamedNode(str(node.datatype)))
        return tagged(str(node), node.language or "")
    raise ValueError("not an IRI, a blank node or a literal")
