"""Some of a server's graphs, as SPARQL patterns."""

from dataclasses import dataclass

from pyoxigraph import DefaultGraph, NamedNode, Quad

from kbsparql.errors import SourceError
from kbsparql.store.endpoint import server, syntax
from kbsparql.store.endpoint.results import Row

ANY = "?s ?p ?o"


@dataclass(frozen=True)
class Scope:
    """named: the named graphs, or None for all but `left_out`. default: whether the default graph is in it.

    is_union: the server's default graph also shows the named ones, so only the rest belongs to it.
    """

    named: tuple[NamedNode, ...] | None
    left_out: tuple[NamedNode, ...]
    default: bool
    is_union: bool

    def has(self, graph: object) -> bool:
        if isinstance(graph, DefaultGraph):
            return self.default
        return graph not in self.left_out if self.named is None else graph in self.named

    def pattern(self, triple: str = ANY, values: str = "") -> str:
        """Matches each quad once. ?g is its graph, and unbound for the default graph."""
        parts = []
        if self.named is None:
            others = f"FILTER(?g NOT IN ({', '.join(map(str, self.left_out))}))"
            parts.append(f"{values} GRAPH ?g {{ {triple} }} {others}")
        elif self.named and values:  # both Oxigraph and Virtuoso plan two VALUES badly
            parts.append(
                f"{values} GRAPH ?g {{ {triple} }} FILTER(?g IN ({', '.join(map(str, self.named))}))"
            )
        elif self.named:
            parts.append(f"{syntax.values('g', self.named)} GRAPH ?g {{ {triple} }}")
        if self.default:
            rest = f"FILTER NOT EXISTS {{ GRAPH ?named {{ {triple} }} }}" if self.is_union else ""
            parts.append(f"{values} {triple} {rest}")
        return " UNION ".join(f"{{ {part} }}" for part in parts)


@dataclass(frozen=True)
class QuadQuery:
    """The quads of a scope that match. A lone predicate is not sent back with each row.

    is_rounded: the server rounds numbers, and there may be some.
    """

    scope: Scope
    predicate: NamedNode | None = None
    values: str = ""
    is_rounded: bool = False
    condition: str = ""

    @property
    def pattern(self) -> str:
        triple = f"?s {self.predicate} ?o" if self.predicate else ANY
        return f"{self.scope.pattern(triple, self.values)} {self.condition}"

    @property
    def text(self) -> str:
        columns = "?s ?o ?g" if self.predicate else "?s ?p ?o ?g"
        return f"SELECT {columns} {server.exact_columns('o') if self.is_rounded else ''} {{ {self.pattern} }}"

    def quads(self, rows: list[Row], name: str) -> list[Quad]:
        try:
            return self._quads(rows)
        except TypeError, ValueError:
            raise SourceError(f"Cannot read {name}: it sends rows that are no RDF triples.") from None

    def _quads(self, rows: list[Row]) -> list[Quad]:
        if self.is_rounded:
            rows = [(*start, server.exact(o, digits, rest), g) for *start, o, g, digits, rest in rows]
        if predicate := self.predicate:
            return [Quad(s, predicate, o, g) for s, o, g in rows]
        return [Quad(s, p, o, g) for s, p, o, g in rows]
