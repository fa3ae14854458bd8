"""The runs that a server shows, and the place where it keeps decisions on them."""

import gc
import shlex
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, NamedTuple

from pyoxigraph import Quad

from kbsparql import terms
from kbsparql.errors import UsageError
from kbsparql.graph.names import Names
from kbsparql.publish import naming, reviewing
from kbsparql.publish.ledger import Ledger
from kbsparql.publish.queue import Queue
from kbsparql.publish.stored_run import StoredRun
from kbsparql.server.refusal import Refusal
from kbsparql.store.change import Change, canonical_quads
from kbsparql.store.endpoint.store import Endpoint
from kbsparql.store.held_file import HeldFile
from kbsparql.store.oxigraph import OxigraphFolder, OxigraphStore
from kbsparql.store.protocol import Stepping
from kbsparql.store.rdf_file import RdfFile
from kbsparql.store.source import Source
from kbsparql.store.table import Table
from kbsparql.store.union import Union

_RECORDS = (terms.RUN, terms.STATEMENT, terms.FORMER, terms.REVIEW)


@contextmanager
def _without_collections() -> Iterator[None]:
    """A long queue makes no cycles, and each collection would go over all of it that has been read."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Shelf(NamedTuple):
    """runs: by id, oldest first. queues: of those that have been asked for."""

    runs: dict[str, StoredRun]
    queues: dict[str, Queue]

    def named(self, run: str) -> str | None:
        """The id of that run. None if there are no runs."""
        if run == naming.LATEST:
            return next(reversed(self.runs), None)
        if run not in self.runs:
            message = f"There is no run {run} here. It may have been undone. Choose another in the queue."
            raise Refusal(HTTPStatus.NOT_FOUND, message)
        return run

    def queue(self, run: str) -> Queue | None:
        return self.queues.get(self.named(run) or "")


class Decided(NamedTuple):
    """change: to the source as a whole. later: what the decision makes of the source's version."""

    change: Change
    later: Callable[[Any], Hashable]


class Desk:
    """It runs on the keeper's thread. shelf: None while it is out of date.

    at: which of the source's stores takes decisions. With None, the runs of them all are only shown.
    place: the name of that store. typed_place, typed_sources: for a shell.
    """

    def __init__(self, source: Source, at: int | None) -> None:
        self._source, self._at = source, at
        self.shelf: Shelf | None = None
        self.place = None if at is None else source.stores[at].name
        self.sources = [store.name for store in source.stores]
        self.typed_place, self.typed_sources = shlex.quote(self.place or ""), shlex.join(self.sources)
        self.is_one_store = len(source.stores) == 1 and not isinstance(source.stores[0], RdfFile | Table)
        self._file: HeldFile | None = None
        self._stated_elsewhere: set[Quad] = set()
        if at is None:
            return
        if isinstance(store := source.stores[at], Table):
            raise UsageError(f"{store.name} is a table, which holds no runs. Give --review their file.")
        if isinstance(store, RdfFile):
            self._file = HeldFile(store.path)
        with self._opened(to_write=True):
            pass  # so that a place that takes no decisions fails at the start

    @contextmanager
    def _opened(self, to_write: bool) -> Iterator[Any]:
        """A folder is locked only while the block lasts, so that the commands can write to it too."""
        store = self._file or self._source.stores[self._at or 0]
        if isinstance(store, Endpoint | OxigraphFolder):
            with store.opened(to_write):
                yield store
        else:
            yield store

    def forget(self, source: Source) -> None:
        self._source, self.shelf = source, None

    def notice(self, change: Change) -> None:
        """An update."""
        if any(terms.is_ours(quad.subject, _RECORDS) for quad in change.quads):
            self.shelf = None

    def ready(self, run: str) -> Shelf | None:
        """The shelf, if it has all that there is of this run. For any thread."""
        shelf = self.shelf
        return shelf if shelf and (shelf.queue(run) or not shelf.runs) else None

    def read(self, run: str, union: Union, names: Names) -> Shelf:
        """A shelf that has the queue of this run."""
        if self._at is None:
            return self._read(Ledger(OxigraphStore(union.engine)), run, names)
        with self._opened(to_write=False) as target:
            return self._read(Ledger(target), run, names)

    def _read(self, ledger: Ledger, run: str, names: Names) -> Shelf:
        if self.shelf is None:
            self._stated_elsewhere = self._facts_elsewhere(ledger)
            self.shelf = Shelf({run.id: run for run in ledger.runs.values()}, {})
        shelf = self.shelf
        if (id := shelf.named(run)) and id not in shelf.queues:
            with _without_collections():
                shelf.queues[id] = Queue(ledger, shelf.runs[id], names)
        return shelf

    def _facts_elsewhere(self, ledger: Ledger) -> set[Quad]:
        """Accepted facts that another store has too, so that queries still see them once taken back."""
        others = [store for at, store in enumerate(self._source.stores) if self._at not in (at, None)]
        reviews = ledger.reviews().values() if others else ()
        facts = set(canonical_quads([it.fact for *_, it in reviews if it.fact]))
        subjects = {fact.subject for fact in facts}
        near = [quad for store in others if facts for quad in store.quads() if quad.subject in subjects]
        return facts.intersection(canonical_quads(near))

    def decide(self, id: str, decision: str, union: Union) -> Decided:
        """For good, as `kbsparql review` does. union: has yet to follow."""
        at = self._at
        assert at is not None and self.shelf is not None
        store = self._source.stores[at]
        before = None if isinstance(store, Stepping) else store.version()
        with self._opened(to_write=True) as target:
            ledger = Ledger(target)
            reviewing.review(ledger, {decision: [id]})
            for queue in self.shelf.queues.values():
                queue.follow(ledger, [id])
        made = ledger.committed
        after = None if isinstance(store, Stepping) else store.version()

        def later(version: Any) -> Hashable:
            """If others have written, this is not the source's version, which is then read again."""
            own = version[at]
            if isinstance(store, Stepping):
                own += store.version_step(made)
            elif own == before:
                own = after
            return (*version[:at], own, *version[at + 1 :])

        return Decided(self._to_the_whole(made, union), later)

    def _to_the_whole(self, change: Change, union: Union) -> Change:
        removed, added = (dict.fromkeys(canonical_quads(quads)) for quads in change)
        new = [quad for quad in added if quad not in removed]
        self._stated_elsewhere.update(filter(union.holds, new))
        gone = [quad for quad in removed if quad not in added and quad not in self._stated_elsewhere]
        return Change(gone, [quad for quad in new if quad not in self._stated_elsewhere])
