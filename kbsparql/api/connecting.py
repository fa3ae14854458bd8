"""Putting a model to work on a source."""

from pathlib import Path
from typing import Any

from kbsparql.api.connection import Connection
from kbsparql.api.model import Model, PathLike, Terms, listed, load
from kbsparql.errors import UsageError
from kbsparql.options import GraphOptions
from kbsparql.store.source import Source
from kbsparql.terms import TermLike


def connect(
    source: Any,
    model: Model | PathLike | None = None,
    *,
    type_predicate: TermLike | None = None,
    subclass_predicate: TermLike | None = None,
    label_predicates: Terms = (),
    language: str | None = None,
    graphs: Terms = (),
    base: str | None = None,
    header: bool | None = None,
    fetch: bool = False,
    jobs: int | None = None,
) -> Connection:
    """Put a model, or a model file, to work on a source. Without one, one is trained when first needed.

    The options are those of `train`. A model keeps its own type and subclass predicates.
    """
    vocabulary = GraphOptions(type_predicate, subclass_predicate, tuple(listed(label_predicates)), language)
    if model is not None and (type_predicate is not None or subclass_predicate is not None):
        raise UsageError("A model keeps the type and subclass predicates of its training. Train it again.")
    loaded = model if model is None or isinstance(model, Model) else load(model)
    learned_base = loaded._state().snapshot.id_base if loaded else None
    model_file = None if model is None or isinstance(model, Model) else Path(model).name
    return Connection(
        Source(source, listed(graphs), base, learned_base, header=header, fetch=fetch),
        loaded,
        jobs,
        model_file,
        vocabulary,
    )
