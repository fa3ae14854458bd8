"""What a server does, apart from HTTP."""

import asyncio
import gc
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

from kbsparql.server.answering import Answering, Document, Drafting
from kbsparql.server.edition import Edition
from kbsparql.server.keeper import Keeper
from kbsparql.server.pool import Lane, Pool
from kbsparql.server.predictions import AnsweringOverPredictions, Searching
from kbsparql.server.processes import RootTemplate
from kbsparql.server.protocol import Query, Update
from kbsparql.server.refusal import try_later
from kbsparql.server.settings import MEGABYTE, Settings
from kbsparql.sparql.query import Answer

Result = TypeVar("Result")

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.5
_REST_PER_SECOND_OF_LOOKING = 20


class Service:
    """Reads run in workers, through `read`. Writes run on the keeper's thread, through `keep`."""

    def __init__(self, keeper: Keeper, settings: Settings) -> None:
        self.settings, self._keeper = settings, keeper
        self._pool, self._thread = Pool(settings), ThreadPoolExecutor(1, "kbsparql-keeper")
        self._updates = Lane(1, settings, "updates")
        self._most_bytes = settings.memory_limit * MEGABYTE // 4
        self._template, self._forked = RootTemplate(keeper.edition), keeper.edition.number
        self._templates = [self._template]

    @property
    def stale(self) -> dict[str, str]:
        return self._keeper.stale

    async def read(self, task: Callable[[Edition], Result]) -> Result:
        return await self._pool.run(lambda: self._template, task)

    async def query(self, query: Query) -> Answer[Document]:
        return await self.read(Answering(query, self._most_bytes))

    async def query_predictions(self, query: Query) -> Answer[Document]:
        with (root := self._template).held():
            try:
                async with asyncio.timeout(self.settings.time_limit):
                    template = await root.derived(Searching(self.settings))
            except TimeoutError:
                raise try_later("The predictions are still being searched for.") from None
            return await self._pool.run(lambda: template, AnsweringOverPredictions(query, self._most_bytes))

    async def update(self, update: Update) -> dict[str, int]:
        """Returns the unbound counts. Cancelled before it writes, it changes nothing."""
        with ExitStack() as turn:
            await self._updates.enter(turn)
            await self.keep(Keeper.catch_up)
            drafted = await self.read(Drafting(update))
            if drafted.result.change.quads:
                await self.keep(lambda keeper: keeper.commit(drafted.result))
        return drafted.unbound

    async def keep(self, work: Callable[[Keeper], Result]) -> Result:
        """When it returns, queries see what it did."""
        loop = asyncio.get_running_loop()

        def work_and_publish() -> Result:
            try:
                return work(self._keeper)
            finally:
                # This thread forks, since it alone could be holding a lock of numba's or of a store's.
                if self._keeper.edition.number != self._forked or not self._templates[-1].is_alive:
                    gc.collect()  # earlier models are large, and their caches make cycles
                    self._templates.append(template := RootTemplate(self._keeper.edition))
                    self._forked = self._keeper.edition.number
                    loop.call_soon_threadsafe(self._switch_to, template)

        return await loop.run_in_executor(self._thread, work_and_publish)

    def _switch_to(self, template: RootTemplate) -> None:
        earlier, self._template = self._template, template
        earlier.retire()
        for ended in [template for template in self._templates if template.has_ended]:
            self._templates.remove(ended)

    async def follow(self) -> None:
        """Until it is cancelled."""
        while True:
            try:
                took = await self.keep(_look)
            except OSError as error:
                took = 0
                log.error("Cannot start a process for the new data: %s", error)
            await asyncio.sleep(max(_SECONDS_BETWEEN_LOOKS, _REST_PER_SECOND_OF_LOOKING * took))

    async def close(self) -> None:
        """A write that has begun is finished first."""
        await asyncio.to_thread(self._thread.shutdown, cancel_futures=True)
        for template in self._templates:
            template.end()
            template.join()


def _look(keeper: Keeper) -> float:
    """Returns how long it took to find nothing new: some sources are slow to tell their version."""
    started, before = time.monotonic(), keeper.edition.number
    keeper.follow()
    return time.monotonic() - started if keeper.edition.number == before and not keeper.stale else 0
