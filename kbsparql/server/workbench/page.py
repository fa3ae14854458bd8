"""Filling in the workbench's templates, and the frame around every page."""

from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from kbsparql.display.rendering import render
from kbsparql.server.refusal import Refusal
from kbsparql.server.workbench import links

TEMPLATES = Path(__file__).with_name("templates")

# A page of ours may use the server's own files and answers. No inline script or style applies.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}


class View(NamedTuple):
    """The middle of a page, as a worker sends it."""

    title: str
    html: str


def fragment(template: str, /, **values: object) -> str:
    """Every template has the functions of `links` as `links`."""
    return render(template, TEMPLATES, links=links, **values)


def page(
    request: Request, stale: dict[str, str], template: str, /, status: int = HTTPStatus.OK, **values: object
) -> Response:
    """template: extends layout.html. stale: `Service.stale`."""
    path = request.scope["path"]
    frame = {"root": "../" * (path.count("/") - 1) or "./", "here": path[1:], "stale": stale, "sought": ""}
    return HTMLResponse(fragment(template, **frame | values).encode(errors="replace"), status, _HEADERS)


def wants_a_page(request: Request) -> bool:
    """Whether a browser is going to show the answer, and not a script or another program."""
    return request.headers.get("sec-fetch-dest") == "document" or (
        "sec-fetch-dest" not in request.headers and request.headers.get("accept", "").startswith("text/html")
    )


def error_page(request: Request, refusal: Refusal) -> Response:
    response = page(request, {}, "error.html", refusal.status, refusal=refusal)
    response.headers.update(refusal.headers)
    return response
