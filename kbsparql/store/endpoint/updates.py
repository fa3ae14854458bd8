"""A difference as SPARQL Update operations. Each may be repeated without harm."""

import itertools
from collections.abc import Iterable, Iterator

from pyoxigraph import DefaultGraph, Literal, Quad

from kbsparql import terms
from kbsparql.store import vocabulary as kb
from kbsparql.store.endpoint import syntax
from kbsparql.store.endpoint.difference import Difference

TRIPLES_PER_OPERATION = 1000
_CHARACTERS_PER_OPERATION = 500_000
_STRING = Literal("").datatype


def _triples(quads: Iterable[Quad], both_strings: bool) -> Iterator[str]:
    for quad in quads:
        text = f"{quad.subject} {quad.predicate} {syntax.written(quad.object)}"
        yield text
        if both_strings and isinstance(quad.object, Literal) and quad.object.datatype == _STRING:
            yield f"{text}^^{_STRING}"


def _blocks(triples: Iterable[str]) -> Iterator[str]:
    block: list[str] = []
    size = 0
    for triple in triples:
        if block and (len(block) == TRIPLES_PER_OPERATION or size + len(triple) > _CHARACTERS_PER_OPERATION):
            yield " .\n".join(block)
            block, size = [], 0
        block.append(triple)
        size += len(triple)
    yield " .\n".join(block)


def data(verb: str, quads: Iterable[Quad], both_strings: bool = False) -> Iterator[str]:
    """both_strings: also name each string with its datatype, which to Virtuoso is another term."""
    in_order = sorted(quads, key=lambda quad: str(quad.graph_name))
    for graph, group in itertools.groupby(in_order, lambda quad: quad.graph_name):
        for block in _blocks(_triples(group, both_strings)):
            inner = block if isinstance(graph, DefaultGraph) else f"GRAPH {graph} {{ {block} }}"
            yield f"{verb} DATA {{ {inner} }}"


def operations(difference: Difference, both_strings: bool) -> Iterator[str]:
    """Our records come before the ones that they replace go, and a run is called one last of all."""
    added = difference.added.values()
    ours = [quad for quad in added if terms.is_ours(quad.subject)]
    yield from data("INSERT", (quad for quad in ours if quad.object != kb.RUN))
    yield from data("DELETE", difference.removed.values(), both_strings)
    yield from data("INSERT", (quad for quad in added if not terms.is_ours(quad.subject)))
    yield from data("INSERT", (quad for quad in ours if quad.object == kb.RUN))
