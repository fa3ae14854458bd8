"""Keeping out pages of other origins, and those without the token."""

import base64
import hmac
import re
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus

from starlette.requests import Request

from kbsparql.server.refusal import Refusal
from kbsparql.store.remote.url import is_loopback

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::[0-9]+)?")


def check_host(request: Request, allowed: Iterable[str]) -> None:
    """A page can point a name of its own at this machine, and would then be of our origin."""
    found = _HOST.fullmatch(request.headers.get("host", "").lower())
    name = (found[1] or found[2]) if found else ""
    if not is_loopback(name) and name not in (host.lower().strip("[]") for host in allowed):
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "This server does not answer to that host name. Use localhost, or start it with --allow-host.",
        )


def check_origin(request: Request) -> None:
    headers = request.headers
    # A link may lead to the front page, which does nothing by itself.
    is_visit = (request.method, request.scope["path"], headers.get("sec-fetch-dest")) == (
        "GET",
        "/",
        "document",
    )
    own = [f"{scheme}://{headers.get('host')}".lower() for scheme in ("http", "https")]
    if any(origin.lower() not in own for origin in headers.getlist("origin")) or not (
        is_visit or headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    ):
        raise Refusal(HTTPStatus.FORBIDDEN, "Pages of other origins may not use this server.")


def _offered_token(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def check_token(request: Request, token: str | None) -> None:
    """Without a token, nobody may write."""
    if token is None:
        raise Refusal(HTTPStatus.FORBIDDEN, "Updates go to /sparql, and need a server with --allow-updates.")
    _demand(request, token, "An update needs the server's token", "kbsparql")


def check_reviewer(request: Request, token: str | None) -> None:
    """Without a token, only this machine reaches the server, and may decide."""
    if token is not None:
        _demand(request, token, "A decision needs the server's token for reviews", "kbsparql reviews")
    elif any(name in request.headers for name in ("forwarded", "x-forwarded-for", "x-real-ip", "via")):
        message = "Decisions through a proxy need a token. Start the server with --allow-host."
        raise Refusal(HTTPStatus.FORBIDDEN, message)


def _demand(request: Request, token: str, need: str, realm: str) -> None:
    if not hmac.compare_digest(_offered_token(request), token.encode()):
        raise Refusal(
            HTTPStatus.UNAUTHORIZED,
            f"{need}, as a Bearer token or as the password of any user.",
            {"WWW-Authenticate": f'Basic realm="{realm}", Bearer realm="{realm}"'},
        )
