"""Bounding the memory of results that clients have not read yet."""

from collections.abc import AsyncIterator, Mapping

from starlette.responses import Response, StreamingResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from kbsparql.server.answering import Document
from kbsparql.server.refusal import try_later

_PIECE = 1 << 18


async def _pieces(body: bytes) -> AsyncIterator[bytes]:
    for start in range(0, len(body), _PIECE):
        yield body[start : start + _PIECE]


class Outbox:
    """A small result always fits."""

    def __init__(self, size: int) -> None:
        self._room = size

    def response(self, document: Document, headers: Mapping[str, str]) -> ASGIApp:
        body, media_type = document
        if len(body) <= _PIECE:
            return Response(body, headers=headers, media_type=media_type)

        async def send_in_pieces(scope: Scope, receive: Receive, send: Send) -> None:
            if len(body) > self._room:
                raise try_later("The server is busy: other clients have not read their large results.")
            self._room -= len(body)
            try:
                whole = {**headers, "Content-Length": str(len(body))}
                await StreamingResponse(_pieces(body), 200, whole, media_type)(scope, receive, send)
            finally:
                self._room += len(body)

        return send_in_pieces
