"""What a user may say about how sources are read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """base: resolves relative IRIs and plain ids. Without it, `id_base` serves for the ids.
    header: whether a table has one. None decides by its words.
    fetch: load the contexts that a JSON-LD file refers to.
    """

    base: str | None = None
    id_base: str | None = None
    header: bool | None = None
    fetch: bool = False


DEFAULTS = ReadOptions()
