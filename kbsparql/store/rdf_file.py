"""RDF files, as a source and as a place to write."""

import itertools
import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyoxigraph
from pyoxigraph import BlankNode, DefaultGraph, Quad, RdfFormat, Triple

from kbsparql import terms
from kbsparql.errors import SourceError
from kbsparql.store import json_ld, lenient, limits, rdf_xml, text
from kbsparql.store.feed import TURTLE_TRIPLE_TERM, XML_TRIPLE_TERM, Feed
from kbsparql.store.quads import by_graph
from kbsparql.store.read_options import DEFAULTS, ReadOptions
from kbsparql.store.text import ContentError

FORMATS = {
    "ttl": RdfFormat.TURTLE,
    "nt": RdfFormat.N_TRIPLES,
    "nq": RdfFormat.N_QUADS,
    "trig": RdfFormat.TRIG,
    "n3": RdfFormat.N3,
    "rdf": RdfFormat.RDF_XML,
    "rdfs": RdfFormat.RDF_XML,
    "owl": RdfFormat.RDF_XML,
    "xml": RdfFormat.RDF_XML,
    "jsonld": RdfFormat.JSON_LD,
    "json": RdfFormat.JSON_LD,
}
OUR_PREFIXES = {name: terms.WELL_KNOWN_PREFIXES[name] for name in ("kb", "rdf", "prov", "xsd")}

_NOT_RDF = {
    r"<!(?i:doctype html)|<html[\s>]": "it is a web page. Download the raw file",
    r"(Prefix|Ontology)\s*\(": f"it is OWL in functional syntax. {rdf_xml.SAVE_AS_RDF}",
    r"(Prefix|Ontology):\s": f"it is OWL in Manchester syntax. {rdf_xml.SAVE_AS_RDF}",
    r"format-version:\s": f"it is in the OBO format. {rdf_xml.SAVE_AS_RDF}",
}
_COMMENTS = re.compile(r"(\s|#.*)*+")
_XML = re.compile(r"<[?!]|<[\w:.-]+\s")
_JSON = re.compile(r"\{|\[\s*(\{|\]\s*$)")
# Real dumps have these, and only the lenient parser takes them.
_TOLERATED = re.compile(
    r"""(?<=["']@) [a-z]+(-[a-z0-9]+)*  # any language tag
    | (?<=xml:lang=["']) ([a-z]+(-[a-z0-9]+)*)? (?=["'])  # in XML also none
    | \\ud[89ab]\w\w \\ud[c-f]\w\w  # a surrogate pair""",
    re.IGNORECASE | re.VERBOSE,
)


def _format_of(start: str, named: RdfFormat) -> RdfFormat:
    """Ontology editors save every syntax as .owl."""
    code = start[_COMMENTS.match(start).end() :]  # type: ignore[union-attr]
    for pattern, cause in _NOT_RDF.items():
        if re.match(pattern, code):
            raise ContentError(cause)
    if named != RdfFormat.RDF_XML and code.startswith("<?xml "):
        raise ContentError("it is XML. End its name in .rdf")
    if named != RdfFormat.RDF_XML or _XML.match(code):
        return named
    return RdfFormat.JSON_LD if _JSON.match(code) else RdfFormat.TURTLE


class RdfFile:
    """Blank nodes are numbered in order of appearance, and kept apart by the file's `number`."""

    def __init__(
        self, path: Path, number: int = 0, options: ReadOptions = DEFAULTS, original: Path | None = None
    ) -> None:
        """original: where it is taken to lie, for its relative IRIs."""
        self.path, self.name, self.original = path, str(path), original or path
        self.prefixes: dict[str, str] = {}
        self.format, self._number, self._fetch = FORMATS[text.extension(path)], number, options.fetch
        # Without its extensions, so that copies in other formats name the same things.
        self._base = options.base or text.unpacked_name(self.original.resolve()).with_suffix("").as_uri()

    def version(self) -> Hashable:
        return text.file_version(self.path)

    def quads(self) -> Iterator[Quad]:
        given = itertools.count()
        try:
            try:
                yield from map(itemgetter(0), zip(self._read(), given, strict=False))
            except ContentError:
                if self.format == RdfFormat.JSON_LD or not self.path.is_file():  # a pipe is read once
                    raise
                yield from itertools.islice(self._read_again(), next(given), None)
        except ContentError as error:
            place = f"{self.name}, line {error.line}" if error.line else self.name
            raise SourceError(f"{place}: cannot be read as {self.format.name}: {error}.") from error

    def _read_again(self) -> Iterator[Quad]:
        """Slowly, to find the line of a fault, or to read past what only the strict parser refuses."""
        # Unchecked, the lenient parser would let an unclosed quote or IRI swallow the lines below it.
        deque(self._read(by_line=True, edit=lambda line: _TOLERATED.sub("en", line)), maxlen=0)
        return self._read(is_lenient=True)

    def _read(
        self, by_line: bool = False, is_lenient: bool = False, edit: Callable[[str], str] = str
    ) -> Iterator[Quad]:
        with text.reading(self.path) as file:
            pieces = text.Pieces(file, by_line)
            self.format = _format_of(pieces.start, FORMATS[text.extension(self.path)])
            try:
                if self.format == RdfFormat.JSON_LD:
                    document = json_ld.Document("".join(pieces), self.original, self._fetch)
                    parser = pyoxigraph.parse(document.text, self.format, base_iri=self._base, lenient=True)
                    yield from self._renamed(document.checked(parser), None)
                else:
                    if self.format == RdfFormat.RDF_XML:
                        feed: Any = Feed(rdf_xml.checked(map(edit, pieces)), XML_TRIPLE_TERM)
                    else:
                        feed = Feed(map(edit, pieces), TURTLE_TRIPLE_TERM)
                    parser = pyoxigraph.parse(feed, self.format, base_iri=self._base, lenient=is_lenient)
                    yield from self._renamed(map(lenient.checked, parser) if is_lenient else parser, feed)
                self.prefixes = {name: iri for name, iri in parser.prefixes.items() if terms.is_iri(iri)}
            except (SyntaxError, ContentError, lenient.InvalidTermError, MemoryError) as error:
                cause, line = _fault(error)
                raise ContentError(cause, line or pieces.line) from error

    def _renamed(self, quads: Iterable[Quad], feed: Feed | None) -> Iterator[Quad]:
        counter = itertools.count()
        renamed: dict[BlankNode, BlankNode] = defaultdict(
            lambda: BlankNode(f"f{self._number}b{next(counter)}")
        )

        def rename(term: Any) -> Any:
            if type(term) is Triple:
                return Triple(*map(rename, term))
            return renamed[term] if type(term) is BlankNode else term

        is_n3 = self.format == RdfFormat.N3
        for quad in quads:
            if feed:
                feed.is_between = True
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


def _fault(error: Exception) -> tuple[str, int | None]:
    """Its cause, and its line if it knows that."""
    if isinstance(error, MemoryError):
        if "buffer maximal size" not in str(error):
            raise error
        return limits.STATEMENT_TOO_LONG, None
    if not isinstance(error, SyntaxError):
        return str(error), getattr(error, "line", None)
    cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)
    if "already contains one root element" in cause:
        cause = f"it holds several JSON documents. {json_ld.MAKE_ONE_DOCUMENT}"
    return cause[:500], error.lineno


def serialize(quads: Iterable[Quad], format: RdfFormat) -> bytes:
    """Graph by graph. A format without named graphs takes only the default graph."""
    content = itertools.chain.from_iterable(by_graph(quads).values())
    return pyoxigraph.serialize(content, format=format, prefixes=OUR_PREFIXES) or b""
