"""The options that say how a source is read, which `train`, `trial` and `connect` share."""

from typing import Any, TypedDict

from kbsparql.api.model import Terms, listed
from kbsparql.options import GraphOptions
from kbsparql.store.source import Source
from kbsparql.terms import TermLike


class Reading(TypedDict, total=False):
    """`train` describes them."""

    type_predicate: TermLike | None
    subclass_predicate: TermLike | None
    label_predicates: Terms
    language: str | None
    graphs: Terms
    base: str | None
    header: bool | None
    fetch: bool
    update_url: str | None


def opened(source: Any, reading: Reading, id_base: str | None = None) -> tuple[Source, GraphOptions]:
    if unknown := reading.keys() - Reading.__annotations__:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    rest: dict[str, Any] = dict(reading)
    vocabulary = GraphOptions(
        rest.pop("type_predicate", None),
        rest.pop("subclass_predicate", None),
        tuple(listed(rest.pop("label_predicates", ()))),
        rest.pop("language", None),
    )
    return Source(source, listed(rest.pop("graphs", ())), id_base=id_base, **rest), vocabulary
