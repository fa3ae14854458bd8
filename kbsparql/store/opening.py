"""From what a user names to the adapter for it."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import pyoxigraph

from kbsparql.errors import SourceError, UsageError, WriteError
from kbsparql.options import DEFAULT_BASE
from kbsparql.store import rdf_file, table_file, text
from kbsparql.store.file_target import FileTarget
from kbsparql.store.oxigraph import OxigraphFolder, OxigraphStore
from kbsparql.store.protocol import Store, Target
from kbsparql.store.rdf_file import RdfFile
from kbsparql.store.table_file import TableFile


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def is_store_object(given: object) -> bool:
    rdflib = sys.modules.get("rdflib")  # slow to import, and whoever has a Graph has imported it
    return isinstance(given, pyoxigraph.Store) or (rdflib is not None and isinstance(given, rdflib.Graph))


def _live(given: Any) -> Any:
    """The adapter for a store object."""
    if not is_store_object(given):
        raise UsageError(
            f"Expected a path, a pyoxigraph.Store or an rdflib graph, not a {type(given).__name__}."
        )
    if isinstance(given, pyoxigraph.Store):
        return OxigraphStore(given)
    from kbsparql.store.rdflib_graph import RdflibGraph

    return RdflibGraph(given)


def _path(given: Any) -> Path:
    # The rest of the URL is not repeated, since it may hold a password.
    if scheme := re.match(r"[a-z][a-z0-9+]+://", str(given)):
        raise SourceError(f"kbsparql cannot use {scheme[0]} addresses. Export the graph to an RDF file.")
    return Path(given).expanduser()


def open_store(given: object, number: int = 0, base: str | None = None, id_base: str | None = None) -> Store:
    """`base` resolves relative IRIs and plain ids. Without it, `id_base` serves for the ids."""
    if not is_path(given):
        return _live(given)
    path = _path(given)
    if not path.exists():
        raise SourceError(f"There is no file or store folder {path}.")
    if path.is_dir():
        return OxigraphFolder(path).check()
    if text.extension(path) in rdf_file.FORMATS:
        return RdfFile(path, number, base)
    if text.extension(path) in table_file.EXTENSIONS:
        return TableFile(path, base or id_base or DEFAULT_BASE)
    known = ", ".join(f".{name}" for name in (*rdf_file.FORMATS, *table_file.EXTENSIONS))
    raise SourceError(f"The name {path} does not tell its format. Use one of {known}, plain or compressed.")


def open_target(
    given: object, sources: Sequence[Store], dry_run: bool = False
) -> AbstractContextManager[Target]:
    """For a new run. Raises WriteError before any work for a target that cannot be written."""
    if not is_path(given):
        return nullcontext(_live(given))
    path = _path(given)
    on_disk = [store for store in sources if isinstance(store, OxigraphFolder | RdfFile | TableFile)]
    same = next((store for store in on_disk if path.exists() and path.samefile(store.path)), None)
    if path.is_dir():
        folder = same if isinstance(same, OxigraphFolder) else OxigraphFolder(path)
        folder.check_writable()
        return folder.opened(lock=not dry_run)
    if same:
        raise WriteError(f"{path} is a source, and kbsparql never rewrites its input. Name another file.")
    if text.extension(path) in rdf_file.FORMATS:
        return nullcontext(FileTarget(path, to_write=True))
    raise WriteError(
        f"{path} is neither a store folder nor the name of an RDF file, such as predictions.trig. "
        "For a new store, create the empty folder first."
    )


def open_kept(given: object, to_write: bool) -> AbstractContextManager[Target]:
    """For the runs that an existing store or file keeps."""
    store: Any = open_store(given)
    if isinstance(store, TableFile):
        raise UsageError(
            f"{store.name} is a table, which holds no runs. Name the store or file that they went to."
        )
    if isinstance(store, RdfFile):
        return nullcontext(FileTarget(store.path, to_write))
    return store.opened(lock=to_write) if isinstance(store, OxigraphFolder) else nullcontext(store)
