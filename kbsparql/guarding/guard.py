"""What a guarded store does with each write, whichever library it comes from."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from pyoxigraph import Quad

from kbsparql.errors import RejectedError, WriteError
from kbsparql.guarding.facts import Holdings
from kbsparql.guarding.quarantine import Quarantine, Quarantined
from kbsparql.guarding.sentry import Ruling, Sentry
from kbsparql.store.change import Change
from kbsparql.tasks.findings import Validation


class Writable(Holdings, Protocol):
    def change(self, remove: list[Quad], add: list[Quad]) -> None: ...


@dataclass(frozen=True)
class Tally:
    """Triples since the guard began, those of rejected changes included. failed: some of the judged."""

    judged: int = 0
    failed: int = 0
    unjudged: Counter[str] = field(default_factory=Counter)


class Guard:
    """The `guard` of a guarded store. read: makes a sentry for the store as it is."""

    def __init__(self, store: Writable, quarantine: Quarantine, read: Callable[[], Sentry]) -> None:
        self._store, self._quarantine, self._read = store, quarantine, read
        self._sentry: Sentry | None = read()
        self._turn, self._mine, self._is_trusting = threading.RLock(), threading.local(), False
        self.tally = Tally()

    @property
    def last(self) -> Validation | None:
        """The validation of this thread's latest write."""
        return getattr(self._mine, "last", None)

    def catch_up(self) -> None:
        """Read the whole store again, after it was written to directly. Those writes are not judged."""
        with self._turn:
            self._sentry = self._read()

    @contextmanager
    def trusting(self) -> Iterator[None]:
        """Let this thread's writes in unjudged while the block lasts. Other threads' writes wait."""
        with self._turn:
            before, self._is_trusting = self._is_trusting, True
            try:
                yield
            finally:
                self._is_trusting = before

    def quarantined(self) -> list[Quarantined]:
        """The most doubtful first."""
        with self._turn:
            return self._quarantine.entries()

    def release(self, *entries: Any) -> None:
        """Store these triples after all, and remove what they replace. Each is an entry, id or Triple."""
        with self.trusting():
            self._submit(self._quarantine.settling(entries, ()))

    def drop(self, *entries: Any) -> None:
        """Forget these triples. What they were to replace stays."""
        with self.trusting():
            self._submit(self._quarantine.settling((), entries))

    def _submit(self, change: Change, write: Callable[[Change], object] | None = None) -> None:
        """The caller has had the turn since it worked the change out. write: all or nothing."""
        if (sentry := self._sentry) is None:
            raise WriteError("A write was interrupted, so the guard is out of step. Call `guard.catch_up()`.")
        try:
            ruling: Ruling = sentry.trust(change) if self._is_trusting else sentry.rule(change)
        except RejectedError as error:
            self._count(error.validation)
            raise
        self._sentry = None
        try:
            write(ruling.change) if write else self._store.change(*ruling.change)
        except Exception:
            self._sentry = sentry
            raise
        sentry.follow(ruling)
        self._sentry = sentry
        self._count(ruling.validation)

    def _count(self, validation: Validation) -> None:
        self._mine.last, tally = validation, self.tally
        self.tally = replace(
            tally,
            judged=tally.judged + validation.judged,
            failed=tally.failed + sum(finding.fails for finding in validation.findings),
            unjudged=tally.unjudged + Counter(validation.unjudged),
        )
