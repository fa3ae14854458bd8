"""Terms and property paths as a page shows them."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from pyoxigraph import Literal, NamedNode, Triple

from kbsparql.graph.names import Names
from kbsparql.terms import Term, is_iri, key_of

Link = Callable[[Any], str | None]
"""The address of a term's page, if it has one. A term's own IRI is never an address."""


class Shown(NamedTuple):
    label: str
    key: str
    href: str | None


def shown(term: Term, names: Names, link: Link | None = None) -> Shown:
    if isinstance(term, Triple):
        return Shown(" — ".join(shown(part, names).label for part in term), str(term), None)
    if isinstance(term, Literal):
        return Shown(term.value, str(term), None)
    return Shown(names.shown(term), key_of(term), link(term) if link else None)


def path_parts(property_path: str, names: Names) -> list[Shown | str]:
    """Its predicates, and the text between them."""
    return [
        shown(NamedNode(part[1:-1]), names) if place % 2 and is_iri(part[1:-1]) else part
        for place, part in enumerate(re.split("(<[^<>]*>)", property_path))
        if part
    ]
