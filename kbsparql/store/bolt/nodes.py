"""Finding nodes by their terms."""

from collections.abc import Collection

from pyoxigraph import NamedNode

from kbsparql.store.bolt.keys import Identifier, Keys, name_of, term_if_keyed
from kbsparql.store.bolt.schema import LEDGER
from kbsparql.store.bolt.transaction import Transaction

# An index serves one label, and keys need none. So this is one pass, with a map look-up for each node.
_WITH_KEYS = f"""
MATCH (n) WHERE NOT n:{LEDGER}
    AND any(name IN $names WHERE $wanted[coalesce(toStringOrNull(n[name]), '')] IS NOT NULL)
RETURN elementId(n), labels(n), [name IN $names | n[name]]"""


def locate(tx: Transaction, keys: Keys, wanted: Collection[NamedNode]) -> dict[NamedNode, str]:
    """The element ids of those that exist. They hold only within this transaction."""
    if not wanted:
        return {}
    names = sorted({key.property for key in keys})
    values = {key.value_in(name_of(term)): True for term in wanted for key in keys}
    identifier, found = Identifier(keys), {}
    for element, labels, row in tx.stream(_WITH_KEYS, names=names, wanted=values):
        properties = dict(zip(names, row, strict=True))
        if term_if_keyed(keys, labels, properties) in wanted:
            found[identifier.identify(labels, properties)[1]] = element
    return found
