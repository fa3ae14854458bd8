"""What kbsparql keeps in a database, read back as the records that an RDF store would hold."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pyoxigraph import Quad

from kbsparql.store.bolt import pages, predictions
from kbsparql.store.bolt.keys import DEFAULT_KEYS, Key, KeyProblem, Keys, in_url
from kbsparql.store.bolt.schema import LEDGER, PAGE, PREDICTIONS
from kbsparql.store.bolt.transaction import Transaction

EVERY_PREDICTION = f"MATCH (a)-[r:{'|'.join(PREDICTIONS)}]->()"
EVERY_PAGE = f"MATCH (:{LEDGER})-[r:{PAGE}]->()"


class Head(NamedTuple):
    """revision: None where kbsparql has written nothing. keys: those that name the nodes."""

    revision: str | None
    keys: Keys


def read_head(tx: Transaction, given: Keys) -> Head:
    """Further keys may follow those of earlier runs, since they rename no node."""
    rows = tx.rows(f"MATCH (l:{LEDGER}) WHERE l.revision IS NOT NULL RETURN l.revision, l.keys")
    revision, stored = max(rows, default=(None, None))
    earlier = tuple(map(Key.parse, stored or ()))
    if given and tuple(given[: len(earlier)]) != earlier:
        raise KeyProblem(
            f"its runs and reviews name the nodes by {in_url(earlier)}, and not by {in_url(given)}. "
            "Start with the same keys, or leave them out"
        )
    return Head(revision, given or earlier or DEFAULT_KEYS)


def read_pages(tx: Transaction, start: str = "") -> dict[str, str]:
    """The text of those whose names start so."""
    return dict(tx.stream(f"{EVERY_PAGE} WHERE r.name STARTS WITH $start RETURN r.name, r.text", start=start))


def _predicted(tx: Transaction) -> Iterable[Quad]:
    damaged = 0
    for (properties,) in tx.stream(f"{EVERY_PREDICTION} RETURN properties(r)"):
        try:
            yield from predictions.quads_of(properties)
        except LookupError, SyntaxError, TypeError, ValueError:
            damaged += 1
    if damaged:
        logging.getLogger(__name__).warning(f"{damaged:,} prediction(s) are incomplete and are ignored.")


@dataclass(frozen=True)
class Holdings:
    """texts: of the pages. records: the quads of each node of ours."""

    head: Head
    texts: dict[str, str]
    records: dict[Any, list[Quad]]

    @staticmethod
    def read(tx: Transaction, given: Keys) -> Holdings:
        head, texts, records = read_head(tx, given), read_pages(tx), defaultdict(list)
        for quads in *(pages.quads_in(*page) for page in texts.items()), _predicted(tx):
            for quad in quads:
                records[quad.subject].append(quad)
        return Holdings(head, texts, dict(records))
