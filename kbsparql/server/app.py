"""The routes."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kbsparql.errors import RejectedError
from kbsparql.server import formats, gate, rulings
from kbsparql.server.answering import Document
from kbsparql.server.description import describe
from kbsparql.server.leaving import while_connected
from kbsparql.server.outbox import Outbox
from kbsparql.server.protocol import Query, Update, read_operation, read_settlement
from kbsparql.server.refusal import Refusal, refusal_for, try_later
from kbsparql.server.service import Service
from kbsparql.server.settings import MEGABYTE
from kbsparql.server.tallies import tally_headers
from kbsparql.server.workbench import routes as workbench
from kbsparql.server.workbench.page import error_page, wants_a_page
from kbsparql.sparql.query import Answer, log_unbound

log = logging.getLogger(__name__)

_ALWAYS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_FOR_PROGRAMS = "/sparql", "/predictions", "/quarantine"


def _guarded(app: ASGIApp, service: Service) -> ASGIApp:
    """Every route is behind the gate, and its errors become plain text, or a page for a browser."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = is_admitted = False
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                headers = MutableHeaders(scope=message)
                for name, value in _ALWAYS.items():
                    headers.setdefault(name, value)
                if stale := service.stale:
                    headers["Kbsparql-Stale"] = ", ".join(stale)
            await send(message)

        try:
            gate.check_host(request, service.settings.allowed_hosts)
            gate.check_origin(request)
            is_admitted = True
            await app(scope, receive, send_with_headers)
        except ClientDisconnect:
            await Response(status_code=HTTPStatus.BAD_REQUEST)(scope, receive, send)  # to nobody
        except (Exception, asyncio.CancelledError) as error:
            if has_begun:
                return  # uvicorn drops the connection, short of the promised length
            refusal = (
                refusal_for(error) if isinstance(error, Exception) else try_later("The server is stopping.")
            )
            if refusal.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                log.warning("%d: %s", refusal.status, refusal)
            text = f"{refusal}\n".encode(errors="replace")
            response: Response = PlainTextResponse(text, refusal.status, refusal.headers)
            if is_admitted and wants_a_page(request) and scope["path"] not in _FOR_PROGRAMS:
                response = error_page(request, refusal)
            await response(scope, receive, send_with_headers)

    return guarded


async def _no_such_page(request: Request, error: Exception) -> Response:
    raise Refusal(HTTPStatus.NOT_FOUND, "There is nothing at this address.")


def _report_unbound(unbound: dict[str, int]) -> dict[str, str]:
    """To the log, and as headers."""
    log_unbound(unbound)
    return tally_headers("Kbsparql-Unbound", unbound)


async def _update(request: Request, service: Service, update: Update) -> Response:
    on_doubt = service.policy.on_doubt if service.policy else ""
    try:
        done = await while_connected(request, service.update(update))
    except RejectedError as error:
        log.warning("%s", error)
        return rulings.reply(request, on_doubt, error.validation, str(error), {})
    headers = _report_unbound(done.unbound)
    if done.result is None:
        return Response(status_code=HTTPStatus.NO_CONTENT, headers=headers)
    return rulings.reply(request, on_doubt, done.result.validation, done.result.message, headers)


def application(service: Service, token: str | None) -> Starlette:
    """token: what an update must show. None refuses all."""
    outbox = Outbox(service.settings.memory_limit * MEGABYTE)

    async def endpoint(
        request: Request, ask: Callable[[Query], Coroutine[Any, Any, Answer[Document]]], token: str | None
    ) -> ASGIApp:
        operation = await read_operation(request, service.settings)
        if isinstance(operation, Query):
            answer = await while_connected(request, ask(operation))
            headers = {"Vary": "Accept", **_report_unbound(answer.unbound)}
            return outbox.response(answer.result, headers)
        if isinstance(operation, Update):
            gate.check_token(request, token)
            return await _update(request, service, operation)
        media_type, format = formats.negotiate(request.headers.get("accept", ""), formats.FOR_GRAPHS)
        body = describe(str(request.url.replace(query="")), token is not None, format)
        return Response(body, headers={"Vary": "Accept"}, media_type=media_type)

    async def sparql(request: Request) -> ASGIApp:
        return await endpoint(request, service.query, token)

    async def predictions(request: Request) -> ASGIApp:
        return await endpoint(request, service.query_predictions, None)

    async def quarantine(request: Request) -> Response:
        if request.method != "POST":
            return JSONResponse(await service.read(rulings.quarantined))
        release, drop = await read_settlement(request, service.settings)
        gate.check_token(request, token)
        await service.settle(release, drop)
        return Response(status_code=HTTPStatus.NO_CONTENT)

    routes = [
        *workbench.routes(service, outbox, token is not None),
        Route("/sparql", sparql, methods=["GET", "POST"]),
        Route("/predictions", predictions, methods=["GET", "POST"]),
    ]
    if service.policy:
        routes.append(Route("/quarantine", quarantine, methods=["GET", "POST"]))
    middleware = [Middleware(_guarded, service)]
    return Starlette(routes=routes, middleware=middleware, exception_handlers={404: _no_such_page})
