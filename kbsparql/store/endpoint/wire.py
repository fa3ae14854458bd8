"""One HTTP exchange: within a deadline, with the whole body, and without following redirects."""

import gzip
import io
import socket
import time
import urllib.request
from email.message import Message
from http.client import HTTPResponse
from typing import Any, NamedTuple

from kbsparql.store import limits


class Reply(NamedTuple):
    status: int
    headers: Message
    body: bytes


class OversizedError(Exception):
    pass


class _Bounded(io.RawIOBase):
    """A socket's own timeout starts afresh with each byte, so a dripping reply would outlast it."""

    def __init__(self, raw: Any, connection: socket.socket, deadline: float) -> None:
        self._raw, self._connection, self._deadline, self._size = raw, connection, deadline, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._connection.settimeout(left)
        self._size += (size := self._raw.readinto(buffer))
        if self._size > limits.REPLY_SIZE:
            raise OversizedError
        return size

    def close(self) -> None:
        self._raw.close()
        super().close()


class _Handler(urllib.request.HTTPSHandler, urllib.request.HTTPHandler):
    def do_open(self, http_class: Any, req: urllib.request.Request, **options: Any) -> HTTPResponse:
        deadline = time.monotonic() + (req.timeout or 0)

        def response(connection: socket.socket, *arguments: Any, **named: Any) -> HTTPResponse:
            made = HTTPResponse(connection, *arguments, **named)
            made.fp = io.BufferedReader(_Bounded(made.fp.detach(), connection, deadline), 1 << 16)
            return made

        def connection(*arguments: Any, **named: Any) -> Any:
            made = http_class(*arguments, **named)
            made.response_class = response
            return made

        return super().do_open(connection, req, **options)


def exchange(request: urllib.request.Request, timeout: float, by_proxy: bool) -> Reply:
    """Raises OversizedError, and whatever sockets, http.client and gzip raise."""
    # Not urllib's process-wide opener, nor its default handlers, which would turn a POST into a GET.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(_Handler())
    if by_proxy:
        opener.add_handler(urllib.request.ProxyHandler())
    request.add_header("Accept-Encoding", "gzip")
    with opener.open(request, timeout=timeout) as response:
        if (response.length or 0) > limits.REPLY_SIZE:
            raise OversizedError
        body = response.read()  # only without a size does this notice a short body
    if response.headers.get("Content-Encoding", "").lower() == "gzip":
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limits.REPLY_SIZE + 1)
        if len(body) > limits.REPLY_SIZE:
            raise OversizedError
    return Reply(response.status, response.headers, body)
