"""A term as a page shows it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pyoxigraph import Literal

from kbsparql.graph.names import Names
from kbsparql.terms import Node, key_of

Link = Callable[[Any], str | None]
"""The address of a term's page, if it has one. A term's own IRI is never an address."""


class Shown(NamedTuple):
    label: str
    key: str
    href: str | None


def shown(term: Node, names: Names, link: Link | None = None) -> Shown:
    if isinstance(term, Literal):
        return Shown(term.value, str(term), None)
    return Shown(names.shown(term), key_of(term), link(term) if link else None)
