"""One change to kbsparql's records, as one transaction."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from pyoxigraph import NamedNode, Quad

from kbsparql import terms
from kbsparql.store.bolt import facts, pages
from kbsparql.store.bolt.holdings import EVERY_PAGE, EVERY_PREDICTION, Holdings, read_head
from kbsparql.store.bolt.keys import Keys, in_url, name_of
from kbsparql.store.bolt.nodes import locate
from kbsparql.store.bolt.predictions import Prediction, prediction_of
from kbsparql.store.bolt.schema import LEDGER, PAGE
from kbsparql.store.bolt.transaction import Failure, Transaction

_ROWS_PER_QUERY = 2_000


def lock(tx: Transaction, keys: Keys) -> None:
    """Writing to the ledger's node makes other writers wait, or fail when they commit."""
    tx.rows(f"MERGE (l:{LEDGER}) SET l.keys = coalesce(l.keys, $keys)", keys=list(map(str, keys)))


def _changed_records(held: Holdings, remove: Iterable[Quad], add: Iterable[Quad]) -> dict[Any, list[Quad]]:
    """What each node of ours that the change touches has afterwards."""
    changed: dict[Any, dict[Quad, None]] = {}
    for quads, is_wanted in (remove, False), (add, True):
        for quad in quads:
            if terms.is_ours(node := quad.subject):
                if node not in changed:
                    changed[node] = dict.fromkeys(held.records.get(node, ()))
                if is_wanted:
                    changed[node][quad] = None
                else:
                    changed[node].pop(quad, None)
    return {node: list(quads) for node, quads in changed.items()}


def _delete_predictions(tx: Transaction, nodes: Collection[NamedNode]) -> None:
    if nodes:
        ids = {node.value.removeprefix(terms.STATEMENT): True for node in nodes}
        tx.rows(f"{EVERY_PREDICTION} WHERE $ids[coalesce(r.statement, '')] IS NOT NULL DELETE r", ids=ids)


def _create_predictions(tx: Transaction, new: Iterable[Prediction], elements: Mapping[Any, str]) -> None:
    by_type = defaultdict(list)
    for type, start, end, properties in new:
        by_type[type].append([elements[start], elements[end], properties])
    for type, rows in by_type.items():
        query = f"""UNWIND $rows AS row
            MATCH (a) WHERE elementId(a) = row[0] MATCH (b) WHERE elementId(b) = row[1]
            CREATE (a)-[r:{type}]->(b) SET r = row[2] RETURN count(r)"""
        for batch in itertools.batched(rows, _ROWS_PER_QUERY, strict=False):
            if tx.value(query, rows=batch) != len(batch):
                raise Failure("a node was deleted meanwhile. Try again")


def _write_pages(tx: Transaction, held: Holdings, changed: Mapping[Any, list[Quad]]) -> None:
    """changed: the records that belong in pages, and no quads for those that do not."""
    touched = set(map(pages.page_of, changed))
    earlier = (
        quad for name in touched & held.texts.keys() for quad in pages.quads_in(name, held.texts[name])
    )
    kept = [quad for quad in earlier if quad.subject not in changed]
    written = pages.texts_of(kept + [*quads for quads in changed.values()])
    tx.rows(f"{EVERY_PAGE} WHERE r.name IN $names DELETE r", names=sorted(touched))
    for name, text in written.items():
        query = f"MATCH (l:{LEDGER}) WITH l LIMIT 1 CREATE (l)-[:{PAGE} {{name: $name, text: $text}}]->(l)"
        tx.rows(query, name=name, text=text)
    if texts := {name: text for name, text in held.texts.items() if name not in touched} | written:
        head = {"revision": pages.revision_of(texts), "keys": list(map(str, held.head.keys))}
        tx.rows(f"MATCH (l:{LEDGER}) SET l += $head", head=head)
    else:
        tx.rows(f"MATCH (l:{LEDGER}) DETACH DELETE l")


def write(tx: Transaction, held: Holdings, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
    """held: what the change was worked out from. Its facts are those of reviews."""
    keys = held.head.keys
    lock(tx, keys)
    if read_head(tx, keys).revision != held.head.revision:
        raise Failure("another kbsparql wrote to it meanwhile. Try again")
    changed = _changed_records(held, remove, add)
    statements = [node for node in changed if terms.is_ours(node, terms.STATEMENT)]
    new = {node: prediction_of(changed[node]) for node in statements if changed[node]}
    gone, added = ({quad for quad in quads if not terms.is_ours(quad.subject)} for quads in (remove, add))
    wanted = {node for it in new.values() for node in (it.start, it.end)}
    elements = locate(tx, keys, wanted.union(*map(facts.nodes_of, gone ^ added)))
    placed = {node: it for node, it in new.items() if it.start in elements and it.end in elements}
    absent = min(map(name_of, wanted - elements.keys()), default=None)
    if new and not placed and any(terms.is_ours(it, terms.RUN) and changed[it] for it in changed):
        raise Failure(f"it lacks the nodes of every prediction. By {in_url(keys)}, none is {absent}")

    _delete_predictions(tx, [node for node in statements if node in held.records])
    _create_predictions(tx, placed.values(), elements)
    _write_pages(tx, held, changed | {node: [] for node in placed})
    writer = facts.FactWriter(tx, elements)
    writer.remove(sorted(gone - added, key=str))
    writer.add(sorted(added - gone, key=str))
    tx.commit()
    if absent is not None:
        logging.getLogger(__name__).warning(
            f"{len(new) - len(placed):,} statement(s) are kept without a relationship, since the database "
            f"lacks their nodes, such as {absent}. `kbsparql runs STORE RUN` lists them with the others."
        )
