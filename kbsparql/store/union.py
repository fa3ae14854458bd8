"""A source as one Oxigraph store to query."""

from collections.abc import Iterator

import pyoxigraph
from pyoxigraph import DefaultGraph, Quad

from kbsparql import terms
from kbsparql.store.oxigraph import OxigraphFolder, OxigraphStore
from kbsparql.store.source import Source


def engine_of(source: Source) -> pyoxigraph.Store:
    """A store whose default graph is the union of the graphs that are read."""
    only = source.stores[0] if len(source.stores) == 1 and not source.graphs else None
    if isinstance(only, OxigraphStore | OxigraphFolder):
        engine = only.engine()
        if all(map(terms.is_ours, engine.named_graphs())):
            return engine
    # Oxigraph's own union repeats a triple for each graph, and overrides FROM.
    engine = pyoxigraph.Store()
    engine.bulk_extend(_with_union(source))
    return engine


def _with_union(source: Source) -> Iterator[Quad]:
    for quad, read in source.quads():
        if not isinstance(quad.graph_name, DefaultGraph):
            yield quad
        if read:
            yield Quad(quad.subject, quad.predicate, quad.object)
