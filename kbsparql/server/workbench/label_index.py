"""Finding entities by a part of their label or id."""

import itertools
import re
import unicodedata
import weakref
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import numpy as np

from kbsparql import terms
from kbsparql.graph.names import Names
from kbsparql.graph.snapshot import Snapshot

_ACCENTS = re.compile("[\u0300-\u036f]+")
_PLAIN = dict(zip("øłđðħıþæœ", [*"olddhi", "th", "ae", "oe"], strict=True)) | dict.fromkeys("‐–—‘’“”", " ")
_SEPARATORS = bytes(byte for byte in range(128) if not chr(byte).isalnum() and chr(byte) not in "\n+#")
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


def _lines(names: Iterable[str]) -> bytes:
    """Each name on a line, without case, accents and punctuation, and with a space around each word."""
    text = "\n " + " \n ".join(name.replace("\n", " ") for name in names) + " \n"
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _PLAIN.items():
        text = text.replace(letter, plain)
    return re.sub(b"  +", b" ", text.encode(errors="replace").translate(_TO_SPACES))


def _id(key: str) -> str:
    return "" if key.startswith("_:") else unquote(terms.split_iri(key)[1])


class LabelIndex:
    """One text with two lines for each entity, the most linked first. So a scan may stop at its first hits.

    link_counts: by entity. order: the entities that are no literals, as the text has them.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        entities = snapshot.entities
        self.link_counts = np.bincount(snapshot.links[:, ::2].ravel(), minlength=len(entities))
        order = np.argsort(-self.link_counts, kind="stable")
        self.order = order[~np.isin(order, entities.starting_with(terms.LITERAL_START))]
        labels, keys = list(entities.labels), list(entities.keys)
        self._text = _lines(name for it in self.order.tolist() for name in (labels[it], _id(keys[it])))
        self._starts = np.flatnonzero(np.frombuffer(self._text, np.uint8) == ord("\n"))

    def _lines_with(self, piece: bytes) -> Iterator[int]:
        at = 0
        while (at := self._text.find(piece, at)) >= 0:
            line = int(self._starts.searchsorted(at, "right")) - 1
            yield line
            at = int(self._starts[line + 1])

    def _lines_with_all(self, words: list[bytes]) -> Iterator[int]:
        for line in self._lines_with(min(words, key=self._text.count)):
            text = self._text[self._starts[line] : self._starts[line + 1]]
            if all(word in text for word in words):
                yield line

    def matches(self, sought: str) -> Iterator[int]:
        """Entities, best first and with repeats."""
        if not (words := _lines([sought]).split()):
            return iter([])
        phrase = b" ".join(words)
        # The whole name, whole words, the name's start, a word's start, then the words anywhere.
        pieces = (form % phrase for form in (b"\n %s \n", b" %s ", b"\n %s", b" %s"))
        lines = itertools.chain(*map(self._lines_with, pieces), self._lines_with_all(words))
        return (int(self.order[line // 2]) for line in lines)


_BUILT: weakref.WeakKeyDictionary[Names, LabelIndex] = weakref.WeakKeyDictionary()


def label_index(snapshot: Snapshot) -> LabelIndex:
    """Built once for each snapshot."""
    if snapshot.names not in _BUILT:
        _BUILT[snapshot.names] = LabelIndex(snapshot)
    return _BUILT[snapshot.names]
