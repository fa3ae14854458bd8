"""The workbench's routes. A worker renders whatever needs the data or the model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from kbsparql.display.rendering import STATIC
from kbsparql.server.answering import Document
from kbsparql.server.leaving import while_connected
from kbsparql.server.outbox import Outbox
from kbsparql.server.protocol import Query, read_body, read_operation
from kbsparql.server.refusal import bad_request
from kbsparql.server.service import Service
from kbsparql.server.workbench import entity, examples, queue, reports, results, search
from kbsparql.server.workbench.page import View, page

_FACTS = "id", "out", "into", "page"
_VIEWS: dict[str, tuple[Callable[..., View | str], tuple[str, ...]]] = {
    "/search": (search.search_view, ("q",)),
    "/entity": (entity.entity_view, _FACTS),
    "/why": (reports.why_view, ("s", "p", "o")),
    "/model": (reports.model_view, ("rules",)),
    "/query": (examples.query_view, ("query",)),
    "/examples": (examples.own_examples, ()),
    "/starters": (search.starters, ()),
    "/doubts": (entity.doubts, _FACTS),
    "/missing": (entity.missing, ("id", "side")),
    "/similar": (entity.alike, ("id",)),
}
"""Each takes the edition and these parameters, empty if left out. It gives a page, or a part of one."""


def routes(service: Service, outbox: Outbox, takes_updates: bool) -> list[BaseRoute]:
    settings = service.settings

    async def home(request: Request) -> Response:
        least = settings.min_confidence
        return page(request, service.stale, "home.html", takes_updates=takes_updates, least=least)

    async def show(view: Callable[..., View | str], names: tuple[str, ...], request: Request) -> Response:
        given = {name: request.query_params.get(name, "") for name in names}
        await read_body(request, settings)
        made = await while_connected(request, service.read(partial(view, **given)))
        if isinstance(made, str):
            return HTMLResponse(made)
        return page(request, service.stale, "view.html", view=made, sought=given.get("q", ""))

    async def run(write: Callable[..., Document], request: Request) -> ASGIApp:
        query = await read_operation(request, settings)
        if not isinstance(query, Query):
            raise bad_request("The workbench only runs queries. Updates go to /sparql.")
        task = partial(write, query=query, most_bytes=settings.result_bytes)
        return outbox.response(await while_connected(request, service.read(task)), {})

    files = StaticFiles()
    files.all_directories = [Path(__file__).with_name("static"), STATIC]
    return [
        Route("/", home),
        *(Route(path, partial(show, *view)) for path, view in _VIEWS.items()),
        Route("/results", partial(run, results.as_table), methods=["POST"]),
        Route("/export", partial(run, results.as_csv), methods=["POST"]),
        *queue.routes(service),
        Mount("/static", files),
    ]
