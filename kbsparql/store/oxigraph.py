"""Oxigraph stores: a user's object, or a folder."""

import os
import re
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyoxigraph
from pyoxigraph import NamedNode, Quad

from kbsparql.errors import SourceError, WriteError
from kbsparql.store import text
from kbsparql.store.change import Change, canonical_quads
from kbsparql.store.transaction import remove_and_add

# What Oxigraph leaves when it is stopped while it creates a store.
_FALSE_START = re.compile(r"LOCK|LOG(\.old\.\d+)?|IDENTITY|MANIFEST-000001|\d+\.dbtmp")


class OxigraphStore:
    has_graphs = has_triple_terms = True

    def __init__(self, store: pyoxigraph.Store, name: str = "the Oxigraph store") -> None:
        self._store, self.name = store, name
        self.prefixes: dict[str, str] = {}

    def engine(self) -> pyoxigraph.Store:
        return self._store

    def quads(self) -> Iterator[Quad]:
        return iter(self._store)

    def version(self) -> Hashable:
        return sum(map(hash, self._store))  # Oxigraph tells nobody of changes

    @staticmethod
    def version_step(change: Change) -> int:
        """Spares the pass, and unlike it cannot take another thread's write for a part of this change."""
        return sum(map(hash, canonical_quads(change.added))) - sum(map(hash, change.removed))

    def refresh(self) -> None:
        pass

    def matching(self, subject: Any, predicate: Any, object: Any) -> Iterator[Quad]:
        return self._store.quads_for_pattern(subject, predicate, object)

    def about(self, subjects: Collection[NamedNode]) -> Iterator[Quad]:
        return (quad for node in subjects for quad in self._store.quads_for_pattern(node, None, None))

    def having(self, predicate: NamedNode, object: NamedNode | None = None) -> Iterator[Quad]:
        return self._store.quads_for_pattern(None, predicate, object)

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        try:
            remove_and_add(self._store, remove, add)
        except (OSError, RuntimeError) as error:
            raise WriteError(f"Cannot write to {self.name}: {error}") from error


class OxigraphFolder:
    """Read without a lock, so that it is never created, changed or kept from others by reading."""

    has_graphs = has_triple_terms = True

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        self._writer: pyoxigraph.Store | None = None
        self._reader: pyoxigraph.Store | None = None
        self._is_locking = False
        self.prefixes: dict[str, str] = {}

    def check(self) -> OxigraphFolder:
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

    def check_writable(self) -> None:
        if not os.access(self.path, os.W_OK):
            raise WriteError(f"Cannot write to the Oxigraph store {self.path}: permission denied.")

    @contextmanager
    def opened(self, lock: bool) -> Iterator[OxigraphFolder]:
        """A target while the block lasts. An empty folder becomes a store once it is written to."""
        self._is_locking = lock
        try:
            self.refresh()
            yield self
        finally:
            self._writer = self._reader = None  # there is no close(): the lock goes with the last reference

    def refresh(self) -> None:
        self._reader = None
        names = [path.name for path in self.path.iterdir()]
        if names and not ("LOCK" in names and all(map(_FALSE_START.fullmatch, names))):
            self.check()
            self._reader = self._open_writer() if self._is_locking else self.engine()

    def _found(self, look_up: Callable[[OxigraphStore], Iterator[Quad]]) -> Iterator[Quad]:
        if self._reader is None and not (self.path / "CURRENT").exists():
            return iter(())
        try:
            # A list, since an iterator left in a traceback would keep the lock.
            return iter(list(look_up(OxigraphStore(self.engine() if self._reader is None else self._reader))))
        except (OSError, RuntimeError) as error:
            raise self._unreadable(error) from error

    def about(self, subjects: Collection[NamedNode]) -> Iterator[Quad]:
        return self._found(lambda store: store.about(subjects))

    def having(self, predicate: NamedNode, object: NamedNode | None = None) -> Iterator[Quad]:
        return self._found(lambda store: store.having(predicate, object))

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        self._reader = self._open_writer()
        try:
            OxigraphStore(self._reader, self.name).change(remove, add)
        except WriteError as error:
            # The traceback would keep the store, and so its lock, for as long as the caller keeps the error.
            error.__cause__ = error.__context__ = None
            raise error.with_traceback(None) from None
        # Or each reader would replay the log. The change is safe there, so a full disk is no failure now.
        with suppress(OSError, RuntimeError):
            self._reader.flush()
