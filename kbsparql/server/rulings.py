"""Telling a client what the guard found."""

from http import HTTPStatus
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from kbsparql import terms
from kbsparql.guarding.quarantine import Quarantine, Quarantined
from kbsparql.server.edition import Edition
from kbsparql.server.tallies import tally_headers
from kbsparql.tasks.findings import Finding, Validation

OUTCOMES = {"reject": "rejected", "warn": "warned", "quarantine": "quarantined"}


def _triple(triple: Any) -> dict[str, str]:
    subject, predicate, object = map(terms.key_of, triple)
    return {"subject": subject, "predicate": predicate, "object": object}


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "id": terms.statement_id(finding.triple),
        **_triple(finding.triple),
        "p_value": finding.p_value,
        "fails": finding.fails,
        "expected": list(map(terms.key_of, finding.expected)),
        "reason": finding.reason,
    }


def _entry(entry: Quarantined) -> dict[str, Any]:
    return {
        "id": entry.id,
        **_triple(entry.triple),
        "p_value": entry.p_value,
        "reason": entry.reason,
        "time": entry.time.isoformat(),
        "graphs": list(map(str, entry.graphs)),
        "replaces": list(map(str, entry.replaces)),
    }


def quarantined(edition: Edition) -> list[dict[str, Any]]:
    """A task for a worker."""
    return list(map(_entry, Quarantine(edition.union).entries()))


def reply(
    request: Request, on_doubt: str, validation: Validation, message: str, headers: dict[str, str]
) -> Response:
    """To an update that the guard has checked. message: the one for people, if any triple failed."""
    outcome = "stored" if validation.passed else OUTCOMES[on_doubt]
    headers = headers | tally_headers("Kbsparql-Unjudged", validation.unjudged)
    headers |= {"Kbsparql-Guard": outcome, "Kbsparql-Judged": str(validation.judged)}
    if validation.passed:
        return Response(status_code=HTTPStatus.NO_CONTENT, headers=headers)
    status = HTTPStatus.UNPROCESSABLE_CONTENT if outcome == "rejected" else HTTPStatus.OK
    if "application/json" not in request.headers.get("accept", ""):
        return PlainTextResponse(message + "\n", status, headers)
    found = {"outcome": outcome, "judged": validation.judged, "unjudged": validation.unjudged}
    return JSONResponse(found | {"findings": list(map(_finding, validation.findings))}, status, headers)
