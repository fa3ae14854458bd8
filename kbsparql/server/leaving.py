"""Stopping work that nobody waits for."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from starlette.requests import ClientDisconnect, Request


async def while_connected[Result](request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    """Cancels the work if the client leaves. The request's body must have been read."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        is_abandoned = working.cancel()
    if is_abandoned:
        raise ClientDisconnect
    return working.result()
