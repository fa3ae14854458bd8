"""Link prediction inside RDF stores. Start with `train`, `load` or `connect`."""

import importlib
from typing import TYPE_CHECKING, Any

from kbsparql.errors import (
    KbsparqlError,
    ModelFileError,
    QueryError,
    RejectedError,
    SourceError,
    TooLittleDataError,
    UnknownTermError,
    UsageError,
    WriteError,
)

if TYPE_CHECKING:
    from kbsparql.api.connecting import connect
    from kbsparql.api.connection import Connection, Updated
    from kbsparql.api.curation import review, reviews, runs, statements, undo
    from kbsparql.api.guarding import guard
    from kbsparql.api.model import Model, load
    from kbsparql.api.report import Report
    from kbsparql.api.serving import serve
    from kbsparql.api.training import train
    from kbsparql.api.trial import trial
    from kbsparql.api.validating import validate
    from kbsparql.publish.listing import RunSummary, StoredStatement
    from kbsparql.publish.reviewing import Decision
    from kbsparql.publish.runs import Run
    from kbsparql.publish.skos import Taxonomy
    from kbsparql.publish.undoing import Undone
    from kbsparql.server.running import Server
    from kbsparql.tasks.factors import LatentFactors
    from kbsparql.tasks.findings import Finding
    from kbsparql.tasks.predict import Prediction
    from kbsparql.tasks.rules import Rule
    from kbsparql.tasks.score import Fused
    from kbsparql.tasks.similar import Similar
    from kbsparql.tasks.statement import Duplicate, Statement
    from kbsparql.tasks.taxonomy import Concept
    from kbsparql.tasks.trial import Trial, TrialRow

# Imported on first use: a model loads numba, which `--help` and `runs` should not wait for.
_NAMES_IN = {
    "api.connecting": ("connect",),
    "api.connection": ("Connection", "Updated"),
    "api.curation": ("review", "reviews", "runs", "statements", "undo"),
    "api.guarding": ("guard",),
    "api.model": ("Model", "load"),
    "api.report": ("Report",),
    "api.serving": ("serve",),
    "api.training": ("train",),
    "api.trial": ("trial",),
    "api.validating": ("validate",),
    "publish.listing": ("RunSummary", "StoredStatement"),
    "publish.reviewing": ("Decision",),
    "publish.runs": ("Run",),
    "publish.skos": ("Taxonomy",),
    "publish.undoing": ("Undone",),
    "server.running": ("Server",),
    "tasks.findings": ("Finding",),
    "tasks.factors": ("LatentFactors",),
    "tasks.predict": ("Prediction",),
    "tasks.rules": ("Rule",),
    "tasks.score": ("Fused",),
    "tasks.similar": ("Similar",),
    "tasks.statement": ("Duplicate", "Statement"),
    "tasks.taxonomy": ("Concept",),
    "tasks.trial": ("Trial", "TrialRow"),
}

__all__ = [
    "Concept",
    "Connection",
    "Decision",
    "Duplicate",
    "Finding",
    "Fused",
    "KbsparqlError",
    "LatentFactors",
    "Model",
    "ModelFileError",
    "Prediction",
    "QueryError",
    "RejectedError",
    "Report",
    "Rule",
    "Run",
    "RunSummary",
    "Server",
    "Similar",
    "SourceError",
    "Statement",
    "StoredStatement",
    "Taxonomy",
    "TooLittleDataError",
    "Trial",
    "TrialRow",
    "Undone",
    "UnknownTermError",
    "Updated",
    "UsageError",
    "WriteError",
    "connect",
    "guard",
    "load",
    "review",
    "reviews",
    "runs",
    "serve",
    "statements",
    "train",
    "trial",
    "undo",
    "validate",
]


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_IN.items():
        if name in names:
            return getattr(importlib.import_module(f"kbsparql.{module}"), name)
    raise AttributeError(f"module 'kbsparql' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
