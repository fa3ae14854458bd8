"""Removing and adding quads in one transaction, which Oxigraph offers only through SPARQL Update."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyoxigraph
from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat

from kbsparql import terms
from kbsparql.store.quads import Graph, by_graph

_FETCH = NamedNode(terms.KB + "fetch")


def _holds_only(store: pyoxigraph.Store, graph: Graph, quads: list[Quad]) -> bool:
    return all(map(set(quads).__contains__, store.quads_for_pattern(None, None, None, graph)))


def _can_be_written(quads: list[Quad]) -> bool:
    """A store that was loaded leniently has IRIs and language tags that no text can name."""
    text = pyoxigraph.serialize(quads, format=RdfFormat.N_QUADS)
    try:
        return list(pyoxigraph.parse(text, RdfFormat.N_QUADS)) == quads
    except SyntaxError:
        return False


def _operations(verb: str, graph: Any, quads: list[Quad], fetched: list[Any]) -> Iterable[str]:
    """Quads that cannot be written out go to `fetched`, where the update looks them up."""

    def placed(triples: str, name: object) -> str:
        return triples if isinstance(graph, DefaultGraph) else f"GRAPH {name} {{ {triples} }}"

    written, start = [], len(fetched)
    fetches_all = isinstance(graph, BlankNode) or not _can_be_written(quads)
    for quad in quads:
        if fetches_all or "_:" in (triple := str(quad.triple)):  # no text names a store's blank node
            fetched.append(tuple(quad))
        else:
            written.append(triple)
    if written:
        yield f"{verb} DATA {{ {placed(' . '.join(written), graph)} }}"
    if rows := " ".join(map(str, range(start, len(fetched)))):
        names = "spo" if isinstance(graph, DefaultGraph) else "spog"
        binds = " ".join(f"BIND({_FETCH}(?row, {place}) AS ?{name})" for place, name in enumerate(names))
        yield f"{verb} {{ {placed('?s ?p ?o', '?g')} }} WHERE {{ VALUES ?row {{ {rows} }} {binds} }}"


def script_of(
    store: pyoxigraph.Store, remove: Sequence[Quad], add: Sequence[Quad]
) -> tuple[list[str], dict[NamedNode, Any]]:
    """The operations, and the functions that they call."""
    operations: list[str] = []
    fetched: list[Any] = []
    added = by_graph(add)
    for graph, quads in by_graph(remove).items():
        can_be_named = isinstance(graph, NamedNode) and terms.is_iri(graph.value)
        if can_be_named and graph not in added and _holds_only(store, graph, quads):
            operations.append(f"DROP SILENT GRAPH {graph}")
        else:
            operations += _operations("DELETE", graph, quads, fetched)
    for graph, quads in added.items():
        operations += _operations("INSERT", graph, quads, fetched)

    def fetch(row: Literal, place: Literal) -> Any:
        return fetched[int(row.value)][int(place.value)]

    return operations, {_FETCH: fetch} if fetched else {}


def run_script(store: pyoxigraph.Store, text: str, functions: dict[NamedNode, Any], **options: Any) -> None:
    if not functions:
        store.update(text)
        return
    # On the main thread Ctrl-C would be raised in a function, and Oxigraph would go on without that quad.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(store.update, text, custom_functions=functions, **options).result()


def remove_and_add(store: pyoxigraph.Store, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
    """Also drops the graphs that this empties."""
    if not remove:
        store.extend(add)
        return
    operations, functions = script_of(store, remove, add)
    run_script(store, ";\n".join(operations), functions)
