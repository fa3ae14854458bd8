"""Writing an update's change to its source."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from pyoxigraph import DefaultGraph, Literal, Quad, Triple

from kbsparql.errors import WriteError
from kbsparql.store.bolt.store import GraphDatabase
from kbsparql.store.change import Change, canonical_quads
from kbsparql.store.literals import is_typed
from kbsparql.store.opening import is_store_object
from kbsparql.store.oxigraph import OxigraphFolder, OxigraphStore
from kbsparql.store.protocol import Stepping, Target
from kbsparql.store.quads import in_graph, with_object
from kbsparql.store.rdf_file import RdfFile
from kbsparql.store.source import Source
from kbsparql.store.table import Table
from kbsparql.store.union import Union


def check_updatable(source: Source) -> None:
    if len(source.stores) > 1:
        raise WriteError(f"An update goes to one store, and {source.name} are several. Connect to one alone.")
    if isinstance(source.stores[0], GraphDatabase):
        raise WriteError(f"Cannot update {source.name} with SPARQL. Change a graph database with Cypher.")
    if isinstance(source.stores[0], RdfFile | Table):
        raise WriteError(
            f"Cannot update {source.name}: kbsparql never rewrites a file or table. Load it into an Oxigraph "
            "store or an rdflib graph, and connect to that."
        )


def may_change_unnoticed(source: Source) -> bool:
    """A server's version may miss an edit, and a difference to a stale copy would be wrong."""
    return not (is_store_object(source.only()) or isinstance(source.stores[0], OxigraphFolder))


def write(source: Source, change: Change) -> Callable[[Any], Hashable]:
    """All or nothing. Raises WriteError.

    Returns what tells the source's new version from the one that it had just before.
    """
    with source.target(source.only(), dry_run=False) as target:
        assert target is not None
        _check_fit(change.added, target)
        is_canonical = isinstance(target, OxigraphStore | OxigraphFolder)
        target.change(*(change if is_canonical else _as_spelt_in(target, change)))
    if isinstance(target, Stepping):
        step = target.version_step(change)
        return lambda before: (before[0] + step,)
    return lambda _: source.version()


def agrees(source: Source, union: Union, triples: list[Triple]) -> bool:
    """Whether a copy of a store object still has these triples in just the graphs that the store does."""
    store: Any = source.stores[0]
    wanted = {quad.triple for quad in canonical_quads(list(map(in_graph, triples)))}
    # rdflib may spell a value otherwise.
    patterns = {(s, p, None if is_typed(o) or isinstance(o, Triple) else o) for s, p, o in wanted}
    held = canonical_quads([quad for pattern in patterns for quad in store.matching(*pattern)])
    copied = {quad for triple in wanted for quad in union.matching(*triple)}
    return copied == {quad for quad in held if quad.triple in wanted}


def _check_fit(added: list[Quad], target: Target) -> None:
    for quad in added:
        value = quad.object
        if not target.has_graphs and not isinstance(quad.graph_name, DefaultGraph):
            raise WriteError(
                f"Cannot write to the graph {quad.graph_name}: {target.name} has no named graphs. Leave out "
                "GRAPH, or use a store that has them, such as an rdflib.Dataset."
            )
        is_rdf_12 = isinstance(value, Triple) or (isinstance(value, Literal) and value.direction is not None)
        if is_rdf_12 and not target.has_triple_terms:
            raise WriteError(f"Cannot write {quad.triple}: {target.name} does not keep RDF 1.2.")


def _as_spelt_in(target: Target, change: Change) -> Change:
    """An update sees 1 where the target may have "01"^^xsd:int, and must remove or move just that."""
    typed = [quad for quad in change.quads if is_typed(quad.object)]
    if matching := getattr(target, "matching", None):
        found = (matching(*pair, None) for pair in {(quad.subject, quad.predicate) for quad in typed})
    else:
        found = (target.having(predicate) for predicate in {quad.predicate for quad in typed})
    held = [quad for quads in found for quad in quads if is_typed(quad.object)]
    spellings: dict[Triple, list[Any]] = defaultdict(list)
    for quad, seen in zip(held, canonical_quads(held), strict=True):
        spellings[seen.triple].append(quad.object)

    def spelt(quad: Quad) -> list[Quad]:
        return [
            with_object(quad, value) for value in dict.fromkeys(spellings.get(quad.triple, [quad.object]))
        ]

    return Change(
        [it for quad in change.removed for it in spelt(quad)], [spelt(it)[0] for it in change.added]
    )
