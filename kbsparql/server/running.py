"""A server on a thread of its own."""

import asyncio
import os
import signal
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Self

import uvicorn

from kbsparql.errors import UsageError
from kbsparql.server.app import application
from kbsparql.server.keeper import Keeper
from kbsparql.server.service import Service
from kbsparql.server.settings import MEGABYTE, Settings

_SECONDS_TO_FINISH = 2


def listen(settings: Settings) -> socket.socket:
    if not hasattr(os, "fork"):
        raise UsageError("`serve` needs fork(), which this system lacks. On Windows, run it in WSL.")
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise UsageError(f"Cannot listen on {settings.host}, port {settings.port}: {cause}.") from error
    # Connections inherit it. Without it, a reply's body waits some 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server:
    """Answers until it is closed, as by leaving a `with` block.

    address: of its page. url: of its SPARQL endpoint. predictions_url: of the one for SERVICE.
    token: what an update must show, if it takes any.
    review_token: what a decision must show, if other machines may reach the server.
    """

    def __init__(
        self, listener: socket.socket, keeper: Keeper, settings: Settings, token: str | None
    ) -> None:
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        self.url, self.predictions_url = self.address + "sparql", self.address + "predictions"
        self.token, self.review_token = token, settings.review_token
        service = Service(keeper, settings)
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(
                application(service, token),
                http="h11",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,  # a URL may hold anything
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_SECONDS_TO_FINISH,
                h11_max_incomplete_event_size=settings.request_limit * MEGABYTE,
            )
        )
        self._done: Future[None] = Future()
        threading.Thread(target=self._run, args=(service, listener), name="kbsparql", daemon=True).start()

    def _run(self, service: Service, listener: socket.socket) -> None:
        async def serve() -> None:
            following = asyncio.create_task(service.follow())
            try:
                await self._uvicorn.serve([listener])
            finally:
                following.cancel()
                await service.close()

        try:
            with listener:
                asyncio.run(serve())
            self._done.set_result(None)
        except BaseException as error:
            self._done.set_exception(error)

    def wait(self) -> None:
        """Until Ctrl-C, SIGTERM or `close`."""
        is_main = threading.current_thread() is threading.main_thread()
        before = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
        try:
            with suppress(KeyboardInterrupt):
                self._done.result()
        finally:
            if before is not None:
                signal.signal(signal.SIGTERM, before)
        self.close()

    def close(self) -> None:
        """Gives running requests a moment to finish, then ends every process of the server."""
        self._uvicorn.should_exit = True
        self._done.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
