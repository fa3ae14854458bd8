"""The properties that identify nodes, and the terms that nodes get from them."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from pyoxigraph import NamedNode

from kbsparql import terms
from kbsparql.options import DEFAULT_BASE


class Key(NamedTuple):
    """With a label it serves only the nodes that have it, and their ids start with that label."""

    label: str
    property: str

    @staticmethod
    def parse(encoded: str) -> Key:
        """From `property` or `Label:property`, as in a URL."""
        label, _, name = encoded.rpartition(":")
        return Key(unquote(label), unquote(name))

    def __str__(self) -> str:
        return ":".join(quote(part, safe="") for part in self if part)

    def id_of(self, value: object) -> str:
        return f"{self.label}:{value}" if self.label else str(value)

    def value_in(self, id: str) -> str:
        return id.removeprefix(self.id_of(""))


Keys = Sequence[Key]
DEFAULT_KEYS = (Key("", "id"),)


class KeyProblem(Exception):
    """Its text completes "Cannot read X: "."""


def in_url(keys: Keys) -> str:
    return "?" + "&".join(f"key={key}" for key in keys)


def _is_key_value(value: object) -> bool:
    return type(value) in (str, int) and value != ""


def _key_of(keys: Keys, labels: Collection[str], properties: Mapping[str, Any]) -> Key | None:
    """The first that the node has."""
    fitting = (key for key in keys if not key.label or key.label in labels)
    return next((key for key in fitting if _is_key_value(properties.get(key.property))), None)


def _term_of(id: str) -> NamedNode:
    """As in a table, a full IRI stands for itself. One of kbsparql's would hide the node."""
    is_iri = id.startswith(("http://", "https://", "urn:")) and not id.startswith(terms.KB)
    return NamedNode(id if is_iri and terms.is_iri(id) else terms.iri_of_name(id, DEFAULT_BASE))


def term_if_keyed(keys: Keys, labels: Collection[str], properties: Mapping[str, Any]) -> NamedNode | None:
    key = _key_of(keys, labels, properties)
    return _term_of(key.id_of(properties[key.property])) if key else None


def name_of(term: NamedNode) -> str:
    """What the database calls a node, a label, a relationship type or a property."""
    return terms.id_of_iri(term.value, DEFAULT_BASE) or term.value


def _described(labels: Collection[str]) -> str:
    return "(" + "".join(f":{label}" for label in sorted(labels)) + ")"


class Identifier:
    """Gives each node its term, and never the same to two."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._seen: dict[str, tuple[object, Collection[str]]] = {}

    def identify(self, labels: Collection[str], properties: Mapping[str, Any]) -> tuple[Key, NamedNode]:
        if (key := _key_of(self._keys, labels, properties)) is None:
            raise self._missing(labels, properties)
        value = properties[key.property]
        id = key.id_of(value)
        # What users type is normalised, so it could not tell two spellings of an accent apart.
        as_typed = unicodedata.normalize("NFC", id)
        if as_typed in self._seen:
            raise self._duplicate(key, value, labels, *self._seen[as_typed])
        self._seen[as_typed] = value, labels
        return key, _term_of(id)

    def _missing(self, labels: Collection[str], properties: Mapping[str, Any]) -> KeyProblem:
        usable = sorted(name for name, value in properties.items() if _is_key_value(value))
        wanted = " or ".join(dict.fromkeys(key.property for key in self._keys))
        cause = f"a node {_described(labels)} has no key. That is a string or an integer in {wanted}"
        if not usable:
            return KeyProblem(f"{cause}. Give every node one")
        example = next((name for name in ("id", "name", "title") if name in usable), usable[0])
        for_label = f", or for this label alone key={Key(min(labels), example)}" if labels else ""
        return KeyProblem(
            f"{cause}, and it has only {', '.join(usable[:10])}. "
            f"Name the key in the URL, such as {in_url([Key('', example)])}{for_label}"
        )

    def _duplicate(
        self, key: Key, value: object, labels: Collection[str], other: object, others: Collection[str]
    ) -> KeyProblem:
        own, theirs = set(labels) - set(others), set(others) - set(labels)
        advice = "Name a key that is unique"
        if own and theirs and not key.label:
            by_label = [Key(label, key.property) for label in sorted([min(own), min(theirs)])]
            advice += f", or one for each label: {in_url(by_label)}"
        return KeyProblem(
            f"two nodes have the same {key.property}: {other!r} in {_described(others)} "
            f"and {value!r} in {_described(labels)}. {advice}"
        )
