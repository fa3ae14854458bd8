"""RDF files, as a source and as a place to write."""

import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO
from xml.parsers import expat

import pyoxigraph
from pyoxigraph import BlankNode, DefaultGraph, Quad, RdfFormat, Triple

from kbsparql import terms
from kbsparql.errors import SourceError
from kbsparql.store import text

FORMATS = {
    "ttl": RdfFormat.TURTLE,
    "nt": RdfFormat.N_TRIPLES,
    "nq": RdfFormat.N_QUADS,
    "trig": RdfFormat.TRIG,
    "n3": RdfFormat.N3,
    "rdf": RdfFormat.RDF_XML,
    "owl": RdfFormat.RDF_XML,
    "xml": RdfFormat.RDF_XML,
    "jsonld": RdfFormat.JSON_LD,
    "json": RdfFormat.JSON_LD,
}
OUR_PREFIXES = {name: terms.WELL_KNOWN_PREFIXES[name] for name in ("kb", "rdf", "prov", "xsd")}


class _CheckedXml:
    """Passes XML on a line at a time, through expat.

    Oxigraph's RDF/XML parser reports no line, and takes a cut-off document for a whole one.
    """

    def __init__(self, file: TextIO) -> None:
        self._file, self._expat, self._ended = file, expat.ParserCreate(), False
        self.line = 1

    def read(self, size: int) -> str:
        piece = self._file.readline(size)
        if not self._ended:
            self._ended = not piece
            self._expat.Parse(piece, self._ended)
            self.line = self._expat.CurrentLineNumber - piece.endswith("\n")
        return piece


class RdfFile:
    """Blank nodes are numbered in order of appearance, and kept apart by the file's `number`."""

    def __init__(self, path: Path, number: int = 0, base: str | None = None) -> None:
        self.path, self.name = path, str(path)
        self.prefixes: dict[str, str] = {}
        self.format, self._number = FORMATS[text.extension(path)], number
        self._base = base or path.resolve().as_uri()

    def version(self) -> Hashable:
        return text.file_version(self.path)

    def quads(self) -> Iterator[Quad]:
        counter = itertools.count()
        renamed: dict[BlankNode, BlankNode] = defaultdict(
            lambda: BlankNode(f"f{self._number}b{next(counter)}")
        )

        def rename(term: Any) -> Any:
            if type(term) is Triple:
                return Triple(*map(rename, term))
            return renamed[term] if type(term) is BlankNode else term

        is_n3 = self.format == RdfFormat.N3
        for quad in self._parse():
            graph = quad.graph_name
            if is_n3 and type(graph) is not DefaultGraph:
                continue  # a formula quotes its triples
            if (
                type(quad.subject) is BlankNode
                or type(quad.object) in (BlankNode, Triple)
                or type(graph) is BlankNode
            ):
                quad = Quad(rename(quad.subject), quad.predicate, rename(quad.object), rename(graph))
            yield quad

    def _parse(self) -> Iterator[Quad]:
        with text.reading(self.path) as file:
            stream: Any = _CheckedXml(file) if self.format == RdfFormat.RDF_XML else file
            try:
                parser = pyoxigraph.parse(stream, self.format, base_iri=self._base)
                yield from parser
                self.prefixes = parser.prefixes
            except expat.ExpatError as error:
                raise self._invalid(error.lineno, expat.ErrorString(error.code)) from error
            except SyntaxError as error:
                cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)
                if "LoadDocumentCallback" in cause:
                    cause = (
                        "its @context is remote, and kbsparql fetches nothing. Put the context in the file"
                    )
                raise self._invalid(error.lineno or getattr(stream, "line", None), cause) from error

    def _invalid(self, line: int | None, cause: str) -> SourceError:
        place = f"{self.path}, line {line}" if line else self.path
        return SourceError(f"{place}: cannot be read as {self.format.name}: {cause}.")


def serialize(quads: Iterable[Quad], format: RdfFormat) -> bytes:
    """Graph by graph. A format without named graphs takes only the default graph."""
    by_graph = defaultdict(list)
    for quad in quads:
        by_graph[quad.graph_name].append(quad)
    content = itertools.chain.from_iterable(by_graph.values())
    return pyoxigraph.serialize(content, format=format, prefixes=OUR_PREFIXES) or b""
