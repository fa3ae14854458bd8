"""Why a request gets no answer."""

from http import HTTPStatus

from kbsparql.errors import KbsparqlError, QueryError, UnknownTermError, UsageError


class Refusal(KbsparqlError):
    """Unlike most errors, it survives the trip from a worker process."""

    def __init__(self, status: HTTPStatus, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(status, message, headers)
        self.status, self.message, self.headers = status, message, headers or {}

    def __str__(self) -> str:
        return self.message


def bad_request(message: str) -> Refusal:
    return Refusal(HTTPStatus.BAD_REQUEST, message)


def try_later(message: str) -> Refusal:
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, f"{message} Try again later.", {"Retry-After": "5"})


def refusal_for(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, QueryError | UnknownTermError | UsageError):
        return bad_request(str(error))
    if isinstance(error, MemoryError):
        return Refusal(HTTPStatus.INSUFFICIENT_STORAGE, "The request ran out of memory.")
    is_explained = isinstance(error, KbsparqlError | OSError)
    message = str(error) if is_explained else f"This is a bug in kbsparql: {error!r}."
    return Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, message)
