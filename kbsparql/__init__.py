"""Link prediction inside RDF stores. Start with `train`, `load` or `connect`.

Each name is imported on first use: a model loads numba, which `--help` and `runs` should not wait for.
"""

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
lazy from kbsparql.api.connecting import connect
lazy from kbsparql.api.connection import Connection, Updated
lazy from kbsparql.api.curation import review, reviews, runs, statements, undo
lazy from kbsparql.api.guarding import guard
lazy from kbsparql.api.model import Model, load
lazy from kbsparql.api.report import Report
lazy from kbsparql.api.serving import serve
lazy from kbsparql.api.training import train
lazy from kbsparql.api.trial import trial
lazy from kbsparql.api.validating import validate
lazy from kbsparql.publish.listing import RunSummary, StoredStatement
lazy from kbsparql.publish.reviewing import Decision
lazy from kbsparql.publish.runs import Run
lazy from kbsparql.publish.skos import Taxonomy
lazy from kbsparql.publish.undoing import Undone
lazy from kbsparql.server.running import Server
lazy from kbsparql.tasks.factors import LatentFactors
lazy from kbsparql.tasks.findings import Finding
lazy from kbsparql.tasks.predict import Prediction
lazy from kbsparql.tasks.rules import Rule
lazy from kbsparql.tasks.score import Fused
lazy from kbsparql.tasks.similar import Similar
lazy from kbsparql.tasks.statement import Duplicate, Statement
lazy from kbsparql.tasks.taxonomy import Concept
lazy from kbsparql.tasks.trial import Trial, TrialRow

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
