"""What a server does, apart from HTTP."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from kbsparql.server.answering import Answer, Answering
from kbsparql.server.edition import Edition
from kbsparql.server.keeper import Keeper
from kbsparql.server.pool import Pool
from kbsparql.server.predictions import Searching, over_predictions
from kbsparql.server.processes import RootTemplate
from kbsparql.server.protocol import Query, Update
from kbsparql.server.refusal import try_later
from kbsparql.server.settings import MEGABYTE, Settings

Result = TypeVar("Result")

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.5
_REST_PER_SECOND_OF_LOOKING = 20


class Service:
    """Reads run in workers, through `read`. Writes run on the keeper's thread, through `keep`."""

    def __init__(self, keeper: Keeper, settings: Settings) -> None:
        self.settings, self._keeper = settings, keeper
        self._pool, self._thread = Pool(settings), ThreadPoolExecutor(1, "kbsparql-keeper")
        self._most_bytes = settings.memory_limit * MEGABYTE // 4
        self._edition = keeper.edition
        self._template = RootTemplate(self._edition)
        self._templates = [self._template]

    @property
    def stale(self) -> dict[str, str]:
        return dict(self._keeper.stale)

    async def read(self, task: Callable[[Edition], Result]) -> Result:
        return await self._pool.run(lambda: self._template, task)

    async def query(self, query: Query) -> Answer:
        return await self.read(Answering(query, self._most_bytes))

    async def query_predictions(self, query: Query) -> Answer:
        with (root := self._template).held():
            try:
                async with asyncio.timeout(self.settings.time_limit):
                    template = await root.derived(Searching(self.settings))
            except TimeoutError:
                raise try_later("The predictions are still being searched for.") from None
            return await self._pool.run(lambda: template, Answering(over_predictions(query), self._most_bytes))

    async def update(self, update: Update) -> dict[str, int]:
        raise NotImplementedError

    async def keep(self, work: Callable[[Keeper], Result]) -> Result:
        """When it returns, queries see what it did."""
        loop = asyncio.get_running_loop()

        def work_and_publish() -> Result:
            try:
                return work(self._keeper)
            finally:
                # This thread forks, since it alone could be holding a lock of numba's or of a store's.
                if self._keeper.edition is not self._edition or not self._templates[-1].is_alive:
                    self._templates.append(template := RootTemplate(self._keeper.edition))
                    self._edition = self._keeper.edition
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
    started, before = time.monotonic(), (keeper.edition, dict(keeper.stale))
    keeper.follow()
    return time.monotonic() - started if keeper.edition is before[0] and keeper.stale == before[1] else 0
