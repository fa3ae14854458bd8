"""From what a user names to the adapter for it."""

import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import pyoxigraph

from kbsparql.errors import SourceError, UsageError, WriteError
from kbsparql.store import json_ld, rdf_file, rdf_xml, table_file, text
from kbsparql.store.bolt.address import database_address, is_database
from kbsparql.store.bolt.store import GraphDatabase
from kbsparql.store.endpoint.address import address_of, is_endpoint
from kbsparql.store.endpoint.store import Endpoint
from kbsparql.store.file_target import FileTarget
from kbsparql.store.oxigraph import OxigraphFolder, OxigraphStore
from kbsparql.store.protocol import Store, Target
from kbsparql.store.rdf_file import RdfFile
from kbsparql.store.read_options import DEFAULTS, ReadOptions
from kbsparql.store.remote.url import has_scheme
from kbsparql.store.stand_in import StandIn
from kbsparql.store.table import Table
from kbsparql.store.table_file import TableFile
from kbsparql.store.table_frame import TableFrame
lazy from kbsparql.store.rdflib_graph import RdflibGraph

_NEAR_MISSES = {
    ("ndjson", "ndjsonld", "jsonl"): f"a JSON document a line. {json_ld.MAKE_ONE_DOCUMENT}",
    ("owx", "ofn", "omn", "obo"): f"an ontology in a syntax that is not RDF. {rdf_xml.SAVE_AS_RDF}",
    ("xlsx", "xls", "ods"): "a spreadsheet. Save it as CSV",
    ("zip", "tar", "tgz", "7z", "zst"): "an archive. Unpack it first",
}


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def is_store_object(given: object) -> bool:
    rdflib = sys.modules.get("rdflib")  # slow to import, and whoever has a Graph has imported it
    return isinstance(given, pyoxigraph.Store) or (rdflib is not None and isinstance(given, rdflib.Graph))


def is_frame(given: object) -> bool:
    pandas = sys.modules.get("pandas")  # no dependency, and whoever has a DataFrame has imported it
    return pandas is not None and isinstance(given, pandas.DataFrame)


def _live(given: Any) -> Any:
    """The adapter for a store object."""
    if not is_store_object(given):
        raise UsageError(
            f"Expected a path, a URL, a SPARQLWrapper, a pyoxigraph.Store or an rdflib graph, "
            f"not a {type(given).__name__}."
        )
    return OxigraphStore(given) if isinstance(given, pyoxigraph.Store) else RdflibGraph(given)


def _path(given: Any) -> Path:
    if scheme := has_scheme(given):
        raise SourceError(
            f"kbsparql cannot use this {scheme[0]}/ address. "
            "Give a server as the text of its http(s), bolt or neo4j URL."
        )
    return Path(given).expanduser()


def open_store(given: object, number: int = 0, options: ReadOptions = DEFAULTS) -> Store:
    """`number` keeps its blank nodes apart from those of other files."""
    if isinstance(given, StandIn):
        return given.opened(number, options)
    if is_endpoint(given):
        return Endpoint(address_of(given), options.graphs)
    if is_database(given):
        return GraphDatabase(database_address(given))
    if is_frame(given):
        return TableFrame(given, number, options)
    if not is_path(given):
        return _live(given)
    path = _path(given)
    if not path.exists():
        raise SourceError(f"There is no file or store folder {path}.")
    if path.is_dir():
        return OxigraphFolder(path).check()
    extension = text.extension(path)
    if extension in rdf_file.FORMATS:
        return RdfFile(path, number, options)
    if extension in table_file.EXTENSIONS:
        return TableFile(path, number, options)
    for extensions, advice in _NEAR_MISSES.items():
        if extension in extensions:
            raise SourceError(f"Cannot read {path}: it is {advice}.")
    known = ", ".join(f".{name}" for name in (*rdf_file.FORMATS, *table_file.EXTENSIONS))
    raise SourceError(f"The name {path} does not tell its format. Use one of {known}, plain or compressed.")


def open_target(
    given: object, sources: Sequence[Store], dry_run: bool = False
) -> AbstractContextManager[Target]:
    """For a new run. Raises WriteError before any work for a target that cannot be written."""
    if is_endpoint(given):
        address = address_of(given)
        known = (store for store in sources if isinstance(store, Endpoint) and store.address == address)
        return (next(known, None) or Endpoint(address)).opened(to_write=not dry_run)
    if is_database(given):
        return nullcontext(GraphDatabase(database_address(given)).checked(to_write=not dry_run))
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


def with_update_url(given: object, update_url: str | None) -> object:
    """A server becomes its address, which is safe to print."""
    if is_endpoint(given):
        return address_of(given, update_url)
    if update_url is not None:
        raise UsageError("--update-url goes with an endpoint that is written to, and none is named.")
    return database_address(given) if is_database(given) else given


def open_kept(given: object, to_write: bool, update_url: str | None = None) -> AbstractContextManager[Target]:
    """For the runs that an existing store or file keeps."""
    store: Any = open_store(with_update_url(given, update_url))
    if isinstance(store, Endpoint):
        return store.opened(to_write)
    if isinstance(store, Table):
        raise UsageError(
            f"{store.name} is a table, which holds no runs. Name the store or file that they went to."
        )
    if isinstance(store, RdfFile):
        return nullcontext(FileTarget(store.path, to_write))
    return store.opened(lock=to_write) if isinstance(store, OxigraphFolder) else nullcontext(store)
