"""One transaction through the neo4j driver, with a deadline on every reply.

The driver's blocking API would wait for ever on a silent server, and only its asyncio API can be
cancelled. That runs on a thread of its own, since the caller's may have an event loop already.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Coroutine, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from importlib import metadata
from typing import Any

from kbsparql.errors import SourceError, UsageError, WriteError
from kbsparql.store.bolt.address import DatabaseAddress
from kbsparql.store.bolt.keys import KeyProblem
from kbsparql.store.remote import credentials
from kbsparql.store.remote.credentials import Credentials
from kbsparql.store.remote.settings import Settings

_ROWS_PER_REPLY = 2_000
_SECONDS_TO_CLOSE = 2

# Or Python would print the driver's own account of an error beside ours.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class Failure(Exception):
    """Its text completes "Cannot read X: " or "Cannot write to X: "."""


def _driver_package() -> Any:
    try:
        import neo4j
    except ImportError:
        raise UsageError(
            "A graph database needs the neo4j driver. Install it with: pip install neo4j"
        ) from None
    return neo4j


class Transaction:
    def __init__(self, address: DatabaseAddress) -> None:
        self._neo4j, self._address = _driver_package(), address
        self.settings = Settings.from_environment()
        url = address.url
        known = [Credentials(url.origin, url.user, url.password)] if url.user else []
        known += credentials.from_environment()
        self._login = next((it for it in known if it.origin.includes(url.origin)), Credentials(url.origin))
        if self._login.only_digest:
            raise UsageError(f"Bolt has no Digest authentication. Unset KBSPARQL_AUTH for {url.origin}.")
        self._to_close = AsyncExitStack()
        self._session: Any = None
        self._open: Any = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def _auth(self) -> Any:
        login = self._login
        if login.token:
            return self._neo4j.bearer_auth(login.token)
        return self._neo4j.basic_auth(login.user, login.password) if login.user else None

    async def _begin(self, to_write: bool) -> None:
        neo4j, seconds = self._neo4j, self.settings.timeout
        driver = neo4j.AsyncGraphDatabase.driver(
            str(self._address.url.origin),
            auth=self._auth(),
            user_agent=f"kbsparql/{metadata.version('kbsparql')} neo4j-python/{neo4j.__version__}",
            connection_timeout=seconds,
            connection_acquisition_timeout=2 * seconds,  # our own deadline comes first
            telemetry_disabled=True,
        )
        self._session = (await self._to_close.enter_async_context(driver)).session(
            database=self._address.database,
            default_access_mode=neo4j.WRITE_ACCESS if to_write else neo4j.READ_ACCESS,
            fetch_size=_ROWS_PER_REPLY,
        )
        self._to_close.push_async_callback(self._session.close)
        self._open = await self._session.begin_transaction()

    def _await[Reply](self, work: Awaitable[Reply], seconds: float) -> Reply:
        waiting: Coroutine[Any, Any, Reply] = asyncio.wait_for(work, seconds)
        future = asyncio.run_coroutine_threadsafe(waiting, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C

    def _reply[Reply](self, work: Awaitable[Reply]) -> Reply:
        errors = self._neo4j.exceptions
        try:
            return self._await(work, self.settings.timeout)
        except TimeoutError:
            cause = f"no reply within {self.settings.timeout:g} s. KBSPARQL_TIMEOUT sets that limit"
        except errors.AuthError:
            advice = credentials.ADVICE.format(self._login.origin)
            cause = (
                "it refuses the credentials" if self._login.identifies else f"it wants credentials. {advice}"
            )
        except errors.Neo4jError as error:
            cause = f"it says: {error.message}"
        except Exception as error:  # a reply that is not Bolt raises the driver's private classes
            cause = f"the connection failed: {str(error) or type(error).__name__}"
        for secret in filter(None, (self._login.password, self._login.token)):
            cause = cause.replace(secret, "…")
        raise Failure(" ".join(cause.split())[:500].rstrip("."))

    def begin(self, to_write: bool) -> None:
        self._reply(self._begin(to_write))

    def stream(self, query: str, **parameters: Any) -> Iterator[Any]:
        """Rows as tuples. Read them to the end before the next query, or the driver buffers them."""
        result = self._reply(self._open.run(query, parameters))
        while rows := self._reply(result.fetch(_ROWS_PER_REPLY)):
            yield from map(tuple, rows)

    def rows(self, query: str, **parameters: Any) -> list[Any]:
        return list(self.stream(query, **parameters))

    def value(self, query: str, **parameters: Any) -> Any:
        """The first of the first row, or None."""
        return next((row[0] for row in self.rows(query, **parameters)), None)

    def commit(self) -> None:
        try:
            self._reply(self._open.commit())
        except Failure as failure:
            raise Failure(
                f"{failure}. The change was made whole or not at all, and `kbsparql runs` shows which"
            ) from None

    def close(self) -> None:
        """Rolls back what is not committed. So does the server, if this can only drop the connection."""
        with suppress(Exception):
            self._await(self._to_close.aclose(), _SECONDS_TO_CLOSE)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


@contextmanager
def transaction(address: DatabaseAddress, to_write: bool = False) -> Iterator[Transaction]:
    """On a connection of its own, so that none is open across a search or a fork."""
    opened = Transaction(address)
    try:
        opened.begin(to_write)
        yield opened
    except (Failure, KeyProblem) as cause:
        kind, verb = (WriteError, "write to") if to_write else (SourceError, "read")
        raise kind(f"Cannot {verb} {address}: {cause}.") from None
    finally:
        opened.close()
