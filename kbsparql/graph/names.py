"""Between the model's numbers and terms as people type and read them."""

import copy
import functools
import heapq
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import cast
from urllib.parse import unquote
lazy import difflib

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, ids
from kbsparql.errors import UnknownTermError, UsageError
from kbsparql.graph.directory import Directory
from kbsparql.graph.evidence import Path
from kbsparql.graph.term_index import TermIndex
from kbsparql.store import literals
from kbsparql.store.property_path import PropertyPath, sparql
from kbsparql.terms import TermLike

_SIMPLE_LOCAL_NAME = re.compile(r"(?![.-])([A-Za-z0-9_.-]|%[0-9A-F]{2})+(?<!\.)")
_MOST_TERMS_SEARCHED_FOR_A_HINT = 200_000


def canonical[Given](term: Given) -> Given:
    """A literal as Oxigraph writes it, so that one value is one entity."""
    return cast(Given, literals.canonical([term])[0]) if isinstance(term, Literal) else term


class Names:
    def __init__(
        self,
        entities: TermIndex,
        predicates: TermIndex,
        attributes: TermIndex,
        prefixes: dict[str, str],
        id_base: str | None,
        given: Sequence[PropertyPath] = (),
    ) -> None:
        self._indexes = {"entity": entities, "predicate": predicates, "attribute": attributes}
        self._id_base = id_base
        self._more_labels: dict[str, str] = {}
        self.given_paths: dict[Path, str] = {
            (2 * number,): sparql(path) for number, path in enumerate(given, len(predicates))
        }
        self.prefixes = terms.WELL_KNOWN_PREFIXES | prefixes
        # Property paths are unreadable with full IRIs, so every predicate gets a prefix.
        spaces = {self._split(key)[0] for key in predicates.keys}
        for number, space in enumerate(sorted(spaces - set(self.prefixes.values())), 1):
            self.prefixes.setdefault(f"ns{number}", space)
        self._prefix_of = {space: name for name, space in self.prefixes.items()}
        self._directories = {kind: Directory(it, self._last_part) for kind, it in self._indexes.items()}
        self.entity_term = functools.lru_cache(1 << 16)(self._entity_term)
        self.predicate_term = functools.cache(self._predicate_term)
        self.find = functools.lru_cache(1 << 18, typed=True)(self._find)

    @staticmethod
    def of_prefixes(prefixes: dict[str, str], id_base: str | None) -> Names:
        """Knows no terms, but can shorten IRIs."""
        nothing = TermIndex.of([])
        return Names(nothing, nothing, nothing, prefixes, id_base)

    def showing(self, labels: dict[str, str]) -> Names:
        """The same, except that `label` prefers these, by key. Their terms may be unknown."""
        names = copy.copy(self)
        names._more_labels = labels
        return names

    def entity(self, given: TermLike) -> int:
        """The number of an entity. Raises UnknownTermError."""
        number = self.find(given, "entity")
        if number == NOBODY:
            raise self._unknown(given, "entity")
        return number

    def rows(self, triples: Iterable[Iterable[TermLike]]) -> Array:
        """The numbers of triples, with NOBODY for an unknown term."""
        kinds = "entity", "predicate", "entity"
        return ids([list(map(self.find, triple, kinds, strict=False)) for triple in triples]).reshape(-1, 3)

    def subject(self, given: TermLike) -> int:
        """The number of an entity that is no literal. Raises UnknownTermError."""
        number = self.entity(given)
        if (key := self._indexes["entity"].keys[number]).startswith(terms.LITERAL_START):
            raise UnknownTermError(f"{key} is a literal, so it cannot be a subject.")
        return number

    def has_entity(self, given: TermLike) -> bool:
        return self.find(given, "entity") != NOBODY

    def predicate(self, given: TermLike) -> int:
        """The number of a predicate that links entities. Raises UnknownTermError."""
        number = self.find(given, "predicate")
        if number == NOBODY and self.find(given, "attribute") != NOBODY:
            raise UnknownTermError(
                f"{given} has only literal values, and they are not a few repeated ones. It is evidence, "
                "but cannot be predicted."
            )
        if number == NOBODY:
            raise self._unknown(given, "predicate")
        return number

    def predicate_keys(self, given: TermLike) -> list[str]:
        """The IRI of a predicate, whether its values are entities, literals or both."""
        numbers = {kind: self.find(given, kind) for kind in ("predicate", "attribute")}
        if keys := [self._indexes[kind].keys[number] for kind, number in numbers.items() if number != NOBODY]:
            return keys
        raise self._unknown(given, "predicate")

    def _find(self, given: TermLike, kind: str) -> int:
        """The term's number, or NOBODY."""
        index = self._indexes[kind]
        if not isinstance(given, NamedNode | BlankNode | Literal | Triple | str):
            raise UsageError(f"A term is a string, a pyoxigraph term or an rdflib term, not {given!r}.")
        if type(given).__module__.startswith("rdflib"):
            try:
                given = terms.from_rdflib(given)  # type: ignore[arg-type]
            except ValueError:
                return NOBODY
        given = canonical(given)
        if not isinstance(given, str):
            return NOBODY if isinstance(given, Triple) else index.find(terms.key_of(given))
        for key in self.readings(given):
            if (number := index.find(key)) != NOBODY:
                return number
        # Spreadsheets and macOS bring no-break spaces, and accents apart from their letters.
        plain = " ".join(unicodedata.normalize("NFC", given).split())
        matches = self._called(kind, given) or self._called(kind, plain)
        if len(matches) > 1:
            shown = ", ".join(str(terms.node_of(index.keys[number])) for number in matches[:5])
            raise UnknownTermError(f"{len(matches)} terms are called {given!r}. Name one in full: {shown}.")
        return matches[0] if matches else NOBODY

    def readings(self, text: str) -> Iterator[str]:
        """The keys that a typed term may stand for."""
        if self._id_base is not None:
            yield terms.iri_of_id(text, self._id_base)
        yield text.removeprefix("<").removesuffix(">")
        prefix, colon, local = text.partition(":")
        if colon and prefix in self.prefixes:
            yield self.prefixes[prefix] + re.sub(r"\\(.)", r"\1", local)
        if text == "a":
            yield terms.TYPE
        if (literal := literals.typed(text, self.prefixes)) is not None:
            yield terms.key_of(literals.canonical([literal])[0])

    def _called(self, kind: str, name: str) -> list[int]:
        return self._directories[kind].called(name)

    def _unknown(self, given: TermLike, kind: str) -> UnknownTermError:
        if isinstance(given, Literal) or str(given).startswith('"'):
            return UnknownTermError(
                f"{given} is a literal, and no value of a predicate that can be predicted."
            )
        if isinstance(given, BlankNode):
            return UnknownTermError("A blank node means nothing outside its own graph. Give it an IRI.")
        message = f"The graph has no {kind} {given}."
        index = self._indexes[kind]
        if len(index) <= _MOST_TERMS_SEARCHED_FOR_A_HINT:
            typed = self._last_part(str(given).strip("<>")).rpartition(":")[2].casefold()
            known = {name.casefold(): numbers[0] for name, numbers in self._directories[kind].whole.items()}
            pairs = [typed[i : i + 2] for i in range(len(typed[:100]) - 1)]
            likely = heapq.nlargest(
                200, known, lambda name: sum(pair in name for pair in pairs) - len(name) / 4
            )
            for close in difflib.get_close_matches(typed, likely, 1, 0.75):
                message += f" Did you mean {self.typeable(index.keys[known[close]])}?"
        return UnknownTermError(message)

    def _last_part(self, key: str) -> str:
        if key.startswith("_:"):
            return key
        if key.startswith(terms.LITERAL_START):
            return terms.literal_of(key).value
        return terms.id_of_iri(key, self._id_base) or unquote(terms.split_iri(key)[1]) or key

    def _entity_term(self, number: int) -> terms.Node:
        return terms.node_of(self._indexes["entity"].keys[number])

    def subject_term(self, number: int) -> terms.Entity:
        return cast(terms.Entity, self.entity_term(number))

    def _predicate_term(self, number: int) -> NamedNode:
        return NamedNode(self._indexes["predicate"].keys[number])

    def triple_terms(
        self, subject: int, predicate: int, object: int
    ) -> tuple[terms.Entity, NamedNode, terms.Node]:
        return (
            self.subject_term(subject),
            self.predicate_term(predicate),
            self.entity_term(object),
        )

    def label(self, term: terms.Node) -> str:
        """For people: the graph's label, else the IRI's last part."""
        if (key := terms.key_of(term)) in self._more_labels:
            return self._more_labels[key]
        for kind, index in self._indexes.items():
            if (number := self.find(term, kind)) != NOBODY and index.labels[number]:
                return index.labels[number]
        return self._last_part(key)

    def shown(self, term: terms.Entity) -> str:
        """The label, with the IRI's last part if other entities have that label too."""
        label, last_part = self.label(term), self._last_part(terms.key_of(term))
        may_be_unclear = label != last_part and isinstance(term, NamedNode)
        is_unclear = may_be_unclear and self._directories["entity"].is_shared(label)
        return f"{label} ({last_part})" if is_unclear else label

    def exact(self, term: terms.Node) -> str:
        """For programs: the full IRI, or a plain id as it was typed."""
        key = terms.key_of(term)
        return terms.id_of_iri(key, self._id_base) or key

    def typeable(self, key: str) -> str:
        """A short form that names this very term."""
        if key.startswith(terms.LITERAL_START):
            return key
        return terms.id_of_iri(key, self._id_base) or self._prefixed(key)

    def _split(self, iri: str) -> tuple[str, str]:
        if (
            self._id_base is not None
            and iri.startswith(self._id_base)
            and terms.id_of_iri(iri, self._id_base)
        ):
            return self._id_base, iri.removeprefix(self._id_base)
        return terms.split_iri(iri)

    def _prefixed(self, iri: str) -> str:
        space, local = self._split(iri)
        if space in self._prefix_of and _SIMPLE_LOCAL_NAME.fullmatch(local):
            return f"{self._prefix_of[space]}:{local}"
        return f"<{iri}>"

    def property_path(self, path: Path) -> str:
        """SPARQL that needs no prefixes. A given path must run from subject to object."""
        if path in self.given_paths:
            return self.given_paths[path]
        return "/".join("^" * (step & 1) + str(self.predicate_term(step // 2)) for step in path)

    def shortened(self, property_path: str) -> str:
        """The same SPARQL, with prefixed names."""
        return re.sub(r"<([^<>]*)>", lambda found: self._prefixed(found[1]), property_path)
