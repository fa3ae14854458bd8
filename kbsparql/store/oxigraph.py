"""Oxigraph stores: a user's object, or a folder."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyoxigraph
from pyoxigraph import DefaultGraph, Quad

from kbsparql import terms
from kbsparql.errors import SourceError, WriteError
from kbsparql.store import text


def _data(quads: Sequence[Quad]) -> str:
    return "\n".join(
        f"{quad.triple} ."
        if isinstance(quad.graph_name, DefaultGraph)
        else f"GRAPH {quad.graph_name} {{ {quad.triple} }}"
        for quad in quads
    )


class OxigraphStore:
    def __init__(self, store: pyoxigraph.Store, name: str = "the Oxigraph store") -> None:
        self._store, self.name = store, name
        self.prefixes: dict[str, str] = {}

    def engine(self) -> pyoxigraph.Store:
        return self._store

    def quads(self) -> Iterator[Quad]:
        return iter(self._store)

    def version(self) -> Hashable:
        return sum(map(hash, self._store))  # Oxigraph tells nobody of changes

    def our_quads(self) -> list[Quad]:
        graphs = [graph for graph in self._store.named_graphs() if terms.is_ours(graph)]
        found = (quad for graph in graphs for quad in self._store.quads_for_pattern(None, None, None, graph))
        return list(filter(terms.is_our_output, found))

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        try:
            # One update is one transaction.
            self._store.update(f"DELETE DATA {{ {_data(remove)} }}; INSERT DATA {{ {_data(add)} }}")
        except (OSError, RuntimeError) as error:
            raise WriteError(f"Cannot write to {self.name}: {error}") from error


class OxigraphFolder:
    """Read without a lock, so that it is never created, changed or kept from others by reading."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        self._writer: pyoxigraph.Store | None = None
        self.prefixes: dict[str, str] = {}

    def check(self) -> "OxigraphFolder":
        if not (self.path / "CURRENT").is_file():
            raise SourceError(
                f"{self.path} is a folder, but not an Oxigraph store. For RDF files, name the files."
            )
        return self

    def _unreadable(self, error: Exception) -> SourceError:
        return SourceError(
            f"Cannot read the Oxigraph store {self.path}. Is another program writing to it? ({error})"
        )

    def engine(self) -> pyoxigraph.Store:
        try:
            # A reader beside a writer, even our own, can lose its files to compaction.
            return pyoxigraph.Store.read_only(str(self.path)) if self._writer is None else self._writer
        except (OSError, RuntimeError) as error:
            raise self._unreadable(error) from error

    def quads(self) -> Iterator[Quad]:
        try:
            yield from self.engine()
        except (OSError, RuntimeError) as error:
            raise self._unreadable(error) from error

    def version(self) -> Hashable:
        return frozenset(map(text.file_version, self.path.iterdir()))

    def _open_writer(self) -> pyoxigraph.Store:
        try:
            self._writer = pyoxigraph.Store(str(self.path)) if self._writer is None else self._writer
        except (OSError, RuntimeError) as error:
            cause = (
                "it is open for writing elsewhere. Close it there first." if "LOCK" in str(error) else error
            )
            raise WriteError(f"Cannot write to the Oxigraph store {self.path}: {cause}") from error
        return self._writer

    @contextmanager
    def locked(self) -> Iterator["OxigraphFolder"]:
        """Open for writing while the block lasts. An empty folder becomes a store once it is used."""
        if any(self.path.iterdir()):
            self.check()._open_writer()
        try:
            yield self
        finally:
            self._writer = None  # there is no close(): the lock goes with the last reference

    def our_quads(self) -> list[Quad]:
        return OxigraphStore(self._open_writer(), self.name).our_quads()

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        OxigraphStore(self._open_writer(), self.name).change(remove, add)
