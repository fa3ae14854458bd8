"""Oxigraph's complaints about a query or an update, in words that name the cause."""

import re

from kbsparql.errors import QueryError
from kbsparql.store import sparql_text

_CAUSES = {
    "contains a variable that is unbound": "SELECT names a variable that is not in GROUP BY",
    "overrides an existing variable": "AS names a variable that is already bound",
    "language tag parsing failed": 'the language tag is not BCP 47. Match it with FILTER(LANG(?x) = "…")',
    "lank nodes are not allowed": "DELETE cannot name a blank node. Match it with a variable",
}


class MissingFunctionError(QueryError):
    def __init__(self, iri: str) -> None:
        super().__init__(f"The query calls <{iri}>, and there is no such function.")
        self.iri = iri


def _cause(expected: str, text: str, prefixes: dict[str, str]) -> str | None:
    """The parser names the last of its many attempts, which is rarely the cause."""
    words = [token[0] for token in sparql_text.tokens_of(text) if token.lastgroup == "word"]
    declared = {"_", *prefixes}
    for before, word in zip(["", *words], words, strict=False):
        prefix, colon, _ = word.partition(":")
        if before.upper() == "PREFIX":
            declared.add(prefix)
        elif colon and prefix not in declared:
            return f"the prefix {prefix}: is not declared"
    if expected == "expected CONSTRUCT":
        return "expected SELECT, ASK, CONSTRUCT or DESCRIBE"
    return next((cause for sign, cause in _CAUSES.items() if sign in expected), None)


def syntax_error(
    kind: str, error: SyntaxError, text: str, prefixes: dict[str, str], shift: tuple[int, int] = (0, 0)
) -> QueryError:
    """kind: query or update. shift: from the line and column that Oxigraph saw to those of the text."""
    found = re.match(r"error at (\d+):(\d+): (.*)", error.msg, re.DOTALL)
    if not found:
        return QueryError(f"The {kind} is not valid SPARQL: {error.msg}")
    cause = _cause(found[3], text, prefixes)
    place = f"line {int(found[1]) + shift[0]}, near column {int(found[2]) + shift[1]}"
    return QueryError(f"The {kind} has a syntax error at {place}{f': {cause}' if cause else ''}.")


def failure(error: Exception) -> QueryError:
    if missing := re.match(r"The custom function <(.*)> is not supported", str(error)):
        return MissingFunctionError(missing[1])
    return QueryError(f"The query failed: {error}")
