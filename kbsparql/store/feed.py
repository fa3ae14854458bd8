"""Handing text to Oxigraph's parsers, no faster than is safe."""

import re
from collections.abc import Iterable, Iterator

from kbsparql.store import limits
from kbsparql.store.text import ContentError

TURTLE_TRIPLE_TERM = re.compile(r"<<\(")
XML_TRIPLE_TERM = re.compile(r"""Triple["']""")


class Feed:
    """Bounds what goes into one statement. Whoever takes a quad from the parser sets `is_between`.

    opening: what opens a triple term.
    """

    def __init__(self, pieces: Iterable[str], opening: re.Pattern[str]) -> None:
        self._parts, self._part, self._at = self._cut(pieces, opening), b"", 0
        self._size = self._depth = 0
        self.is_between = True

    def _cut(self, pieces: Iterable[str], opening: re.Pattern[str]) -> Iterator[str]:
        """The parser asks for more only when it has given every quad that it can."""
        for piece in pieces:
            start = 0
            for found in opening.finditer(piece):
                yield piece[start : found.start()]
                start = found.start()
                self._depth += 1
            yield piece[start:]

    def read(self, size: int) -> bytes:
        """Not text: Oxigraph aborts the process if a character does not fit the end of its buffer."""
        if self.is_between:
            self._size, self._depth, self.is_between = 0, 0, False
        while not (data := self._part[self._at : self._at + size]):
            if (part := next(self._parts, None)) is None:
                break
            self._part, self._at = part.encode(), 0
        self._at += len(data)
        self._size += len(data)
        if self._depth > limits.NESTING:
            raise ContentError(f"triple terms nest deeper than the limit of {limits.NESTING}")
        if self._size > limits.STATEMENT_SIZE:
            raise ContentError(limits.STATEMENT_TOO_LONG)
        return data
