"""The questions that reading in place asks. Terms are IRIs as text, and a link joins two of them.

A blank node cannot be named in a query, so its links are left out everywhere, also from the counts.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode

from kbsparql import terms
from kbsparql.store.asking import Asker
from kbsparql.store.endpoint import syntax

Link = tuple[str, str, str]

_VALUES_PER_QUERY = 1000
_ROWS_PER_QUERY = 10_000
_HASH_DIGITS = 8


class Way(NamedTuple):
    """A predicate, followed forwards or backwards."""

    predicate: str
    is_inverse: bool = False


class Group(NamedTuple):
    """The `size` links that lead from an entity in one way."""

    entity: str
    way: Way
    size: int


def _iri(text: str) -> str:
    return str(NamedNode(text))


def _triple(predicate: str, is_inverse: bool) -> str:
    return f"?y {predicate} ?x" if is_inverse else f"?x {predicate} ?y"


def _values(variables: str, rows: Sequence[Sequence[str]]) -> str:
    """Without the sub-select, Virtuoso may scan the whole graph for a few rows."""
    listed = " ".join(f"({' '.join(map(_iri, row))})" for row in rows)
    return f"{{ SELECT DISTINCT {variables} {{ VALUES ({variables}) {{ {listed} }} }} }}"


def _batches(entities: Sequence[str]) -> Iterator[tuple[Sequence[str], str]]:
    for batch in itertools.batched(entities, _VALUES_PER_QUERY, strict=False):
        yield batch, syntax.values("x", map(NamedNode, batch))


def _by_chance(variables: str, share: float, seed: int) -> str:
    """A filter that keeps this share of the rows, and so all that a smaller share keeps."""
    if share >= 1:
        return ""
    texts = ', " ", '.join(f"STR({name})" for name in variables.split())
    return f'FILTER(MD5(CONCAT("{seed} ", {texts})) < "{int(share * 16**_HASH_DIGITS):0{_HASH_DIGITS}x}")'


class Lookups:
    def __init__(self, asker: Asker) -> None:
        self.asker = asker

    def _links(self, way: Way, values: str = "") -> str:
        facts = self.asker.facts(_triple(_iri(way.predicate), way.is_inverse), values)
        return f"{{ {facts} FILTER(isIRI(?x) && isIRI(?y)) }}"

    def _sources(self, ways: Sequence[Way]) -> str:
        return f"SELECT DISTINCT ?x {{ {' UNION '.join(map(self._links, ways))} }}"

    def is_used(self, predicate: str) -> bool:
        return self.asker.exists(self.asker.facts(_triple(_iri(predicate), False)))

    def link_count(self, predicate: str) -> int:
        return self.asker.count(f"SELECT DISTINCT ?x ?y {{ {self._links(Way(predicate))} }}")

    def source_count(self, ways: Sequence[Way]) -> int:
        """Of the entities that have a link in any of these ways."""
        return self.asker.count(self._sources(ways))

    def sampled_links(self, predicate: str, share: float, seed: int) -> list[tuple[str, str]]:
        query = (
            f"SELECT DISTINCT ?x ?y {{ {self._links(Way(predicate))} {_by_chance('?x ?y', share, seed)} }}"
        )
        return sorted((x.value, y.value) for x, y in self.asker.select(query))

    def sampled_sources(self, ways: Sequence[Way], share: float, seed: int) -> list[str]:
        query = f"SELECT ?x {{ {{ {self._sources(ways)} }} {_by_chance('?x', share, seed)} }}"
        return [x.value for (x,) in self.asker.select(query)]

    def _sizes(self, values: str, is_inverse: bool, name: str) -> str:
        links = f"{self.asker.facts(_triple('?p', is_inverse), values)} FILTER(isIRI(?y))"
        return f"{{ SELECT ?x ?p (COUNT(DISTINCT ?y) AS {name}) {{ {links} }} GROUP BY ?x ?p }}"

    def groups(self, entities: Sequence[str]) -> Iterator[tuple[Sequence[str], list[Group]]]:
        """Batches of the entities, with all their groups. Only sizes travel."""
        for batch, values in _batches(entities):
            counts = self._sizes(values, False, "?out"), self._sizes(values, True, "?in")
            rows = self.asker.select(f"SELECT ?x ?p ?out ?in {{ {' UNION '.join(counts)} }}")
            yield (
                batch,
                [Group(x.value, Way(p.value, not out), int((out or to).value)) for x, p, out, to in rows],
            )

    def links_of(self, groups: Sequence[Group]) -> Iterator[list[Link]]:
        """In batches of whole groups."""
        for is_inverse in False, True:
            batches: list[list[Group]] = []
            rows = 0
            for group in (it for it in groups if it.way.is_inverse == is_inverse):
                if (
                    not batches
                    or len(batches[-1]) == _VALUES_PER_QUERY
                    or rows + group.size > _ROWS_PER_QUERY
                ):
                    batches.append([])
                    rows = 0
                batches[-1].append(group)
                rows += group.size
            for batch in batches:
                values = _values("?x ?p", [(it.entity, it.way.predicate) for it in batch])
                facts = self.asker.facts(_triple("?p", is_inverse), values)
                query = f"SELECT DISTINCT {_triple('?p', is_inverse)} {{ {facts} FILTER(isIRI(?y)) }}"
                found = self.asker.select(query, sum(it.size for it in batch))
                yield [(s.value, p.value, o.value) for s, p, o in found]

    def links_from(
        self, subjects: Sequence[str], predicate: str
    ) -> Iterator[tuple[Sequence[str], list[Link]]]:
        """Batches of the subjects, with their links. For a predicate that gives none of them many."""
        for batch, values in _batches(subjects):
            rows = self.asker.select(f"SELECT DISTINCT ?x ?y {{ {self._links(Way(predicate), values)} }}")
            yield batch, [(x.value, predicate, y.value) for x, y in rows]

    def stated(self, links: Sequence[Link]) -> Iterator[Link]:
        for batch in itertools.batched(links, _VALUES_PER_QUERY, strict=False):
            facts = self.asker.facts("?s ?p ?o", _values("?s ?p ?o", batch))
            for s, p, o in self.asker.select(f"SELECT DISTINCT ?s ?p ?o {{ {facts} }}"):
                yield s.value, p.value, o.value

    def denied(self, predicate: str) -> list[Link]:
        """By an owl:NegativePropertyAssertion."""
        about = f"?n <{terms.OWL}assertionProperty> {_iri(predicate)}"
        ends = f"<{terms.OWL}sourceIndividual> ?x ; <{terms.OWL}targetIndividual> ?y"
        facts = self.asker.facts(f"{about} ; {ends}")
        query = f"SELECT DISTINCT ?x ?y {{ {facts} FILTER(isIRI(?x) && isIRI(?y)) }}"
        return [(x.value, predicate, y.value) for x, y in self.asker.select(query)]

    def labels(
        self, entities: Sequence[str], predicates: Sequence[str]
    ) -> Iterator[tuple[str, str, Literal]]:
        wanted = f"FILTER(isLiteral(?y) && ?p IN ({', '.join(map(_iri, predicates))}))"
        for _, values in _batches(entities):
            query = f"SELECT DISTINCT ?x ?p ?y {{ {self.asker.facts('?x ?p ?y', values)} {wanted} }}"
            yield from ((x.value, p.value, y) for x, p, y in self.asker.select(query, has_literals=True))

    def labelled(self, labels: Sequence[Literal], predicates: Sequence[str]) -> list[str]:
        """The entities that have one of these labels."""
        found = " UNION ".join(self.asker.facts(f"?x ?p {syntax.written(label)}") for label in labels)
        wanted = f"FILTER(isIRI(?x) && ?p IN ({', '.join(map(_iri, predicates))}))"
        return sorted(x.value for (x,) in self.asker.select(f"SELECT DISTINCT ?x {{ {found} {wanted} }}"))
