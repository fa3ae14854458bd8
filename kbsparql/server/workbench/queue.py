"""The review queue's routes."""

import asyncio
import json
from http import HTTPStatus
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from kbsparql.publish.queue import Queue
from kbsparql.publish.reviewing import ACCEPTED, REJECTED, REOPENED
from kbsparql.server import gate
from kbsparql.server.protocol import media_type, read_body
from kbsparql.server.refusal import Refusal, bad_request
from kbsparql.server.service import Service
from kbsparql.server.workbench.page import fragment, page
from kbsparql.server.workbench.queue_view import Asked, as_csv, asked_in, listed

_DECISIONS = ACCEPTED, REJECTED, REOPENED


async def _decision_in(request: Request, service: Service) -> tuple[str, str]:
    """Only JSON, which no page of another origin can send without the server's leave."""
    if media_type(request) != "application/json":
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "The Content-Type must be application/json.")
    try:
        sent = json.loads(await read_body(request, service.settings))
    except ValueError, RecursionError:
        sent = None
    match sent:
        case {"statement": str(id), "decision": str(decision)} if decision in _DECISIONS:
            return id, decision
    message = f"Send an object with a `statement` id, and as its `decision` one of {', '.join(_DECISIONS)}."
    raise bad_request(message)


def _tally(queue: Queue, asked: Asked) -> str:
    return fragment("queue_tally.html", tally=queue.tally(asked.filter), score=queue.score, asked=asked)


def routes(service: Service) -> list[Route]:
    async def show(request: Request) -> Response:
        asked = asked_in(request.query_params)
        shelf = await service.shelf(asked.run)
        values: dict[str, Any] = {"desk": service.desk, "runs": shelf.runs}
        if (queue := shelf.queue(asked.run)) is None:
            return page(request, service.stale, "queue_empty.html", **values)
        asked = asked.of(queue)
        values |= {"listed": listed(queue, asked), "tally": _tally(queue, asked)}
        return page(request, service.stale, "queue.html", queue=queue, asked=asked, **values)

    async def decide(request: Request) -> Response:
        if service.desk.place is None:
            raise Refusal(HTTPStatus.FORBIDDEN, "This server only shows runs. Start it with --review.")
        gate.check_reviewer(request, service.settings.review_token)
        asked, (id, decision) = asked_in(request.query_params), await _decision_in(request, service)
        queue = await service.decide(asked.run, id, decision)
        return JSONResponse({"state": queue.rows[queue.place[id]].status, "tally": _tally(queue, asked)})

    async def export(request: Request) -> Response:
        asked = asked_in(request.query_params)
        if (queue := (await service.shelf(asked.run)).queue(asked.run)) is None:
            raise Refusal(HTTPStatus.NOT_FOUND, "There are no runs to export.")
        body = await asyncio.to_thread(as_csv, queue, asked.filter)
        headers = {"Content-Disposition": 'attachment; filename="review.csv"'}
        return Response(body, headers=headers, media_type="text/csv")

    return [
        Route("/review", show),
        Route("/review.csv", export),
        Route("/decisions", decide, methods=["POST"]),
    ]
