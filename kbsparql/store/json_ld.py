"""JSON-LD, which Oxigraph has to read leniently: strictly, it drops what is invalid without a word."""

import itertools
import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyoxigraph import Quad

from kbsparql.store import lenient, limits
from kbsparql.store.json_ld_contexts import Contexts
from kbsparql.store.text import ContentError

MAKE_ONE_DOCUMENT = "Put them in one JSON-LD array, as `jq --slurp .` does"

_CONTEXT = re.compile(r'"@context"\s*:\s*')
_NO_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}\n'))
_STEPS = [(byte in b"[{") - (byte in b"]}") for byte in range(256)]


def _check_nesting(text: str) -> None:
    marks = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NO_STRUCTURE)
    outside_strings = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    depths = itertools.accumulate(map(_STEPS.__getitem__, outside_strings))
    too_deep = itertools.compress(itertools.count(), map(limits.JSON_NESTING.__lt__, depths))
    if at := next(too_deep, None):
        line = outside_strings.count(b"\n", 0, at) + 1
        raise ContentError(f"it nests deeper than the limit of {limits.JSON_NESTING}", line)


class Document:
    """`text` holds all its contexts, and each line of the file is still on that line."""

    def __init__(self, text: str, path: Path, fetch: bool) -> None:
        _check_nesting(text)
        self._path, self._original = path, text
        self.text = "".join(self._with_contexts(Contexts(path.resolve().as_uri(), fetch)))

    def _line_at(self, at: int) -> int | None:
        return self._original.count("\n", 0, at) + 1 if at >= 0 else None

    def _with_contexts(self, contexts: Contexts) -> Iterator[str]:
        text, done, decoder = self._original, 0, json.JSONDecoder()
        while found := _CONTEXT.search(text, done):
            yield text[done : found.end()]
            try:
                context, done = decoder.raw_decode(text, found.end())
                yield contexts.whole(context) + "\n" * text.count("\n", found.end(), done)
            except json.JSONDecodeError as error:
                raise ContentError(error.msg, error.lineno) from error
            except ContentError as error:
                raise ContentError(str(error), self._line_at(found.start())) from error
        yield text[done:]

    def checked(self, quads: Iterable[Quad]) -> Iterator[Quad]:
        unmapped: Counter[str] = Counter()
        has_facts = False
        for quad in quads:
            try:
                yield lenient.checked(quad)
                has_facts = True
            except lenient.InvalidTermError as error:
                if error.text == quad.predicate.value and ":" not in error.text.removeprefix("_:"):
                    unmapped[error.text] += 1
                    continue
                # The file may have it as a relative or compact IRI.
                ends = [error.text, re.split(r"[/#:]", error.text.rstrip("/#:"))[-1]]
                places = (self._original.find(json.dumps(end, ensure_ascii=False)[1:]) for end in ends)
                raise ContentError(
                    str(error), next(filter(None, map(self._line_at, places)), None)
                ) from error
        if unmapped:
            keys = ", ".join(repr(key) for key, _ in unmapped.most_common(3))
            if not has_facts:
                raise ContentError(f"it is plain JSON: no @context gives IRIs to its keys, such as {keys}")
            logging.getLogger(__name__).warning(
                f"{self._path}: {unmapped.total():,} value(s) are left out, because no @context gives an IRI "
                f"to their keys, such as {keys}."
            )
