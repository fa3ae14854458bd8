"""Link prediction inside RDF stores. Start with `train`, `load` or `connect`."""

import importlib
from typing import TYPE_CHECKING, Any

from kbsparql.errors import (
    KbsparqlError,
    ModelFileError,
    QueryError,
    SourceError,
    TooLittleDataError,
    UnknownTermError,
    UsageError,
    WriteError,
)

if TYPE_CHECKING:
    from kbsparql.api import Connection, Model, Prediction, Rule, Run, Statement, connect, load, train

__all__ = [
    "Connection",
    "KbsparqlError",
    "Model",
    "ModelFileError",
    "Prediction",
    "QueryError",
    "Rule",
    "Run",
    "SourceError",
    "Statement",
    "TooLittleDataError",
    "UnknownTermError",
    "UsageError",
    "WriteError",
    "connect",
    "load",
    "train",
]


def __getattr__(name: str) -> Any:
    # The API loads numba, which `kbsparql --help` should not wait for.
    if name in __all__:
        return getattr(importlib.import_module("kbsparql.api"), name)
    raise AttributeError(f"module 'kbsparql' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
