"""Where an endpoint is and how to reach it, from a URL or a SPARQLWrapper."""

import sys
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, unquote

from pyoxigraph import NamedNode
lazy from SPARQLWrapper import DIGEST, __agent__

from kbsparql.errors import UsageError
from kbsparql.store.remote.credentials import Credentials
from kbsparql.store.remote.url import Url, is_url, parse_url

# Sent along, these would hide kbsparql's own graphs, so they narrow the reading instead.
_GRAPH_PARAMETERS = ("default-graph-uri", "named-graph-uri")
_OUR_PARAMETERS = (*_GRAPH_PARAMETERS, "query", "update")


@dataclass(frozen=True)
class Address:
    """Safe to print. graphs: those that it is narrowed to. agent: the user's own User-Agent."""

    query_url: Url
    update_url: Url
    graphs: tuple[NamedNode, ...] = ()
    credentials: tuple[Credentials, ...] = field(default=(), repr=False)
    parameters: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    timeout: float | None = None
    agent: str | None = None

    def __str__(self) -> str:
        return str(self.query_url)

    def is_named_by(self, given: object) -> bool:
        """Whether that is this address's query URL, and says no more."""
        return given == Address(self.query_url, self.query_url)


def _is_wrapper(given: object) -> bool:
    module = sys.modules.get("SPARQLWrapper")  # whoever has one has imported it
    return module is not None and isinstance(given, module.SPARQLWrapper)


def is_endpoint(given: object) -> bool:
    return is_url(given) or isinstance(given, Address) or _is_wrapper(given)


def _bare(url: Url) -> Url:
    kept = (pair for pair in url.query.split("&") if unquote(pair.partition("=")[0]) not in _OUR_PARAMETERS)
    return replace(url, query="&".join(kept))


def _graphs(parameters: list[tuple[str, str]]) -> tuple[NamedNode, ...]:
    named = (value for name, value in parameters if name in _GRAPH_PARAMETERS and value)
    try:
        return tuple(map(NamedNode, named))
    except ValueError as error:
        raise UsageError(f"An endpoint's default or named graph must be a full IRI: {error}.") from None


def _of_wrapper(wrapper: Any) -> Address:
    query, update = parse_url(wrapper.endpoint), parse_url(wrapper.updateEndpoint, "update URL")
    parameters = [(name, value) for name, values in wrapper.parameters.items() for value in values]
    login = wrapper.user or "", wrapper.passwd or "", wrapper.http_auth == DIGEST
    headers = tuple((name, str(value)) for name, value in wrapper.customHttpHeaders.items())
    return Address(
        _bare(query),
        _bare(update),
        _graphs(parse_qsl(query.query) + parameters),
        tuple(Credentials(url.origin, *login, headers) for url in (query, update)),
        tuple(pair for pair in parameters if pair[0] not in _OUR_PARAMETERS),
        wrapper.timeout or None,
        None if wrapper.agent == __agent__ else wrapper.agent,
    )


def address_of(given: Any, update_url: str | None = None) -> Address:
    """A SPARQLWrapper is only read, and later changes to it have no effect."""
    if isinstance(given, str):
        url = parse_url(given)
        given = Address(_bare(url), _bare(url), _graphs(parse_qsl(url.query)))
    address = given if isinstance(given, Address) else _of_wrapper(given)
    if update_url is None:
        return address
    return replace(address, update_url=_bare(parse_url(str(update_url), "update URL")))
