"""The outline of a SPARQL text. Oxigraph parses it in full, but does not hand out the tree."""

import re
from collections.abc import Iterator, Mapping

from kbsparql.errors import QueryError
from kbsparql.store import limits

Token = re.Match[str]
"""`lastgroup` is its kind: iri, string, language, number, variable, word or mark."""

_LETTER = r"\w\u00b7\u0300-\u036f\u203f\u2040"
_TOKEN = re.compile(
    rf"""\#[^\n\r]*
    | (?P<iri> <[^<>"{{}}|^`\x00-\x20]*> )
    | (?P<string> (?P<quote>"{{3}}|'{{3}}|"|') (?:\\.|(?!(?P=quote))[^\\])*+ (?P=quote) )
    | (?P<language> @[a-zA-Z]+ (?:--?[a-zA-Z0-9]+)* )
    | (?P<number> [0-9]+ (?:\.[0-9]+)? (?:\.?[eE][+-]?[0-9]+)? )
    | (?P<variable> [?$][{_LETTER}]+ )
    | (?P<word> (?:\w (?:\.*+[{_LETTER}-])*+)? : (?:(?![.-]) (?:\.*+(?:[{_LETTER}:%-]|\\.))*+)? | \w+ )
    | (?P<mark> \{{\| | \|\}} | <<\( | \)>> | \S )""",
    re.VERBOSE | re.DOTALL,
)
_LESS_THAN = re.compile("(?P<mark><)")
_OPENING, _CLOSING = {"(", "{", "[", "<<("}, {")", "}", "]", ")>>"}
_DECLARATION_LENGTHS = {"PREFIX": 3, "BASE": 2, "VERSION": 2}
_QUERY_VERBS = {"SELECT", "ASK", "CONSTRUCT", "DESCRIBE"}
UPDATE_VERBS = {"INSERT", "DELETE", "WITH", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY"}


def _ends_operand(token: Token) -> bool:
    return token[0] in _CLOSING if token.lastgroup == "mark" else keyword(token) != "DISTINCT"


def _scanned(text: str) -> Iterator[tuple[Token, bool]]:
    """Each token, and whether it opens or continues an expression in brackets.

    There `<` may be an operator, as in `?a<1&&?b>2`, and an IRI before a bracket is a call. Among triples
    it is a predicate and its list.
    """
    levels = ["query"]  # what each open bracket holds: query, triples or expression
    before: Token | None = None
    is_announced, place = False, 0
    while token := _TOKEN.search(text, place):
        if token.lastgroup == "iri" and levels[-1] == "expression" and before and _ends_operand(before):
            token = _LESS_THAN.match(text, token.start()) or token
        place, kind = token.end(), token.lastgroup
        if kind == "word":
            is_announced |= keyword(token) in ("FILTER", "BIND")
            if keyword(token) == "SELECT":
                levels[-1] = "query"
        elif kind == "mark" and token[0] in _OPENING:
            is_expression = token[0] == "(" and (is_announced or levels[-1] != "triples")
            levels.append("expression" if is_expression else "triples")
            is_announced = False
            if len(levels) > limits.SPARQL_NESTING + 1:
                raise QueryError(f"The brackets nest deeper than the limit of {limits.SPARQL_NESTING}.")
        elif kind == "mark" and token[0] in _CLOSING and len(levels) > 1:
            levels.pop()
        if kind:
            yield (before := token), levels[-1] == "expression"


def tokens_of(text: str) -> list[Token]:
    return [token for token, _ in _scanned(text)]


def keyword(token: Token) -> str:
    return token[0].upper()


def prologue_length(tokens: list[Token]) -> int:
    """How many tokens at the start are declarations."""
    place = 0
    while place < len(tokens) and (length := _DECLARATION_LENGTHS.get(keyword(tokens[place]))):
        place += length
    return place


def _verb(text: str) -> str:
    words = (keyword(token) for token in _TOKEN.finditer(text) if token.lastgroup == "word")
    return next((word for word in words if ":" not in word and word not in _DECLARATION_LENGTHS), "")


def is_query(text: str) -> bool:
    return _verb(text) in _QUERY_VERBS


def is_update(text: str) -> bool:
    return _verb(text) in UPDATE_VERBS


def outermost(tokens: list[Token]) -> list[list[Token]]:
    """Each block in braces as one part, and each token outside them as another."""
    parts: list[list[Token]] = []
    depth = 0
    for token in tokens:
        if depth <= 0:
            parts.append([])
        parts[-1].append(token)
        depth += (token[0] == "{") - (token[0] == "}")
    return parts


def spanned(tokens: list[Token]) -> str:
    """The text from the first token to the last."""
    return tokens[0].string[tokens[0].start() : tokens[-1].end()] if tokens else ""


def _iri(token: Token, prefixes: Mapping[str, str]) -> str | None:
    if token.lastgroup == "iri":
        return token[0][1:-1]
    prefix, colon, name = token[0].partition(":")
    return prefixes[prefix] + name.replace("\\", "") if colon and prefix in prefixes else None


def calls(text: str, prefixes: Mapping[str, str]) -> Iterator[tuple[str, int]]:
    """The IRI and the number of arguments of each call of an extension function.

    Like `tokens_of`, it raises QueryError for brackets that nest too deeply for Oxigraph.
    """
    needs_a_scan = "(" in text or sum(map(text.count, "{[")) > limits.SPARQL_NESTING
    scanned, declared = list(_scanned(text)) if needs_a_scan else [], dict(prefixes)
    called: list[str | None] = []  # by each open bracket
    commas = [0]
    for place, (token, is_expression) in enumerate(scanned):
        mark, before = token[0], scanned[place - 1][0]
        if place > 1 and keyword(scanned[place - 2][0]) == "PREFIX":
            declared[before[0][:-1]] = mark[1:-1]
        elif mark in _OPENING:
            called.append(_iri(before, declared) if is_expression else None)
            commas.append(0)
        elif mark == ",":
            commas[-1] += 1
        elif mark in _CLOSING and called:
            iri, count = called.pop(), commas.pop()
            if iri:
                yield iri, count + (before[0] != "(")
