"""The quads that an update deletes or inserts, with variables to fill."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pyoxigraph import BlankNode, DefaultGraph, NamedNode, Quad, QuerySolution, RdfFormat, Triple, parse

from kbsparql import terms
from kbsparql.errors import QueryError
from kbsparql.store.sparql_text import Token, keyword, outermost

_VARIABLE = terms.KB + "variable:"


def _turtle(tokens: list[Token]) -> str:
    """With an IRI in place of each variable."""
    pieces, end = [], -1
    for token in tokens:
        pieces.append("" if token.start() == end else " ")
        pieces.append(f"<{_VARIABLE}{token[0][1:]}>" if token.lastgroup == "variable" else token[0])
        end = token.end()
    return "".join(pieces)


def _trig(block: list[Token]) -> Iterator[str]:
    """SPARQL lets a last triple go without its dot, which TriG allows only in braces."""
    loose: list[Token] = []
    parts = iter(outermost(block[1:-1]))
    for part in parts:
        if keyword(part[0]) == "GRAPH":
            yield f"{{ {_turtle(loose)} }} GRAPH {_turtle(next(parts))} {_turtle(next(parts))}"
            loose = []
        elif loose or part[0][0] != ".":
            loose += part
    yield f"{{ {_turtle(loose)} }}"


def _filled(term: Any, row: QuerySolution | None, blank_nodes: dict[BlankNode, BlankNode]) -> Any:
    if isinstance(term, NamedNode) and row is not None and term.value.startswith(_VARIABLE):
        return row[term.value.removeprefix(_VARIABLE)]
    if isinstance(term, Triple):
        return Triple(*(_filled(part, row, blank_nodes) for part in term))
    return blank_nodes[term] if isinstance(term, BlankNode) else term


class Template:
    """block: the tokens from brace to brace, if any. graph: for the triples outside GRAPH."""

    def __init__(self, block: list[Token], prologue: str, graph: NamedNode | DefaultGraph) -> None:
        try:
            # Unlike a store, the parser keeps literals as they are written.
            quads = list(parse(" ".join([prologue, *_trig(block)]), RdfFormat.TRIG))
        except SyntaxError as error:
            cause = error.msg.partition(": ")[2]
            raise QueryError(f"The update deletes or inserts something that is no triple: {cause}.") from None
        self._quads = [
            (*quad.triple, graph if isinstance(quad.graph_name, DefaultGraph) else quad.graph_name)
            for quad in quads
        ]

    def filled(self, rows: Iterable[QuerySolution | None]) -> Iterator[Quad]:
        """As SPARQL has it: new blank nodes for each row, and no quad with an unbound or misplaced term."""
        for row in rows:
            blank_nodes: dict[BlankNode, BlankNode] = defaultdict(BlankNode)
            for quad in self._quads:
                try:
                    filled = [_filled(term, row, blank_nodes) for term in quad]
                    if filled[-1] is not None:
                        yield Quad(*filled)
                except TypeError:
                    continue
