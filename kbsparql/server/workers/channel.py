"""Messages between the front, which must never block, and the processes that it started."""

import asyncio
import pickle
import socket
import struct
from typing import Any

_SIZE = struct.Struct("<Q")


def _framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _SIZE.pack(len(data)) + data


class BackEnd:
    """Raises EOFError or OSError once the other end has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        connection.setblocking(True)

    def send(self, message: object) -> None:
        self.socket.sendall(_framed(message))

    def receive(self) -> Any:
        return pickle.loads(self._read(*_SIZE.unpack(self._read(_SIZE.size))))

    def _read(self, size: int) -> memoryview:
        rest = whole = memoryview(bytearray(size))
        while rest:
            rest = _after(rest, self.socket.recv_into(rest))
        return whole


class FrontEnd:
    """Raises EOFError or OSError once the other end has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        connection.setblocking(False)

    async def send(self, message: object) -> None:
        await asyncio.get_running_loop().sock_sendall(self.socket, _framed(message))

    async def receive(self) -> Any:
        return pickle.loads(await self._read(*_SIZE.unpack(await self._read(_SIZE.size))))

    async def _read(self, size: int) -> memoryview:
        rest = whole = memoryview(bytearray(size))
        while rest:
            rest = _after(rest, await asyncio.get_running_loop().sock_recv_into(self.socket, rest))
        return whole

    async def has_news(self, within: float) -> bool:
        """Whether a message, or the end, arrives within so many seconds."""
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        timer = loop.call_later(within, news.set)
        loop.add_reader(self.socket, news.set)
        try:
            await news.wait()
        finally:
            timer.cancel()
            loop.remove_reader(self.socket)
        return not self.is_silent()

    def is_silent(self) -> bool:
        """Whether the other end is there, and has nothing to say."""
        try:
            self.socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False


def _after(rest: memoryview, received: int) -> memoryview:
    if not received:
        raise EOFError
    return rest[received:]
