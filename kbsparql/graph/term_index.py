"""Text in flat arrays, so that a model file needs no parsing to look a term up."""

import bisect
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, ids, offsets_of


def _utf8(typed: str) -> bytes:
    """A command line may bring lone surrogates, which then match nothing."""
    return typed.encode(errors="surrogatepass")


@dataclass(frozen=True)
class Texts:
    """Text i is the UTF-8 bytes data[offsets[i]:offsets[i + 1]]."""

    offsets: Array
    data: Array

    @staticmethod
    def of(texts: Iterable[str]) -> Texts:
        encoded = [text.encode() for text in texts]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return Texts(offsets_of(lengths), np.frombuffer(b"".join(encoded), np.uint8))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        offsets = self.offsets.data  # a memoryview is much quicker than an array at single items
        return str(self.data.data[offsets[index] : offsets[index + 1]], "utf-8")

    def __iter__(self) -> Iterator[str]:
        data, offsets = self.data.tobytes(), self.offsets.tolist()
        return (data[offsets[i] : offsets[i + 1]].decode() for i in range(len(self)))

    def places_of(self, text: str) -> list[int]:
        wanted = _utf8(text)
        places = np.flatnonzero(np.diff(self.offsets) == len(wanted))
        for at in reversed(range(len(wanted))):
            places = places[self.data[self.offsets[places] + at] == wanted[at]]
        return places.tolist()

    def containing(self, part: str) -> Array:
        """Every text that has this part, and maybe some that end it."""
        ends = [found.end() for found in re.finditer(re.escape(_utf8(part)), self.data.data)]
        return np.searchsorted(self.offsets, ends) - 1


@dataclass(frozen=True)
class TermIndex:
    """Terms in sorted order, so their numbers do not depend on the order of the triples.

    keys: see `terms.key_of`. labels: empty where the graph gives none.
    """

    keys: Texts
    labels: Texts

    @staticmethod
    def of(keys: Iterable[str], labels: Mapping[str, str] | None = None) -> TermIndex:
        ordered, known = sorted(keys), labels or {}
        return TermIndex(Texts.of(ordered), Texts.of(known.get(key, "") for key in ordered))

    def __len__(self) -> int:
        return len(self.keys)

    def relabelled(self, labels: Mapping[str, str]) -> TermIndex:
        """A term that has no new label keeps its old one."""
        return TermIndex(self.keys, Texts.of(map(labels.get, self.keys, self.labels, strict=True)))

    def find(self, key: str) -> int:
        """The term's number, or NOBODY."""
        at = bisect.bisect_left(self.keys, key)
        return at if at < len(self) and self.keys[at] == key else NOBODY

    def starting_with(self, start: str) -> Array:
        return np.arange(
            bisect.bisect_left(self.keys, start), bisect.bisect_left(self.keys, start + "\U0010ffff")
        )

    def find_all(self, keys: Sequence[str]) -> Array:
        if 32 * len(keys) < len(self):
            return ids([self.find(key) for key in keys])
        number = {key: index for index, key in enumerate(self.keys)}
        return ids([number.get(key, NOBODY) for key in keys])
