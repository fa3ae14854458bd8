"""An RDF file as a place to keep runs. A change replaces it whole."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from pathlib import Path

from pyoxigraph import NamedNode, Quad, RdfFormat

from kbsparql import atomic
from kbsparql.errors import SourceError, WriteError
from kbsparql.store import records, text, vocabulary
from kbsparql.store.rdf_file import RdfFile, serialize

_IRI_OR_STRING = re.compile(r'<[^<>\s]*>|\\.|"(?:[^"\\]|\\.)*"')
_WITH_TRIPLE_TERMS = (RdfFormat.TURTLE, RdfFormat.TRIG, RdfFormat.N_TRIPLES, RdfFormat.N_QUADS)


class FileTarget:
    """to_write: refuse a file that holds anything but kbsparql's output."""

    def __init__(self, path: Path, to_write: bool) -> None:
        self._path, self._file, self._to_write = path, RdfFile(path), to_write
        self.name = str(path)
        self.has_graphs = self._file.format.supports_datasets
        self.has_triple_terms = self._file.format in _WITH_TRIPLE_TERMS
        self._version: Hashable = None
        self._quads: list[Quad] = []
        if to_write:
            atomic.check_writable(path)
        self.refresh()

    def refresh(self) -> None:
        version = self._file.version()
        if version != self._version:
            is_filled = version is not None and self._path.stat().st_size
            self._hold(self._read() if is_filled else [])
            self._version = version

    def _hold(self, quads: list[Quad]) -> None:
        self._quads = quads

    def _all(self) -> Iterable[Quad]:
        return self._quads

    def _read(self) -> list[Quad]:
        if not self._to_write:
            return list(self._file.quads())
        refusal = f"{self.name} holds something other than kbsparql's output, so it is not overwritten."
        try:
            quads = list(self._file.quads())
        except SourceError as error:
            raise WriteError(refusal) from error
        others = {
            quad
            for quad in quads
            if not vocabulary.is_our_output(quad) and quad.graph_name != vocabulary.ASSERTED_GRAPH
        }
        if others and others - {review.fact for review in records.reviews_in(quads)}:
            raise WriteError(refusal)
        if self._has_more_than(quads):
            raise WriteError(refusal)
        return quads

    def _has_more_than(self, quads: list[Quad]) -> bool:
        """Parsers drop comments, so a rewrite would too."""
        with text.reading(self._path) as file:
            if not quads:
                return file.read() != serialize([], self._file.format).decode()
            if self._file.format == RdfFormat.RDF_XML:
                return any("<!--" in line for line in file)
            return any("#" in line and "#" in _IRI_OR_STRING.sub("", line) for line in file)

    def about(self, subjects: Collection[NamedNode]) -> Iterator[Quad]:
        wanted = set(subjects)
        return (quad for quad in (self._quads if wanted else ()) if quad.subject in wanted)

    def having(self, predicate: NamedNode, object: NamedNode | None = None) -> Iterator[Quad]:
        found = (quad for quad in self._all() if quad.predicate == predicate)
        return found if object is None else (quad for quad in found if quad.object == object)

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        removed = set(remove)
        quads = dict.fromkeys([*(quad for quad in self._quads if quad not in removed), *add])
        self._replace([serialize(quads, self._file.format)])
        self._quads = list(quads)

    def _replace(self, texts: Iterable[bytes]) -> None:
        with atomic.replacing(self._path) as raw:
            with text.packing(raw, self._path) as file:
                file.writelines(texts)
            if self._file.version() != self._version:
                raise WriteError(f"Another program changed {self.name} meanwhile. Try again.")
        self._version = self._file.version()
