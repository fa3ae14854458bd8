"""What a server does, apart from HTTP."""

import asyncio
import functools
import logging
import time
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from kbsparql.guarding.sentry import Ruling
from kbsparql.publish.queue import Queue
from kbsparql.server.answering import Answering, Document, Drafting, DraftingData, Proposal
from kbsparql.server.desk import Shelf
from kbsparql.server.edition import Edition, ModelBehind
from kbsparql.server.keeper import Keeper
from kbsparql.server.predictions import AnsweringOverPredictions, Searching
from kbsparql.server.protocol import Query, Update
from kbsparql.server.refusal import try_later
from kbsparql.server.settings import Settings
from kbsparql.server.workers.pool import Lane, Pool
from kbsparql.server.workers.processes import RootTemplate
from kbsparql.sparql.query import Answer

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.5
_REST_PER_SECOND_OF_LOOKING = 20


class Service:
    """Reads run in workers, through `read`. Writes run on the keeper's thread, through `keep`."""

    def __init__(self, keeper: Keeper, settings: Settings) -> None:
        self.settings, self._keeper, self.desk = settings, keeper, keeper.desk
        self._pool, self._thread = Pool(settings), ThreadPoolExecutor(1, "kbsparql-keeper")
        self._updates = Lane(1, settings, "updates")
        self._template, self._forked = RootTemplate(keeper.edition), weakref.ref(keeper.edition)
        self._templates, self.policy = [self._template], keeper.policy
        self._is_model_behind = False  # that of `_template`
        self._model_update: asyncio.Task[None] | None = None
        self._awaiting_model: dict[ExitStack, RootTemplate | None] = {}

    @property
    def stale(self) -> dict[str, str]:
        return self._keeper.stale

    async def read[Result](self, task: Callable[[Edition], Result]) -> Result:
        with suppress(ModelBehind):
            return await self._pool.run(lambda: self._template, task)
        with ExitStack() as stay:
            template = await self._template_with_model(stay)
            return await self._pool.run(lambda: template, task)

    async def _template_with_model(self, stay: ExitStack) -> RootTemplate:
        """One whose model has read every update so far. It is held for `stay`, whatever updates follow."""
        if not self._is_model_behind:
            stay.enter_context(self._template.held())
            return self._template
        self._awaiting_model[stay] = None
        try:
            async with asyncio.timeout(self.settings.time_limit):
                while (template := self._awaiting_model[stay]) is None:
                    if self._model_update is None or self._model_update.done():
                        self._model_update = asyncio.create_task(self.keep(Keeper.update_model))
                    await asyncio.shield(self._model_update)
        except TimeoutError:
            raise try_later("The model is still reading the latest updates.") from None
        finally:
            del self._awaiting_model[stay]
        return template

    async def query(self, query: Query) -> Answer[Document]:
        return await self.read(Answering(query, self.settings.result_bytes))

    async def query_predictions(self, query: Query) -> Answer[Document]:
        with ExitStack() as stay:
            root = await self._template_with_model(stay)
            try:
                async with asyncio.timeout(self.settings.time_limit):
                    template = await root.derived(Searching(self.settings))
            except TimeoutError:
                raise try_later("The predictions are still being searched for.") from None
            return await self._pool.run(
                lambda: template, AnsweringOverPredictions(query, self.settings.result_bytes)
            )

    async def update(self, update: Update) -> Answer[Ruling | None]:
        """Returns the guard's ruling, if any. Cancelled before it writes, it changes nothing."""
        with ExitStack() as turn:
            await self._updates.enter(turn)
            drafted = await self._drafted(update)
            if not drafted.result.change.quads:
                return Answer(None, drafted.unbound)
            return Answer(await self.keep(lambda keeper: keeper.commit(drafted.result)), drafted.unbound)

    async def _drafted(self, update: Update) -> Answer[Proposal]:
        data = await self.read(DraftingData(update)) if self._keeper.is_slow_to_look else None
        if data is not None:
            still_holds = await self.keep(functools.partial(Keeper.still_holds, proposal=data))
            if still_holds:
                return Answer(data, {})
        await self.keep(Keeper.catch_up)
        return await self.read(Drafting(update))

    async def settle(self, release: list[str], drop: list[str]) -> None:
        """Entries of the quarantine."""
        with ExitStack() as turn:
            await self._updates.enter(turn)
            await self.keep(lambda keeper: keeper.settle(release, drop))

    async def shelf(self, run: str) -> Shelf:
        """With the queue of this run, if there is any run."""
        return self.desk.ready(run) or await self.keep(lambda keeper: keeper.shelf(run))

    async def decide(self, run: str, id: str, decision: str) -> Queue:
        with ExitStack() as turn:
            await self._updates.enter(turn)
            return await self.keep(lambda keeper: keeper.decide(run, id, decision))

    async def keep[Result](self, work: Callable[[Keeper], Result]) -> Result:
        """When it returns, queries see what it did."""
        loop = asyncio.get_running_loop()

        def work_and_publish() -> Result:
            try:
                return work(self._keeper)
            finally:
                # This thread forks, since it alone could be holding a lock of numba's or of a store's.
                edition = self._keeper.edition
                if edition is not self._forked() or not self._templates[-1].is_alive:
                    self._templates.append(template := RootTemplate(edition))
                    self._forked = weakref.ref(edition)
                    loop.call_soon_threadsafe(self._switch_to, template, edition.trained is None)

        return await loop.run_in_executor(self._thread, work_and_publish)

    def _switch_to(self, template: RootTemplate, is_model_behind: bool) -> None:
        earlier, self._template, self._is_model_behind = self._template, template, is_model_behind
        for stay, given in self._awaiting_model.items():
            if given is None and not is_model_behind:
                stay.enter_context(template.held())
                self._awaiting_model[stay] = template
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
