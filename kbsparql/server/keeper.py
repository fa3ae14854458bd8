"""The only code of a server that touches the source and the model file. It runs on one thread."""

import gc
import itertools
import logging
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

from kbsparql.errors import KbsparqlError, SourceError
from kbsparql.graph.names import Names
from kbsparql.guarding.policy import Policy
from kbsparql.guarding.quarantine import Quarantine
from kbsparql.guarding.sentry import Ruling, Sentry
from kbsparql.model.trained import Trained
from kbsparql.publish.naming import LATEST
from kbsparql.publish.queue import Queue
from kbsparql.server.answering import Proposal
from kbsparql.server.desk import Desk, Shelf
from kbsparql.server.edition import Edition
from kbsparql.server.refusal import Refusal, refusal_for
from kbsparql.server.watch import Watch
from kbsparql.store import updating
from kbsparql.store.change import Change
from kbsparql.store.opening import is_store_object
from kbsparql.store.source import Source
from kbsparql.store.text import file_version
from kbsparql.store.union import Union

log = logging.getLogger(__name__)


class Opened(NamedTuple):
    """A source, and the warmed model and the prefixes for its present triples."""

    source: Source
    model: Callable[[], Trained]
    prefixes: Callable[[], dict[str, str]]


class Keeper:
    """open: loads the model afresh. edition: the latest that could be read. policy: the guard's, if any.

    reviews_at: which of the source's stores takes decisions, if any.
    """

    edition: Edition
    _sentry: Sentry | None
    _names: Names

    def __init__(
        self,
        open: Callable[[], Opened],
        model_file: Path | None,
        takes_updates: bool,
        policy: Policy | None,
        reviews_at: int | None = None,
    ) -> None:
        self._open, self._model_file, self._numbers = open, model_file, itertools.count()
        self._model = Watch("model", lambda: model_file and file_version(model_file), self._read_model)
        self._opened, self.policy = open(), policy
        if takes_updates:
            updating.check_updatable(self._opened.source)
        self.desk = Desk(self._opened.source, reviews_at)
        self._data = Watch("data", lambda: self._opened.source.version(), self._read_data)
        model = self._opened.model()  # first, so that an unfit one fails before the copy
        self._publish(Union.copied(self._opened.source), model)
        self._index_latest_run()

    @property
    def stale(self) -> dict[str, str]:
        """Why the data or the model is not the latest."""
        return {watch.name: trouble for watch in (self._data, self._model) if (trouble := watch.trouble)}

    def follow(self) -> None:
        self._data.look()
        self._model.look()
        if self.desk.place and self.desk.shelf is None:
            self._index_latest_run()

    def _index_latest_run(self) -> None:
        with suppress(KbsparqlError):  # the queue's page meets the error again, and shows it
            self.shelf(LATEST)

    def shelf(self, run: str) -> Shelf:
        return self.desk.read(run, self.edition.union, self._names)

    def decide(self, run: str, id: str, decision: str) -> Queue:
        """Record it for good, and make an edition that has it. Neither the source nor the model is read."""
        queue = (self.desk.ready(run) or self.shelf(run)).queue(run)
        if queue is None or id not in queue.place:
            raise Refusal(HTTPStatus.NOT_FOUND, f"The run has no statement {id}. Reload the queue.")
        change, later = self.desk.decide(id, decision, self.edition.union)
        try:
            if self._sentry:
                self._sentry.follow(self._sentry.trust(change))
            recent = self.edition.before_decisions or self.edition.trained
            self._follow(change, later)
            if self.edition.trained is None and isinstance(recent, Trained):
                self.edition = replace(self.edition, before_decisions=recent)
        except Exception as error:
            message = f"The decision is stored, but queries do not see it yet. {refusal_for(error)}"
            raise Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, message) from error
        return queue

    def catch_up(self) -> None:
        """With what others have written, before an update builds on it."""
        if updating.may_change_unnoticed(self._opened.source) or not self._data.is_current():
            self._data.read_now()

    def update_model(self) -> None:
        """Have the model read all the updates since it last did."""
        if self.edition.trained is not None:
            return
        if not self._data.is_current():
            self._data.read_now()
            return
        model = self._model_or_why_not()
        if not isinstance(model, str):
            # The earlier sentry would keep its model alive.
            self._sentry = self._sentry_for(self.edition.union, model)
            self._names = model.names
        # Under the same number, since an update that was worked out meanwhile is still right.
        reviews = list(self._opened.source.reviews)
        self.edition = replace(self.edition, trained=model, reviews=reviews, before_decisions=None)
        gc.collect()

    @property
    def is_slow_to_look(self) -> bool:
        """Only a pass over a store object tells whether others have written to it."""
        return is_store_object(self._opened.source.only())

    def still_holds(self, proposal: Proposal) -> bool:
        if proposal.edition != self.edition.number:
            return False
        if proposal.rests_on is None:
            return self._data.is_current()
        return updating.agrees(self._opened.source, self.edition.union, proposal.rests_on)

    def commit(self, proposal: Proposal) -> Ruling | None:
        """Write what the guard allows for good, and make an edition that has it. Raises RejectedError."""
        if not self.still_holds(proposal):
            raise Refusal(HTTPStatus.CONFLICT, "The data or the model changed meanwhile. Send it again.")
        ruling = self._working_sentry().rule(proposal.change) if self.policy else None
        self._write(ruling.change if ruling else proposal.change, ruling)
        return ruling

    def settle(self, release: Iterable[str], drop: Iterable[str]) -> None:
        self.catch_up()
        change = self._quarantine(self.edition.union).settling(release, drop)
        self._write(change, self._working_sentry().trust(change))

    def _working_sentry(self) -> Sentry:
        if self._sentry is None:
            message = "The guard lets nothing in, since the model cannot work on the present data."
            raise Refusal(HTTPStatus.CONFLICT, message)
        return self._sentry

    def _write(self, change: Change, ruling: Ruling | None) -> None:
        source = self._opened.source
        later = updating.write(source, change)
        try:
            if ruling:
                self._working_sentry().follow(ruling)
            if updating.may_change_unnoticed(source):
                self._data.read_now()  # a server may store a term in its own way
                return
            self.desk.notice(change)
            self._follow(change, later)
        except Exception as error:
            message = f"The update is stored, but queries do not see it yet. {refusal_for(error)}"
            raise Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, message) from error

    def _follow(self, change: Change, later: Callable[[Any], Hashable]) -> None:
        self.edition.union.follow(change)
        trained = None if change.may_alter_facts else self.edition.trained
        self.edition = replace(
            self.edition, number=next(self._numbers), trained=trained, before_decisions=None
        )
        self._data.followed(later)

    def _quarantine(self, union: Union) -> Quarantine:
        store: Any = self._opened.source.stores[0]
        return Quarantine(union, store.has_graphs)

    def _sentry_for(self, union: Union, model: Trained | str) -> Sentry | None:
        if self.policy is None or isinstance(model, str):
            return None
        return Sentry(model, union, union.reads, self.policy, self._quarantine(union))

    def _publish(self, union: Union, model: Trained | str) -> None:
        reviews, self._sentry = list(self._opened.source.reviews), self._sentry_for(union, model)
        self.edition = Edition(next(self._numbers), union, self._opened.prefixes(), model, reviews)
        self._names = self._names if isinstance(model, str) else model.names
        self.desk.forget(self._opened.source)
        gc.collect()  # earlier models are large, and their caches make cycles

    def _read_data(self) -> None:
        self._publish(Union.copied(self._opened.source), self._model_or_why_not())
        log.info("The data has changed, and was read again.")

    def _model_or_why_not(self) -> Trained | str:
        try:
            return self._opened.model()
        except SourceError:
            raise
        except KbsparqlError as error:
            log.warning("The model cannot work on the present data. %s", error)
            return str(error)

    def _read_model(self) -> None:
        opened = self._open()
        # The model's base for plain ids may differ, and with it the triples.
        union, model = Union.copied(opened.source), opened.model()
        self._opened = opened
        self._publish(union, model)
        log.info("Took up the new model in %s.", self._model_file)
