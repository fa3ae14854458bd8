"""A taxonomy as SKOS."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyoxigraph
from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, RdfFormat

from kbsparql import atomic, terms
from kbsparql.errors import SourceError, UsageError, WriteError
from kbsparql.store import text
from kbsparql.store import vocabulary as kb
from kbsparql.store.rdf_file import FORMATS, RdfFile
from kbsparql.store.records import described
from kbsparql.store.remote.url import has_scheme
from kbsparql.tasks.taxonomy import Concept

_PREFIXES = {name: terms.WELL_KNOWN_PREFIXES[name] for name in ("kb", "rdfs", "skos")}
_MEMBER = NamedNode(terms.RDFS + "member")


def _skos(name: str) -> NamedNode:
    return NamedNode(_PREFIXES["skos"] + name)


def _digest(lines: Iterable[Any]) -> str:
    return hashlib.sha256("\n".join(sorted(map(str, lines))).encode()).hexdigest()


def _serialized(quads: Iterable[Quad], format: RdfFormat) -> bytes:
    ordered = sorted(quads, key=str)
    return pyoxigraph.serialize(ordered, format=format, prefixes=_PREFIXES) or b""


@dataclass(frozen=True)
class Taxonomy:
    """concepts: each before those below it. names: private to the command line."""

    concepts: list[Concept]
    names: Any = field(repr=False, compare=False)

    def _described(self) -> Iterator[Quad]:
        # Named after its content, so that two taxonomies in one store do not run together.
        scheme, graph = NamedNode(terms.TAXONOMY + _digest(self.concepts)[:12]), DefaultGraph()
        node = {concept.id: NamedNode(f"{scheme.value}:{concept.id}") for concept in self.concepts}
        tops = [(_skos("hasTopConcept"), node[it.id]) for it in self.concepts if it.parent is None]
        yield from described(scheme, graph, [(kb.TYPE, _skos("ConceptScheme")), *tops])
        for concept in self.concepts:
            children = [it for it in self.concepts if it.parent == concept.id]
            below = {member for child in children for member in child.members}
            note = (
                f"The label is true of {concept.share:.0%} of its {concept.size:,} members, and of "
                f"{concept.share_elsewhere:.0%} of the others beside them."
            )
            values: list[tuple[NamedNode, Any]] = [
                (kb.TYPE, _skos("Concept")),
                (_skos("inScheme"), scheme),
                (_skos("notation"), concept.id),
                (_skos("prefLabel"), concept.label),
                (_skos("scopeNote"), note),
                (_skos("broader"), node[concept.parent])
                if concept.parent
                else (_skos("topConceptOf"), scheme),
                *((_skos("narrower"), node[child.id]) for child in children),
                *((_MEMBER, it) for it in concept.members if isinstance(it, NamedNode) and it not in below),
            ]
            yield from described(node[concept.id], graph, values)

    def quads(self) -> list[Quad]:
        """With a fingerprint of the rest, which shows whether anyone has edited them."""
        quads = list(self._described())
        return [*quads, Quad(quads[0].subject, kb.FINGERPRINT, Literal(_digest(quads)))]

    def turtle(self) -> str:
        return _serialized(self.quads(), RdfFormat.TURTLE).decode()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the SKOS, whole or not at all. The name's ending gives the format."""
        path = replaceable(path)
        with atomic.replacing(path) as raw, text.packing(raw, path) as file:
            file.write(_serialized(self.quads(), FORMATS[text.extension(path)]))


def replaceable(given: str | os.PathLike[str]) -> Path:
    """Raises unless it is new, empty, or a taxonomy exactly as it was written."""
    if has_scheme(given) or text.extension(path := Path(given).expanduser()) not in FORMATS:
        raise UsageError("A taxonomy is written to an RDF file. End its name in .ttl, .nt, .rdf or .jsonld.")
    atomic.check_writable(path)
    if path.exists() and path.stat().st_size and not _is_unchanged(path):
        raise WriteError(f"{path} is not a taxonomy as kbsparql wrote it, so it is not overwritten.")
    return path


def _is_unchanged(path: Path) -> bool:
    try:
        quads = list(RdfFile(path).quads())
        with text.reading(path) as file:
            content = file.read()
    except SourceError:
        return False
    stamps = [quad.object for quad in quads if quad.predicate == kb.FINGERPRINT]
    rest = _digest(quad for quad in quads if quad.predicate != kb.FINGERPRINT)
    # Parsers drop comments, so the text is compared too.
    return stamps == [Literal(rest)] and content == _serialized(quads, FORMATS[text.extension(path)]).decode()
