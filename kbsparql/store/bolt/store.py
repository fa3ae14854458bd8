"""A property-graph database as a source, and as a place to keep runs."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

from pyoxigraph import NamedNode, Quad

from kbsparql import terms
from kbsparql.options import DEFAULT_BASE
from kbsparql.store import vocabulary as kb
from kbsparql.store.bolt import pages, writing
from kbsparql.store.bolt.address import DatabaseAddress
from kbsparql.store.bolt.holdings import Holdings, read_head, read_pages
from kbsparql.store.bolt.reading import Reading, counts
from kbsparql.store.bolt.transaction import transaction


def _in_own_graph(node: NamedNode, quads: list[Quad]) -> Iterator[Quad]:
    """Where an RDF store has the record, so that the same queries find it."""
    graph: Any = kb.REVIEWS_GRAPH
    if terms.is_ours(node, terms.RUN):
        graph = NamedNode(terms.RUN + node.value.removeprefix(terms.RUN).partition(":")[0])
    elif not terms.is_ours(node, terms.REVIEW):
        graph = next((it.object for it in quads if it.predicate in (kb.GENERATED_BY, kb.FROM_RUN)), graph)
    return (Quad(node, quad.predicate, quad.object, graph) for quad in quads)


class GraphDatabase:
    has_graphs = has_triple_terms = False

    def __init__(self, address: DatabaseAddress) -> None:
        self.address, self.name = address, str(address)
        self.prefixes = {
            "id": DEFAULT_BASE,
            "label": terms.NODE_LABEL,
            "property": terms.NODE_PROPERTY,
            "": terms.RELATIONSHIP_TYPE,
        }
        self._holdings: Holdings | None = None

    def quads(self, with_runs: bool = True) -> Iterator[Quad]:
        """Reviews always come along."""
        with transaction(self.address) as tx:
            yield from Reading(tx, read_head(tx, self.address.keys).keys).everything()
            if with_runs:
                for record in Holdings.read(tx, self.address.keys).records.items():
                    yield from _in_own_graph(*record)
            else:
                for page in read_pages(tx, terms.REVIEW.removeprefix(terms.KB)).items():
                    yield from pages.quads_in(*page)

    def version(self) -> Hashable:
        """Misses the user's edits that keep the numbers of nodes and relationships."""
        with transaction(self.address) as tx:
            return counts(tx), read_head(tx, self.address.keys).revision

    def checked(self, to_write: bool) -> GraphDatabase:
        """So that missing rights show before the search."""
        if to_write:
            with transaction(self.address, to_write=True) as never_committed:
                writing.lock(never_committed, read_head(never_committed, self.address.keys).keys)
        return self

    def refresh(self) -> None:
        self._holdings = None

    @property
    def _held(self) -> Holdings:
        if self._holdings is None:
            with transaction(self.address) as tx:
                self._holdings = Holdings.read(tx, self.address.keys)
        return self._holdings

    def about(self, subjects: Collection[NamedNode]) -> Iterator[Quad]:
        theirs = {node for node in subjects if not terms.is_ours(node)}
        for node in set(subjects) - theirs:
            yield from self._held.records.get(node, ())
        if theirs:
            with transaction(self.address) as tx:
                yield from Reading(tx, read_head(tx, self.address.keys).keys).about(theirs)

    def having(self, predicate: NamedNode, object: NamedNode | None = None) -> Iterator[Quad]:
        """Only among kbsparql's records."""
        found = (it for quads in self._held.records.values() for it in quads if it.predicate == predicate)
        return found if object is None else (quad for quad in found if quad.object == object)

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        held = self._held
        self.refresh()
        with transaction(self.address, to_write=True) as tx:
            writing.write(tx, held, remove, add)
