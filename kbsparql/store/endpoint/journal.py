"""An undo log, kept on a server that has no transactions.

A change first stores its difference in parts, then their number, which opens the journal. It is whole once
that number is deleted again. Until then readers see past it, and the next writer takes it back.
"""

import base64
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse, serialize

from kbsparql import terms
from kbsparql.errors import SourceError
from kbsparql.store import vocabulary as kb
from kbsparql.store.endpoint import updates
from kbsparql.store.endpoint.client import Client
from kbsparql.store.endpoint.difference import Difference, by_value

_PART_SIZE = 200_000
_SEPARATOR = b"\n\n"  # N-Quads has no empty lines
_GRAPH = kb.JOURNAL_GRAPH


def _packed(difference: Difference) -> list[str]:
    sides: Any = (serialize(side.values(), format=RdfFormat.N_QUADS) for side in difference)
    text = base64.b64encode(zlib.compress(_SEPARATOR.join(side.strip() for side in sides))).decode()
    return [f"{start} {text[start : start + _PART_SIZE]}" for start in range(0, len(text), _PART_SIZE)]


def _unpacked(parts: list[str]) -> Difference:
    in_order = sorted((int(start), text) for start, text in map(str.split, parts))
    sides = zlib.decompress(base64.b64decode("".join(text for _, text in in_order))).split(_SEPARATOR)
    return Difference(*(by_value(parse(side, RdfFormat.N_QUADS, lenient=True)) for side in sides))


@dataclass(frozen=True)
class Journal:
    """difference: None unless it is open. Then nothing else has changed yet, or everything has."""

    node: NamedNode
    difference: Difference | None

    @staticmethod
    def new(difference: Difference) -> Journal:
        return Journal(NamedNode(f"{_GRAPH.value}:{uuid.uuid4().hex}"), difference)

    @property
    def run(self) -> NamedNode | None:
        """The run that it was writing, if any."""
        added: Any = self.difference.added if self.difference else ()
        return next((it.subject for it in added if it.object == kb.RUN and terms.is_ours(it.subject)), None)

    @property
    def advice(self) -> str:
        undo = f", as does `kbsparql undo STORE {self.run.value.removeprefix(terms.RUN)}`" if self.run else ""
        return f"kbsparql ignores it, and its next write clears it{undo}."

    def opening(self) -> Iterator[str]:
        parts = _packed(self.difference) if self.difference else []
        yield from (self._stating(kb.JOURNAL_PART, part) for part in parts)
        yield self._stating(kb.JOURNAL_PARTS, len(parts))

    def step(self) -> str:
        """A sign of life."""
        return self._stating(kb.JOURNAL_STEP, uuid.uuid4().hex)

    def revoking(self) -> str:
        """Stops its writer, should that only have been slow."""
        return self._stating(kb.JOURNAL_REVOKED, "yes")

    def _stating(self, name: NamedNode, value: str | int) -> str:
        return next(updates.data("INSERT", [Quad(self.node, name, Literal(value), _GRAPH)]))

    def closing(self) -> str:
        return f"DELETE WHERE {{ GRAPH {_GRAPH} {{ {self.node} {kb.JOURNAL_PARTS} ?o }} }}"

    def erasing(self) -> str:
        return f"DELETE WHERE {{ GRAPH {_GRAPH} {{ {self.node} ?p ?o }} }}"


def size(client: Client) -> int:
    """Grows as long as a writer is at work."""
    return client.count(f"SELECT ?p {{ GRAPH {_GRAPH} {{ ?s ?p ?o }} }}")


def open_nodes(client: Client) -> set[NamedNode]:
    return {row[0] for row in client.select(f"SELECT ?s {{ GRAPH {_GRAPH} {{ ?s {kb.JOURNAL_PARTS} ?o }} }}")}


def is_untouched(client: Client, entry: Journal) -> bool:
    revoked = f"GRAPH {_GRAPH} {{ {entry.node} {kb.JOURNAL_REVOKED} ?o }}"
    return not client.exists(revoked) and client.exists(
        f"GRAPH {_GRAPH} {{ {entry.node} {kb.JOURNAL_PARTS} ?o }}"
    )


def read(client: Client) -> list[Journal]:
    found: dict[NamedNode, dict[NamedNode, list[str]]] = defaultdict(lambda: defaultdict(list))
    for node, name, value in client.select(f"SELECT ?s ?p ?o {{ GRAPH {_GRAPH} {{ ?s ?p ?o }} }}"):
        found[node][name].append(value.value)
    try:
        return [
            Journal(node, _unpacked(values[kb.JOURNAL_PART]) if values[kb.JOURNAL_PARTS] else None)
            for node, values in found.items()
        ]
    except ValueError, TypeError, SyntaxError, zlib.error:
        raise SourceError(
            f"The record of an interrupted change to {client.name} is damaged, so the change cannot be taken "
            f"back. To keep the data as it is, drop the graph {_GRAPH}."
        ) from None
