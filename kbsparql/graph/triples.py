"""A triple to score or test on, as a user gives it."""

from typing import Any, NamedTuple

from pyoxigraph import Quad, Triple

from kbsparql.errors import UsageError
from kbsparql.options import is_confidence
from kbsparql.terms import TermLike

TripleLike = tuple[TermLike, TermLike, TermLike]


class Candidate(NamedTuple):
    """extracted: the confidence that came with it. place: where it stands, for messages."""

    triple: TripleLike
    extracted: float | None = None
    place: str = ""


def as_candidate(item: Any) -> Candidate:
    if isinstance(item, Quad | Triple) or hasattr(item, "confidence"):
        return Candidate((item.subject, item.predicate, item.object))
    size = len(item) if hasattr(item, "__len__") and not isinstance(item, str | dict | set) else 0
    if size == 3 or (size == 4 and is_confidence(item[3])):
        return Candidate((item[0], item[1], item[2]), float(item[3]) if size == 4 else None)
    raise UsageError(
        "Expected a list of (subject, predicate, object), with or without a confidence from 0 to 1, "
        f"but it holds {item!r}."
    )
