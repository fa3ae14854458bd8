"""Oxigraph stores: a user's object, or a folder."""

from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

import pyoxigraph
from pyoxigraph import DefaultGraph, Quad

from kbsparql import terms
from kbsparql.errors import SourceError, WriteError
from kbsparql.store import text


def _data(quads: Sequence[Quad]) -> str:
    return "\n".join(
        f"{quad.triple} ." if isinstance(quad.graph_name, DefaultGraph) else f"GRAPH {quad.graph_name} {{ {quad.triple} }}"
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
        self.prefixes: dict[str, str] = {}
        if not (path / "CURRENT").is_file():
            raise SourceError(f"{path} is a folder, but not an Oxigraph store. For RDF files, name the files.")

    def engine(self) -> pyoxigraph.Store:
        try:
            return pyoxigraph.Store.read_only(str(self.path))
        except (OSError, RuntimeError) as error:
            raise SourceError(f"Cannot open the Oxigraph store {self.path}: {error}") from error

    def quads(self) -> Iterator[Quad]:
        try:
            yield from self.engine()
        except (OSError, RuntimeError) as error:
            raise SourceError(f"Cannot read the Oxigraph store {self.path}: {error}") from error

    def version(self) -> Hashable:
        return frozenset(map(text.file_version, self.path.iterdir()))


def open_for_writing(path: Path) -> OxigraphStore:
    """Lock a store folder, or make an empty folder a store. The lock lasts as long as the result."""
    if any(path.iterdir()):
        OxigraphFolder(path)
    try:
        return OxigraphStore(pyoxigraph.Store(str(path)), str(path))
    except (OSError, RuntimeError) as error:
        cause = "it is open for writing elsewhere. Close it there first." if "lock" in str(error).lower() else error
        raise WriteError(f"Cannot write to the Oxigraph store {path}: {cause}") from error
