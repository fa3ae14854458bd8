"""A SPARQL update, cut into its operations."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pyoxigraph
from pyoxigraph import DefaultGraph, NamedNode, Quad, RdfFormat, parse

from kbsparql import terms
from kbsparql.errors import QueryError
from kbsparql.store import sparql_errors, sparql_text
from kbsparql.store.sparql_text import Token, keyword, spanned
from kbsparql.store.template import Template

_DOOMED = "DROP GRAPH <urn:none>;"
"""On an empty store this fails, so what follows is parsed and never run."""

_KEYWORDS = sparql_text.UPDATE_VERBS | {
    *("DATA", "WHERE", "USING", "NAMED", "SILENT", "GRAPH", "DEFAULT", "ALL", "TO", "INTO")
}


class Modify(NamedTuple):
    """DELETE and INSERT. select: the WHERE clause as a query, or None for DATA.

    default_graph: that of WITH, unless USING overrides it. names_graphs: whether `select` reads any.
    graphs: those that it reads by name. where: the clause's prologue, USING and pattern, as written.
    variables: those of the templates.
    """

    delete: Template
    insert: Template
    select: str | None
    default_graph: NamedNode | None
    names_graphs: bool
    graphs: list[NamedNode]
    where: tuple[str, str, str] = "", "", ""
    variables: frozenset[str] = frozenset()

    def sight(self) -> Callable[[Quad], bool]:
        """Whether the WHERE could match a quad. Of one with more than triple patterns, it assumes so."""
        prologue, _, pattern = self.where
        tokens = sparql_text.tokens_of(pattern)
        if any(first[0] + second[0] == "{}" for first, second in itertools.pairwise(tokens)):
            return lambda _: True  # GRAPH ?g {} depends on every quad
        try:
            quads = Template(tokens, prologue, DefaultGraph()).filled([None])
        except QueryError, RuntimeError:
            return lambda _: True
        fixed = [[(at, it) for at, it in enumerate(quad.triple) if _is_fixed(it)] for quad in quads]
        return lambda quad: any(all(quad[at] == term for at, term in own) for own in fixed)


def _is_fixed(term: object) -> bool:
    """A template writes a variable as an IRI of ours."""
    return isinstance(term, NamedNode) and not term.value.startswith(terms.KB)


class Manage(NamedTuple):
    """An operation on whole graphs. Each is an IRI, "DEFAULT", "NAMED" or "ALL"; LOAD's first is a URL."""

    verb: str
    is_silent: bool
    graphs: list[NamedNode | str]


Operation = Modify | Manage


def operations_of(text: str, prefixes: dict[str, str]) -> list[Operation]:
    """Raises QueryError if any of them is malformed."""
    if sparql_text.is_query(text):
        raise QueryError("This is a query, not an update. Pass it to `query`.")
    declarations = [f"PREFIX {name}: <{iri}>" for name, iri in prefixes.items() if _is_prefix(name)]
    found: list[Operation] = []
    for tokens in _between_semicolons(sparql_text.tokens_of(text)):
        length = sparql_text.prologue_length(tokens)
        declarations = _with_declared(declarations, tokens[:length])
        prologue = " ".join(declarations)
        _check_syntax(prologue, tokens[length:], text, prefixes)
        if parts := sparql_text.outermost(tokens[length:]):
            _check_words(parts, prologue)
            is_modify = keyword(parts[0][0]) in ("WITH", "DELETE", "INSERT")
            found.append(_modify(parts, prologue) if is_modify else _manage(parts, prologue))
    return found


def _is_prefix(name: str) -> bool:
    """rdflib binds names that SPARQL has no way to write."""
    try:
        return not list(parse(f"PREFIX {name}: <a:>", RdfFormat.TRIG))
    except SyntaxError:
        return False


def _with_declared(earlier: list[str], prologue: list[Token]) -> list[str]:
    """Some clients repeat every PREFIX for each operation, and those must not pile up."""
    new = re.findall(r"(?i)PREFIX \S+ \S+|\S+(?: \S+)?", " ".join(token[0] for token in prologue))
    repeated = {line for line in new if line.upper().startswith("PREFIX")}
    return [line for line in earlier if line not in repeated] + new


