"""Targets of each kind, and a look at what one holds."""

from pathlib import Path

import pyoxigraph as ox
import rdflib
from handmade import short

from kbsparql.store.opening import open_store
from kbsparql.store.source import Source
from kbsparql.terms import WELL_KNOWN_PREFIXES as PREFIXES

FACTS = "<http://example.org/a> <http://example.org/p> <http://example.org/z> ."


def new_target(kind, folder):
    """A store with one fact of the user's, or the name of a file."""
    if "." in kind:
        return folder / kind
    if kind in ("dataset", "graph"):
        graph = rdflib.Dataset() if kind == "dataset" else rdflib.Graph()
        graph.parse(data=FACTS, format="nt")
        return graph
    store = ox.Store(str(folder / "store") if kind == "folder" else None)
    store.load(FACTS, ox.RdfFormat.N_TRIPLES)
    return folder / "store" if kind == "folder" else store


def quads(target):
    return set() if isinstance(target, Path) and not target.exists() else set(open_store(target).quads())


def contents(target):
    """The quads, and the named graphs, since an empty one has no quads."""
    if isinstance(target, rdflib.Dataset):
        return quads(target), {graph.identifier for graph in target.graphs()}
    is_store = isinstance(target, ox.Store) or (isinstance(target, Path) and target.is_dir())
    return quads(target), set(open_store(target).engine().named_graphs()) if is_store else None


def select(target, query):
    """Over all graphs at once, which is where a former statement would show if it could."""
    store = ox.Store()
    store.extend(quads(target))
    return list(map(tuple, store.query(query, prefixes=PREFIXES, use_default_graph_as_union=True)))


def current(target):
    rows = select(
        target,
        """SELECT ?s ?p ?o ?c { ?it kb:confidence ?c ; kb:evidence ?e ; prov:wasGeneratedBy ?run .
           { ?it a rdf:Statement ; rdf:subject ?s ; rdf:predicate ?p ; rdf:object ?o }
           UNION { ?it rdf:reifies <<( ?s ?p ?o )>> } }""",
    )
    found = {short(row[:3]): float(row[3].value) for row in rows}
    for marks in "a rdf:Statement } UNION { ?it rdf:reifies []", "kb:confidence []":
        assert len(select(target, f"SELECT ?it {{ {{ ?it {marks} }} }}")) == len(rows) == len(found)
    return found


def asserted(target):
    return set(map(short, select(target, "SELECT ?s ?p ?o { GRAPH kb:asserted { ?s ?p ?o } }")))


def facts(target, graphs=()):
    return {short(quad.triple) for quad in Source(target, graphs).facts()} - {"apz"}
