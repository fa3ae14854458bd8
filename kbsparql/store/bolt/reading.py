"""The user's nodes and relationships as triples."""

import functools
import logging
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pyoxigraph import NamedNode, Quad

from kbsparql import terms
from kbsparql.store import vocabulary as kb
from kbsparql.store.bolt import values
from kbsparql.store.bolt.keys import Identifier, Keys, term_if_keyed
from kbsparql.store.bolt.nodes import locate
from kbsparql.store.bolt.schema import LEDGER, OUR_TYPES
from kbsparql.store.bolt.transaction import Failure, Transaction

_NODES = "MATCH (n) RETURN elementId(n), labels(n), properties(n)"
# A row for each node, since the driver spends far more on a row than on an item of a list.
_RELATIONSHIPS = "MATCH (a) RETURN elementId(a), [(a)-[r]->(b) | [type(r), elementId(b)]]"
_EACH_NODE = "UNWIND $elements AS element MATCH (n) WHERE elementId(n) = element"
_CHANGED = "It may have been changed meanwhile. Try again"


@functools.lru_cache(1 << 16)
def _term(name: str, base: str) -> NamedNode:
    return NamedNode(terms.iri_of_name(name, base))


def counts(tx: Transaction) -> tuple[int, int]:
    """Of nodes and relationships. Neo4j answers these two forms from its statistics."""
    return tx.value("MATCH (n) RETURN count(n)"), tx.value("MATCH ()-[r]->() RETURN count(r)")


class Reading:
    def __init__(self, tx: Transaction, keys: Keys) -> None:
        self._tx, self._keys = tx, keys
        self._identifier = Identifier(keys)
        self._opaque: set[str] = set()

    def _node(self, labels: Collection[str], properties: Mapping[str, Any]) -> tuple[NamedNode, list[Quad]]:
        key, node = self._identifier.identify(labels, properties)
        quads = [Quad(node, kb.TYPE, _term(label, terms.NODE_LABEL)) for label in labels]
        for name, value in properties.items():
            if values.is_opaque(value):
                self._opaque.add(name)
            elif name != key.property:
                predicate = _term(name, terms.NODE_PROPERTY)
                quads += (Quad(node, predicate, values.literal_of(it)) for it in values.items_of(value))
        return node, quads

    def _check_size(self, size: int, what: str) -> None:
        if size > (limit := self._tx.settings.max_triples):
            raise Failure(f"it has more than {limit:,} {what}. KBSPARQL_MAX_TRIPLES sets that limit")

    def everything(self) -> Iterator[Quad]:
        """Ends in an error unless all that the server counts has arrived."""
        tx = self._tx
        expected = counts(tx)
        self._check_size(max(expected), "nodes or relationships")
        nodes: dict[str, NamedNode | None] = {}
        size, arrived = expected[1], 0
        for element, labels, properties in tx.stream(_NODES):
            nodes[element], quads = (None, []) if LEDGER in labels else self._node(labels, properties)
            size += len(quads)
            self._check_size(size, "relationships, labels and values")
            yield from quads
        links = ((start, *link) for start, outgoing in tx.stream(_RELATIONSHIPS) for link in outgoing)
        for start, name, end in links:
            arrived += 1
            try:
                subject, object = nodes[start], nodes[end]
            except KeyError:
                raise Failure(f"a relationship has a node that it did not send. {_CHANGED}") from None
            if subject is not None and object is not None and name not in OUR_TYPES:
                yield Quad(subject, _term(name, terms.RELATIONSHIP_TYPE), object)
        for counted in expected, counts(tx):
            if counted != (len(nodes), arrived):
                raise Failure(
                    f"it counts {counted[0]:,} nodes and {counted[1]:,} relationships, "
                    f"but sent {len(nodes):,} and {arrived:,}. {_CHANGED}"
                )
        if self._opaque:
            names = ", ".join(sorted(self._opaque))
            logging.getLogger(__name__).info(f"Bytes and embeddings are not read: {names}.")

    def about(self, subjects: Collection[NamedNode]) -> Iterator[Quad]:
        nodes = {element: node for node, element in locate(self._tx, self._keys, subjects).items()}
        if not nodes:
            return
        for row in self._tx.stream(f"{_EACH_NODE} RETURN labels(n), properties(n)", elements=list(nodes)):
            yield from self._node(*row)[1]
        names = [key.property for key in self._keys]
        links = f"""{_EACH_NODE} MATCH (n)-[r]->(b) WHERE NOT type(r) IN $ours
            RETURN element, type(r), labels(b), [name IN $names | b[name]]"""
        for element, name, labels, row in self._tx.stream(
            links, elements=list(nodes), names=names, ours=list(OUR_TYPES)
        ):
            properties = dict(zip(names, row, strict=True))
            if object := term_if_keyed(self._keys, labels, properties):
                yield Quad(nodes[element], _term(name, terms.RELATIONSHIP_TYPE), object)
