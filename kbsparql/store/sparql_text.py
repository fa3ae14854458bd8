"""The outline of a SPARQL text. Oxigraph parses it in full, but does not hand out the tree."""

import re
from collections.abc import Iterator, Mapping

Token = re.Match[str]
"""`lastgroup` is its kind: iri, string, variable, word or mark."""

_TOKEN = re.compile(
    r"""\#[^\n\r]*
    | (?P<iri> <[^<>"{}|^`\s]*> )
    | (?P<string> (?P<quote>"{3}|'{3}|"|') (?:\\.|(?!(?P=quote))[^\\])*+ (?P=quote) )
    | (?P<variable> [?$][\w\u00b7\u0300-\u036f\u203f\u2040]+ )
    | (?P<word> [\w:] (?:\.*+(?:[\w:%\u00b7\u0300-\u036f\u203f\u2040-]|\\.))*+ )
    | (?P<mark> \{\| | \|\} | \S )""",
    re.VERBOSE | re.DOTALL,
)
_DECLARATION_LENGTHS = {"PREFIX": 3, "BASE": 2, "VERSION": 2}
_QUERY_VERBS = {"SELECT", "ASK", "CONSTRUCT", "DESCRIBE"}
UPDATE_VERBS = {"INSERT", "DELETE", "WITH", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY"}


def tokens_of(text: str) -> list[Token]:
    return [token for token in _TOKEN.finditer(text) if token.lastgroup]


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
    """The IRI and the number of arguments of each call of an extension function."""
    tokens, declared = tokens_of(text) if "(" in text else [], dict(prefixes)
    brackets: list[tuple[str, str | None]] = [("", None)]  # the open ones, each with the IRI that it calls
    commas = [0]
    for place, token in enumerate(tokens):
        mark, before = token[0], keyword(tokens[place - 2]) if place > 1 else ""
        if before == "PREFIX":
            declared[tokens[place - 1][0][:-1]] = mark[1:-1]
        elif mark in ("(", "{", "["):
            # Among triples, an IRI before a bracket is a predicate and its list.
            is_call = mark == "(" and (brackets[-1][0] in ("", "(") or before in ("FILTER", "BY", "HAVING"))
            brackets.append((mark, _iri(tokens[place - 1], declared) if is_call else None))
            commas.append(0)
        elif mark == ",":
            commas[-1] += 1
        elif mark in (")", "}", "]") and len(brackets) > 1:
            (_, iri), count = brackets.pop(), commas.pop()
            if iri:
                yield iri, count + (tokens[place - 1][0] != "(")
