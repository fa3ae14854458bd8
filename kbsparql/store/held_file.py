"""A file of runs that is kept in memory, for many small changes."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from pyoxigraph import NamedNode, Quad, RdfFormat

from kbsparql.store.file_target import FileTarget
from kbsparql.store.rdf_file import serialize

_SUBJECTS_PER_PART = 256
_JOINABLE = (RdfFormat.TURTLE, RdfFormat.TRIG, RdfFormat.N3, RdfFormat.N_TRIPLES, RdfFormat.N_QUADS)
_PREFIXES = re.compile(rb"(?:@prefix [^\n]*\n)*")


class _Part:
    """text: without its prefixes, and None while it is out of date."""

    def __init__(self) -> None:
        self.by_subject: dict[Any, list[Quad]] = {}
        self.text: bytes | None = None

    def quads(self) -> Iterator[Quad]:
        return (quad for quads in self.by_subject.values() for quad in quads)


class HeldFile(FileTarget):
    """A change still replaces the file whole, but spells out again only the parts that it touches."""

    def __init__(self, path: Path) -> None:
        self._prefixes = b""
        self._clear()
        super().__init__(path, to_write=True)

    def _clear(self) -> None:
        self._parts = [_Part()]
        self._part_of: dict[Any, _Part] = {}
        self._found: dict[tuple[NamedNode, Any], list[Quad]] = {}

    def _hold(self, quads: list[Quad]) -> None:
        self._clear()
        for quad in quads:
            self._about(quad.subject).append(quad)
        if self._file.format in _JOINABLE:
            self._texts()

    def _about(self, subject: Any) -> list[Quad]:
        """To be changed."""
        if (part := self._part_of.get(subject)) is None:
            if len(self._parts[-1].by_subject) >= _SUBJECTS_PER_PART:
                self._parts.append(_Part())
            part = self._part_of[subject] = self._parts[-1]
        part.text = None
        return part.by_subject.setdefault(subject, [])

    def _all(self) -> Iterator[Quad]:
        return (quad for part in self._parts for quad in part.quads())

    def _texts(self) -> list[bytes]:
        if self._file.format not in _JOINABLE:
            return [serialize(self._all(), self._file.format)]
        for part in self._parts:
            if part.text is None:
                text = serialize(part.quads(), self._file.format)
                start = found.end() if (found := _PREFIXES.match(text)) else 0
                self._prefixes, part.text = text[:start] or self._prefixes, text[start:]
        texts = [part.text for part in self._parts if part.text]
        return [self._prefixes, *texts] if texts else [serialize([], self._file.format)]

    def about(self, subjects: Collection[NamedNode]) -> Iterator[Quad]:
        held = (subject for subject in set(subjects) if subject in self._part_of)
        return (quad for subject in held for quad in self._part_of[subject].by_subject[subject])

    def having(self, predicate: NamedNode, object: NamedNode | None = None) -> Iterator[Quad]:
        if object is None:
            return super().having(predicate)
        if (predicate, object) not in self._found:
            self._found[predicate, object] = list(super().having(predicate, object))
        return iter(self._found[predicate, object])

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        before = {quad.subject: list(self._about(quad.subject)) for quad in (*remove, *add)}
        for quad in (*remove, *add):
            self._found.pop((quad.predicate, quad.object), None)
            quads = self._about(quad.subject)
            quads[:] = [held for held in quads if held != quad]
        for quad in dict.fromkeys(add):
            self._about(quad.subject).append(quad)
        try:
            self._replace(self._texts())
        except BaseException:
            for subject, quads in before.items():
                self._about(subject)[:] = quads
            raise
