"""Showing terms without a model, whose names would take a second to import."""

import re
from collections.abc import Mapping
from typing import ClassVar
from urllib.parse import unquote

from pyoxigraph import NamedNode

from kbsparql import terms
from kbsparql.options import DEFAULT_BASE


class StoredNames:
    """The part of `Names` that a `Printer` uses."""

    prefixes: ClassVar[dict[str, str]] = {}

    def __init__(self, labels: Mapping[NamedNode, str]) -> None:
        self._labels = labels

    def shown(self, term: NamedNode) -> str:
        return self._labels.get(term) or self._last_part(term.value)

    def exact(self, term: NamedNode) -> str:
        return terms.id_of_iri(term.value, DEFAULT_BASE) or term.value

    def shortened(self, property_path: str) -> str:
        """For reading only: a store declares no prefixes."""
        return re.sub(r"<([^<>]*)>", lambda found: self._last_part(found[1]), property_path)

    def _last_part(self, iri: str) -> str:
        return unquote(terms.split_iri(iri)[1]) or iri
