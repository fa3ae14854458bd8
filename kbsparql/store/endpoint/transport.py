"""One try at a query or an update, up to a reply that says it succeeded."""

import ssl
import urllib.request
import zlib
from dataclasses import replace
from http.client import HTTPException
from importlib import metadata
from urllib.parse import urljoin

lazy import SPARQLWrapper

from kbsparql.errors import UsageError
from kbsparql.store import limits
from kbsparql.store.endpoint import manners, wire
from kbsparql.store.endpoint.address import Address
from kbsparql.store.endpoint.login import Login
from kbsparql.store.endpoint.manners import Failure, PassingFailure
from kbsparql.store.endpoint.wire import Reply
from kbsparql.store.remote.settings import Settings
from kbsparql.store.remote.url import Url, parse_url

_REDIRECTS = (301, 302, 303, 307, 308)
_BUSY = (408, 429, 502, 503, 504)
_MOST_HOPS = 5
_QUOTED_SIZE = 300


class UnansweredUpdate(Failure):
    """The server may still be at work on it."""


class Transport:
    """requests and bytes: all that were sent, and the size of their replies. server: its Server header."""

    def __init__(self, address: Address, settings: Settings) -> None:
        self._address, self._rate, self._login = address, settings.rate, Login(address)
        self._timeout = address.timeout or settings.timeout
        self._agent = (
            address.agent or f"kbsparql/{metadata.version('kbsparql')} (link prediction; SPARQLWrapper)"
        )
        self.requests = self.bytes = 0
        self.server = ""

    def send(self, text: str, is_update: bool, accept: str) -> Reply:
        """Raises Failure."""
        url = self._address.update_url if is_update else self._address.query_url
        for _ in range(_MOST_HOPS):
            reply = self._exchange(url, text, is_update, accept)
            for _ in range(2):  # for a challenge, then with the answer to it
                if reply.status == 401 and self._login.accepts_challenge(reply, url):
                    reply = self._exchange(url, text, is_update, accept)
            if reply.status not in _REDIRECTS:
                return self._checked(reply, url, is_update)
            url = self._redirected(reply, url)
        raise Failure("it redirects in circles")

    def quoted(self, text: str) -> str:
        """The start of something that the server said."""
        return (
            self._login.scrubbed(text.strip().partition("\n")[0][:10_000])[:_QUOTED_SIZE].strip().rstrip(".")
        )

    def _request(self, url: Url, text: str, is_update: bool, accept: str) -> urllib.request.Request:
        wrapper = SPARQLWrapper.SPARQLWrapper(url.requested, agent=self._agent)
        wrapper.setMethod(SPARQLWrapper.POST)
        wrapper.setOnlyConneg(True)
        # setQuery would guess the type from the first keyword, which may be inside an IRI.
        wrapper.queryString = text
        wrapper.queryType = SPARQLWrapper.INSERT if is_update else SPARQLWrapper.SELECT
        if any(it.origin.includes(url.origin) for it in self._address.credentials):
            for name, value in self._address.parameters:
                wrapper.addParameter(name, value)
        # Its query() would send this with the process-wide opener, and offers no other way to get at it.
        request = wrapper._createRequest()
        self._login.sign(request, url)
        request.add_header("Accept", accept)
        return request

    def _exchange(self, url: Url, text: str, is_update: bool, accept: str) -> Reply:
        manners.wait_for_turn(url.origin, self._rate)
        self.requests += 1
        try:
            request = self._request(url, text, is_update, accept)
            reply = wire.exchange(request, self._timeout, by_proxy=not url.origin.is_loopback)
        except (OSError, HTTPException, EOFError, zlib.error, ValueError, wire.OversizedError) as error:
            failure = self._failure(getattr(error, "reason", None) or error, error, is_update)
        else:
            self.bytes += len(reply.body)
            return reply
        raise failure  # outside the handler, since the original may show the URL

    def _failure(self, cause: object, error: Exception, is_update: bool) -> Failure:
        if isinstance(cause, TimeoutError):
            kind = UnansweredUpdate if is_update else PassingFailure
            return kind(f"it gave no whole answer within {self._timeout:g} s (KBSPARQL_TIMEOUT)")
        if isinstance(error, wire.OversizedError):
            return Failure(f"a reply is over the limit of {limits.REPLY_SIZE // 10**6:,} MB")
        said = self.quoted(str(getattr(cause, "strerror", None) or cause))
        if isinstance(cause, HTTPException | EOFError | ConnectionResetError | BrokenPipeError):
            return PassingFailure(f"its answer broke off ({said})")
        # A server that has never answered is more likely misspelled than restarting.
        is_lasting = not self.bytes or isinstance(cause, ValueError | ssl.SSLCertVerificationError)
        return (Failure if is_lasting else PassingFailure)(f"the request failed ({said})")

    def _redirected(self, reply: Reply, url: Url) -> Url:
        try:
            new = parse_url(urljoin(url.requested, reply.headers.get("Location", "")))
        except UsageError, ValueError:
            raise Failure("it redirects to something that is no http(s) URL") from None
        if not url.origin.includes(new.origin):
            raise Failure(
                f"it redirects to another server, {self.quoted(str(new))}. If you trust that, name it"
            )
        return replace(new, query=new.query or url.query, user=url.user)

    def _checked(self, reply: Reply, url: Url, is_update: bool) -> Reply:
        status, headers = reply.status, reply.headers
        # Virtuoso's anytime queries, whose counts are wrong too.
        if status == 206 or "S1TAT" in headers.get("X-SQL-State", ""):
            raise PassingFailure("it ran out of time and gave a partial result")
        if 200 <= status < 300:
            self.server = self.server if is_update else headers.get("Server", "")
            return reply
        is_page = headers.get_content_type() == "text/html"
        said = "" if is_page else self.quoted(reply.body.decode(errors="replace"))
        cause = f"it answered {status}" + (f" ({said})" if said else "")
        wait = manners.asked_wait(headers.get("Retry-After", ""))
        if status in _BUSY and wait > manners.LONGEST_WAIT:
            raise Failure(f"{cause}, and asks for a pause of {wait:,.0f} s. Try again then")
        if status in _BUSY or said.startswith("Virtuoso 40001"):  # a deadlock, which it has rolled back
            raise PassingFailure(cause, wait)
        if status == 401:
            raise Failure(f"{cause}: {self._login.refusal(url)}")
        if is_update and url == self._address.query_url:
            cause += ". If updates go to another URL, give --update-url"
        elif status == 404:
            cause += ". Check the URL's path, which is often /sparql"
        raise Failure(cause)
