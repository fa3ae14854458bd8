"""Reading a request of the SPARQL 1.1 Protocol."""

import asyncio
from collections import defaultdict
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qsl

from starlette.requests import Request

from kbsparql import terms
from kbsparql.server.refusal import Refusal, bad_request
from kbsparql.server.settings import MEGABYTE, Settings

_FORM = "application/x-www-form-urlencoded"
_DIRECT = {"application/sparql-query": "query", "application/sparql-update": "update"}
_NO_GRAPH = ("", "urn:x-rdflib:default")  # a form's empty field, and rdflib's name for the default graph
_MOST_PARAMETERS = 1000
_LEAST_PATIENCE = 30


class Query(NamedTuple):
    text: str
    accept: str = ""
    default_graphs: tuple[str, ...] = ()
    named_graphs: tuple[str, ...] = ()


class Update(NamedTuple):
    text: str


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def read_body(request: Request, settings: Settings) -> bytes:
    body, most = bytearray(), settings.request_limit * MEGABYTE - len(request.scope["query_string"])
    too_large = f"The request is larger than the limit of {settings.request_limit:,} MB."
    try:
        async with asyncio.timeout(max(settings.time_limit, _LEAST_PATIENCE)):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most:
                    raise Refusal(HTTPStatus.CONTENT_TOO_LARGE, too_large)
    except TimeoutError:
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "The request took too long to arrive.") from None
    return body.take_bytes()


def _parameters(request: Request, body: bytes) -> dict[str, list[str]]:
    found, encoded = defaultdict(list), request.scope["query_string"]
    kind = media_type(request)
    try:
        if request.method == "POST" and kind == _FORM:
            encoded += b"&" + body
        elif request.method == "POST" and kind in _DIRECT:
            found[_DIRECT[kind]].append(body.decode("utf-8-sig"))
        elif request.method == "POST":
            kinds = ", ".join([_FORM, *_DIRECT])
            raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"The Content-Type must be one of {kinds}.")
        pairs = parse_qsl(encoded.decode(), True, errors="strict", max_num_fields=_MOST_PARAMETERS)
    except UnicodeDecodeError:
        raise bad_request("The request is not UTF-8 text.") from None
    except ValueError:
        raise bad_request(f"The request has more than {_MOST_PARAMETERS:,} parameters.") from None
    for name, value in pairs:
        found[name].append(value)
    return found


def _graphs(parameters: dict[str, list[str]], name: str) -> tuple[str, ...]:
    given = tuple(graph for graph in dict.fromkeys(parameters[name]) if graph not in _NO_GRAPH)
    if not all(map(terms.is_iri, given)):
        raise bad_request(f"A {name} must be a full IRI.")
    return given


async def read_operation(request: Request, settings: Settings) -> Query | Update | None:
    """None asks for the service description."""
    parameters = _parameters(request, await read_body(request, settings))
    queries, updates = parameters["query"], parameters["update"]
    if not queries and not updates and request.method != "POST":
        return None
    if len(queries) + len(updates) != 1:
        raise bad_request("Send exactly one query or one update.")
    if queries:
        dataset = _graphs(parameters, "default-graph-uri"), _graphs(parameters, "named-graph-uri")
        return Query(queries[0], ",".join(request.headers.getlist("accept")), *dataset)
    if request.method != "POST":
        raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "Send an update with POST.", {"Allow": "POST"})
    if _graphs(parameters, "using-graph-uri") or _graphs(parameters, "using-named-graph-uri"):
        raise bad_request("Write USING in the update. Oxigraph cannot take its graphs as parameters.")
    return Update(updates[0])


async def read_settlement(request: Request, settings: Settings) -> tuple[list[str], list[str]]:
    """The ids of the quarantine's entries to release, and to drop."""
    parameters = _parameters(request, await read_body(request, settings))
    if not parameters["release"] and not parameters["drop"]:
        raise bad_request("Send a form with the id of at least one entry, as `release` or `drop`.")
    return parameters["release"], parameters["drop"]
