"""The errors that kbsparql raises on purpose."""

from typing import Any


class KbsparqlError(Exception):
    """Base class. The message names the cause and is meant for the user."""


class UsageError(KbsparqlError):
    """An argument or option makes no sense."""


class SourceError(KbsparqlError):
    """A file or store cannot be read."""


class TooLittleDataError(KbsparqlError):
    """The graph is empty, or too small to learn from."""


class UnknownTermError(KbsparqlError):
    """The model does not know a term, or not in the place where it was used.

    Also a run or a statement that a store does not hold.
    """


class ModelFileError(KbsparqlError):
    """A model file is missing, damaged or of a newer format."""


class QueryError(KbsparqlError):
    """A SPARQL query is malformed, or failed."""


class WriteError(KbsparqlError):
    """A write failed or was refused. The target is as it was, unless the message says otherwise."""


class RejectedError(WriteError):
    """A guard refused a change, and stored none of it. validation: the `Validation` that it failed."""

    def __init__(self, message: str, validation: Any) -> None:
        super().__init__(message, validation)
        self.validation = validation

    def __str__(self) -> str:
        return str(self.args[0])
