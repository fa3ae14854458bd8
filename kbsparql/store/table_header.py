"""What the names above a table's columns say."""

import re
from collections.abc import Collection
from typing import NamedTuple

from kbsparql.store.text import ContentError

_POSITIONS = (
    {"subject", "subj", "sub", "s", "head", "h", "source", "src", "from", "entity1", "node1"},
    {"predicate", "pred", "p", "relation", "relationship", "rel", "r", "property", "edge", "label", "type"},
    {"object", "obj", "o", "tail", "t", "target", "dst", "to", "entity2", "node2", "value"},
)
_TRIMMINGS = re.compile(r"^\?|[ _-](id|iri|uri|name|type)$")
_PREFERRED_NUMBERS = ("extractor_confidence", "confidence")
_NUMBERS = (*_PREFERRED_NUMBERS, "score", "probability", "prob", "weight")
BESIDE_CANDIDATES = (*_NUMBERS, "id", "evidence", "status", "combined_confidence")


class Layout(NamedTuple):
    """Where subject, predicate and object are, where the number is, and how many columns there are."""

    columns: tuple[int, ...]
    number: int | None
    width: int


def in_order(width: int, has_number: bool) -> Layout:
    return Layout((0, 1, 2), 3, 4) if has_number and width > 3 else Layout((0, 1, 2), None, 3)


def _names(cells: list[str]) -> list[str]:
    return [_TRIMMINGS.sub("", cell.casefold()).replace(" ", "_") for cell in cells]


def _columns(names: list[str]) -> tuple[int, ...] | None:
    found = [[at for at, name in enumerate(names) if name in words] for words in _POSITIONS]
    return tuple(places[0] for places in found) if all(len(places) == 1 for places in found) else None


def names_variables(cells: list[str]) -> bool:
    """Whether this is the header of SPARQL results."""
    return len(cells) >= 3 and all(re.fullmatch(r"\?\w+", cell) for cell in cells)


def is_header(cells: list[str]) -> bool:
    return _columns(_names(cells)) is not None or names_variables(cells)


def layout_of(cells: list[str], others: Collection[str], has_number: bool) -> Layout:
    """`others` may stand beside the triple, and so may a column without a name, such as row numbers."""
    names = _names(cells)
    free = [at for at, name in enumerate(names) if name and name not in others]
    if (columns := _columns(names)) is None:
        if len(free) != 3:
            return in_order(len(cells), has_number)
        columns = tuple(free)
    if unknown := [cells[at] for at in free if at not in columns]:
        raise ContentError(
            f"it has {len(cells)} columns, and {unknown[0]!r} is not subject, predicate or object"
        )
    numbers = [at for at, name in enumerate(names) if has_number and name in _NUMBERS]
    preferred = [names.index(name) for name in _PREFERRED_NUMBERS if has_number and name in names]
    if len(numbers) > 1 and not preferred:
        first, second = (cells[at] for at in numbers[:2])
        raise ContentError(f"both {first!r} and {second!r} may be the confidence. Name one 'confidence'")
    return Layout(columns, next(iter(preferred + numbers), None), len(cells))
