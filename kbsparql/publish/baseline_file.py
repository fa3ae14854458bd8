"""The exceptions that a team has accepted, as sorted N-Triples with comments."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pyoxigraph import BlankNode, Literal, RdfFormat, Triple, parse

from kbsparql import atomic
from kbsparql.display.cells import one_line
from kbsparql.errors import SourceError, WriteError
from kbsparql.store import lenient, text
from kbsparql.store.literals import canonical

FORMAT = 1
ANY = BlankNode("any")
"""Stands for every blank node, since none has a name that lasts."""

_HEADER = f"# kbsparql baseline, format {FORMAT}"
_START = [_HEADER, "# `kbsparql validate --baseline` accepts these triples. Your comments are kept.", ""]
_VERSION = re.compile(r"\s*#\s*kbsparql baseline, format (\d{1,9})\s*")


class Entry(NamedTuple):
    """lines: as they are written, with the comments above it. number: of the last of those."""

    triple: Triple
    lines: list[str]
    number: int


def nameable(triple: Triple) -> Triple:
    """With `ANY` for its blank nodes."""
    parts: Any = [ANY if isinstance(term, BlankNode) else term for term in triple]
    return Triple(*parts)


def _triple(line: str) -> Triple:
    """Raises SyntaxError or ValueError."""
    quads = list(parse(line, RdfFormat.N_TRIPLES, lenient=True))
    if len(quads) != 1 or isinstance(quads[0].object, Triple):
        raise ValueError("it is not one plain triple")
    subject, predicate, object = triple = lenient.checked(quads[0]).triple
    if nameable(triple) != triple:
        raise ValueError(f"a blank node's label does not last. Write {ANY}, which stands for all of them")
    return Triple(subject, predicate, canonical([object])[0] if isinstance(object, Literal) else object)


class BaselineFile:
    def __init__(self, path: Path, to_update: bool) -> None:
        self.path = path
        if to_update:
            atomic.check_writable(path)
            if text.unpacked_name(path) != path:
                raise WriteError(f"Cannot write {path}: a baseline is not compressed, so that diffs show it.")
        elif not path.exists():
            raise SourceError(f"There is no baseline file {path}. --update-baseline writes one.")
        self._read()

    def _read(self) -> None:
        content = ""
        if self.path.exists():
            with text.reading(self.path) as file:
                content = file.read()
        self._is_new, self._newline = not content.strip(), "\r\n" if "\r\n" in content else "\n"
        lines = _START if self._is_new else re.split(r"\r\n|\r|\n", content.rstrip("\r\n"))
        top = self._top_of(lines)
        self._top, self.entries, above = lines[:top], list[Entry](), list[str]()
        for number, line in enumerate(lines[top:], top + 1):
            above.append(line)
            if _is_entry(line):
                self.entries.append(Entry(self._parsed(line, number), above, number))
                above = []
        self._end = above

    def _top_of(self, lines: list[str]) -> int:
        """How many lines stay above the entries: down to the header, or to the last empty one after it."""
        headers = {at: int(found[1]) for at, line in enumerate(lines) if (found := _VERSION.fullmatch(line))}
        if not headers:
            raise SourceError(f"{self.path} is no baseline: it lacks the line `{_HEADER}`.")
        if (version := max(headers.values())) > FORMAT:
            raise SourceError(f"{self.path} is a baseline of format {version}. Upgrade kbsparql to read it.")
        first = next((at for at, line in enumerate(lines) if _is_entry(line)), len(lines))
        kept = (at + 1 for at, line in enumerate(lines[:first]) if at in headers or not line.strip())
        return max(kept, default=0) if first < len(lines) else first

    def _parsed(self, line: str, number: int) -> Triple:
        try:
            return _triple(line)
        except (SyntaxError, ValueError) as error:
            cause = re.sub(r"^Parser error [^:]*: ", "", str(getattr(error, "msg", error)))[:300]
            raise SourceError(
                f"{self.path}, line {number}: expected one triple in N-Triples, with full IRIs: {cause}."
            ) from None

    def add(self, commented: Iterable[tuple[Triple, str]]) -> None:
        """No line is changed or lost, and the comments above an entry move with it."""
        self._read()  # it may have been edited during the run
        known = {entry.triple for entry in self.entries}
        new = [Entry(it, [f"{it} . # {one_line(words)}"], 0) for it, words in commented if it not in known]
        if not new and not self._is_new:
            return
        entries = sorted(self.entries + new, key=lambda entry: str(entry.triple))
        gap = [""] if not self.entries and self._top[-1].strip() else []
        lines = [*self._top, *gap, *(line for entry in entries for line in entry.lines), *self._end]
        with atomic.replacing(self.path) as file:
            file.write("".join(line + self._newline for line in lines).encode())
        self._read()


def _is_entry(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")