def _between_semicolons(tokens: list[Token]) -> Iterator[list[Token]]:
    for is_semicolon, parts in itertools.groupby(sparql_text.outermost(tokens), lambda it: it[0][0] == ";"):
        if not is_semicolon:
            yield [*part for part in parts]


def _check_syntax(prologue: str, tokens: list[Token], text: str, prefixes: dict[str, str]) -> None:
    """One operation at a time, since Oxigraph takes no PREFIX after a semicolon."""
    try:
        pyoxigraph.Store().update(f"{prologue} {_DOOMED}\n{spanned(tokens)}")
    except SyntaxError as error:
        if error.msg.startswith("error at 1:"):
            raise QueryError("The update has a syntax error in a PREFIX, BASE or VERSION line.") from None
        before = text[: tokens[0].start() if tokens else 0].split("\n")
        shift = len(before) - 2, len(before[-1]) if error.msg.startswith("error at 2:") else 0
        raise sparql_errors.syntax_error("update", error, text, prefixes, shift) from None
    except UnicodeError as error:
        raise QueryError(f"The update is not valid Unicode: {error}.") from None
    except RuntimeError:
        return


def _check_words(parts: list[list[Token]], prologue: str) -> None:
    """Oxigraph takes DROP SILENTGRAPH, which SPARQL does not."""
    for token, *_ in parts:
        if token.lastgroup == "word" and keyword(token) not in _KEYWORDS:
            _iri(token, prologue)


def _iri(token: Token, prologue: str) -> Any:
    try:
        return next(parse(f"{prologue} {token[0]} a <a:> .", RdfFormat.TRIG)).subject
    except SyntaxError:
        raise QueryError(f"The update has a syntax error: {token[0]} needs a space inside it.") from None


def _manage(parts: list[list[Token]], prologue: str) -> Manage:
    verb, *rest = (part[0] for part in parts)
    graphs = [
        keyword(token) if token[0].isalpha() else _iri(token, prologue)
        for token in rest
        if keyword(token) not in ("SILENT", "GRAPH", "TO", "INTO")
    ]
    return Manage(keyword(verb), any(keyword(token) == "SILENT" for token in rest), graphs)


def _may_say_graph(token: Token) -> bool:
    """Oxigraph also takes GRAPH:name."""
    return token.lastgroup == "word" and "GRAPH" in keyword(token).partition(":")[0]


def _modify(parts: list[list[Token]], prologue: str) -> Modify:
    words = [keyword(part[0]) for part in parts]
    graph = _iri(parts[1][0], prologue) if words[0] == "WITH" else None

    def template(verb: str) -> Template:
        block = parts[words.index("{", words.index(verb))] if verb in words else []
        return Template(block, prologue, graph or DefaultGraph())

    if "WHERE" not in words:
        return Modify(template("DELETE"), template("INSERT"), None, None, False, [])
    using = parts[words.index("USING") : words.index("WHERE")] if "USING" in words else []
    dataset = " ".join("FROM" if keyword(token) == "USING" else token[0] for [token] in using)
    named = [after for before, after in itertools.pairwise(parts[-1]) if keyword(before) == "GRAPH"]
    named += [token for [token] in using if keyword(token) not in _KEYWORDS] or parts[1][: graph is not None]
    blocks = parts[:-1] if words.index("{") < words.index("WHERE") else parts  # DELETE WHERE has but one
    return Modify(
        template("DELETE"),
        template("INSERT"),
        f"{prologue} SELECT * {dataset} WHERE {spanned(parts[-1])}",
        None if using else graph,
        bool(using or graph) or any(map(_may_say_graph, parts[-1])),
        [_iri(token, prologue) for token in named if token.lastgroup != "variable"],
        (prologue, " ".join(token[0] for [token] in using), spanned(parts[-1])),
        frozenset(token[0][1:] for block in blocks for token in block if token.lastgroup == "variable"),
    )
