"""Putting a model to work on a source."""

from pathlib import Path
from typing import Any, Unpack

from kbsparql.api.connection import Connection
from kbsparql.api.in_place import InPlaceConnection
from kbsparql.api.model import Model, PathLike, load
from kbsparql.api.reading import Reading, opened
from kbsparql.errors import UsageError
from kbsparql.options import IN_PLACE, check_read


def connect(
    source: Any,
    model: Model | PathLike | None = None,
    *,
    read: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Connection:
    """Put a model, or a model file, to work on a source. Without one, one is trained when first needed.

    The options are those of `train`. A model keeps its own type and subclass predicates.
    read: by default as the model was trained, in place or whole.
    scheduler: for training, `materialize` and audits.
    update_url: belongs to the source's endpoint, or if it has none, to the one that `into` names.
    """
    check_read(read)
    if model is not None and any(
        reading.get(it) is not None for it in ("type_predicate", "subclass_predicate")
    ):
        raise UsageError("A model keeps the type and subclass predicates of its training. Train it again.")
    loaded = model if model is None or isinstance(model, Model) else load(model)
    stores, vocabulary = opened(source, reading, loaded._learned().snapshot.id_base if loaded else None)
    if loaded and loaded._learned().in_place:
        return InPlaceConnection(stores, loaded, jobs, vocabulary, read)
    if read == IN_PLACE:
        raise UsageError("Only a model that was trained with --read in-place can answer in place.")
    model_file = None if model is None or isinstance(model, Model) else Path(model).name
    return Connection(stores, loaded, jobs, model_file, vocabulary, scheduler)
