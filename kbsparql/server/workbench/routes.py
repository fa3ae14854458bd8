"""The workbench's routes."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from kbsparql.display.templates import STATIC
from kbsparql.server.service import Service
from kbsparql.server.workbench import queue
from kbsparql.server.workbench.page import page


def routes(service: Service, takes_updates: bool) -> list[BaseRoute]:
    async def home(request: Request) -> Response:
        least = service.settings.min_confidence
        return page(request, service.stale, "home.html", takes_updates=takes_updates, least=least)

    files = StaticFiles()
    files.all_directories = [Path(__file__).with_name("static"), STATIC]
    return [Route("/", home), *queue.routes(service), Mount("/static", files)]
