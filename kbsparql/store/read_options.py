"""What a user may say about how sources are read."""

from dataclasses import dataclass

from pyoxigraph import DefaultGraph, NamedNode


@dataclass(frozen=True)
class ReadOptions:
    """base: resolves relative IRIs and plain ids. Without it, `id_base` serves for the ids.
    header: whether a table has one. None decides by its words.
    fetch: load the contexts that a JSON-LD file refers to.
    graphs: the only ones that an endpoint is asked for.
    """

    base: str | None = None
    id_base: str | None = None
    header: bool | None = None
    fetch: bool = False
    graphs: frozenset[NamedNode | DefaultGraph] = frozenset()


DEFAULTS = ReadOptions()
