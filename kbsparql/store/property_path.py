"""SPARQL 1.1 property paths as trees. Only a tree's own text ever reaches a query.

rdflib's parser would not do: it loses the predicate of `!^p`.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NoReturn

from kbsparql import terms
from kbsparql.errors import UsageError

REPEATS = ("*", "+", "?")

_NAME = re.compile(r'<[^<>"{}|^`\\\x00-\x20]*>|(?:[^\W\d_][\w.·-]*)?:(?:[\w:.·%-]|\\\S)*(?<![^\\]\.)|a\b')
_TOKEN = re.compile(_NAME.pattern + r"|\w+|\S")
_BINDING = {"|": 0, "/": 1, "^": 2, "*": 3, "+": 3, "?": 3, "!": 4}
# Parsers and evaluators recurse, and Oxigraph's would take the process down with them.
_MOST_TOKENS = 1000
_DEEPEST = 16


@dataclass(frozen=True)
class Predicate:
    """name: as SPARQL writes it. number: in a snapshot, or negative if it links no entities there."""

    name: str
    number: int = -1


@dataclass(frozen=True)
class Operation:
    """One of `| / ^ * + ? !`. The parts of `!` are predicates, or `^` of one."""

    operator: str
    parts: tuple[PropertyPath, ...]


PropertyPath = Predicate | Operation


def inverse(path: PropertyPath) -> Operation:
    return Operation("^", (path,))


def predicates(path: PropertyPath) -> Iterator[Predicate]:
    if isinstance(path, Predicate):
        yield path
    else:
        for part in path.parts:
            yield from predicates(part)


def renamed(
    path: PropertyPath, rename: Callable[[Predicate, bool], Predicate], negated: bool = False
) -> PropertyPath:
    """`rename` gets each predicate, and whether it stands in a negated set."""
    if isinstance(path, Predicate):
        return rename(path, negated)
    negated = negated or path.operator == "!"
    return Operation(path.operator, tuple(renamed(part, rename, negated) for part in path.parts))


def sparql(path: PropertyPath, binding: int = 0) -> str:
    """The path's text, in parentheses if its operator binds less tightly than `binding`."""
    if isinstance(path, Predicate):
        return path.name
    operator, own = path.operator, _BINDING[path.operator]
    parts = [sparql(part, 0 if operator == "!" else own + 1) for part in path.parts]
    if operator == "!":
        # Oxigraph refuses the empty set, so that is written with a predicate that no graph has.
        text = f"!({'|'.join(parts) or f'<{terms.KB}nothing>'})"
    elif operator == "^":
        text = "^" + parts[0]
    else:
        text = parts[0] + operator if operator in REPEATS else operator.join(parts)
    return f"({text})" if own < binding else text


def unusable(text: str, cause: object) -> str:
    return f"Cannot use the path {text if len(text) <= 200 else text[:200] + '…'!r}. {cause}"


def parse(text: str) -> PropertyPath:
    """Predicates stay as typed. Raises UsageError unless the whole text is one path."""
    if not isinstance(text, str):
        raise UsageError(f"A property path is a string, such as 'ex:partOf+', not {text!r}.")
    return _Parser(text).whole()


class _Parser:
    """Rules 88 to 96 of the SPARQL 1.1 grammar, by recursive descent."""

    def __init__(self, text: str) -> None:
        self._text, self._depth = text, 0
        self._left = ["", *reversed(_TOKEN.findall(text))]

    def whole(self) -> PropertyPath:
        if len(self._left) > _MOST_TOKENS:
            self._fail(f"It has over {_MOST_TOKENS:,} names and operators.")
        path = self._alternative()
        if self._left[-1]:
            self._expected("`/`, `|` or the end of the path")
        return path

    def _fail(self, cause: str) -> NoReturn:
        raise UsageError(unusable(self._text, cause))

    def _expected(self, wanted: str) -> NoReturn:
        found = f"found `{self._left[-1]}`" if self._left[-1] else "the text ends"
        self._fail(f"Expected {wanted}, but {found}.")

    def _take(self, *tokens: str) -> str | None:
        return self._left.pop() if self._left[-1] in tokens else None

    def _close(self) -> None:
        if not self._take(")"):
            self._expected("`)`")

    def _several(self, separator: str, part: Callable[[], PropertyPath]) -> tuple[PropertyPath, ...]:
        parts = [part()]
        while self._take(separator):
            parts.append(part())
        return tuple(parts)

    def _joined(self, operator: str, part: Callable[[], PropertyPath]) -> PropertyPath:
        parts = self._several(operator, part)
        return Operation(operator, parts) if len(parts) > 1 else parts[0]

    def _alternative(self) -> PropertyPath:
        return self._joined("|", lambda: self._joined("/", lambda: self._either_way(self._repeated)))

    def _either_way(self, part: Callable[[], PropertyPath]) -> PropertyPath:
        return inverse(part()) if self._take("^") else part()

    def _repeated(self) -> PropertyPath:
        path = self._primary()
        repeat = self._take(*REPEATS)
        return Operation(repeat, (path,)) if repeat else path

    def _primary(self) -> PropertyPath:
        if self._take("!"):
            return Operation("!", self._negated_set())
        if not self._take("("):
            return self._predicate()
        self._depth += 1
        if self._depth > _DEEPEST:
            self._fail(f"It nests over {_DEEPEST} groups.")
        path = self._alternative()
        self._close()
        self._depth -= 1
        return path

    def _negated_set(self) -> tuple[PropertyPath, ...]:
        if not self._take("("):
            return (self._either_way(self._predicate),)
        parts = () if self._left[-1] == ")" else self._several("|", lambda: self._either_way(self._predicate))
        self._close()
        return parts

    def _predicate(self) -> Predicate:
        if not _NAME.fullmatch(self._left[-1]):
            self._expected("a predicate (prefix:name, <IRI>, or id:name for a plain id)")
        return Predicate(f"<{terms.TYPE}>" if self._take("a") else self._left.pop())
