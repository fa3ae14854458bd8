"""What a connection derives from its source, kept for as long as the source stays the same."""

import functools
import threading
from collections.abc import Callable, Hashable
from typing import Any

from kbsparql.errors import WriteError
from kbsparql.graph.raw import RawGraph, not_empty, read
from kbsparql.model.trained import Trained
from kbsparql.store import updating
from kbsparql.store.change import Change
from kbsparql.store.opening import is_store_object
from kbsparql.store.oxigraph import OxigraphFolder, OxigraphStore
from kbsparql.store.source import Source
from kbsparql.store.union import Union

Version = Callable[[], Hashable]


class Present:
    """Threads may share it."""

    def __init__(self, source: Source, state_of: Callable[[RawGraph], Trained]) -> None:
        self._source, self._state_of = source, state_of
        self._facts: tuple[Hashable, RawGraph] | None = None
        self._state: tuple[Hashable, Trained] | None = None
        self._union: tuple[Hashable, Union] | None = None
        self._lock = threading.RLock()

    def version(self) -> Version:
        """For one call. It takes a pass over a store object, so it is found once, and only if needed."""
        return functools.cache(self._source.version)

    def facts(self, version: Version) -> RawGraph:
        """They hold every literal, so they are kept only for those who ask."""
        with self._lock:
            if self._facts is None or self._facts[0] != version():
                self._facts = version(), read(self._source, may_be_empty=True)
            return self._facts[1]

    def state(self, version: Version) -> Trained:
        with self._lock:
            if self._state is None or self._state[0] != version():
                facts = not_empty(self.facts(version)) if self._facts else read(self._source)
                self._state = version(), self._state_of(facts)
            return self._state[1]

    def union(self, version: Version) -> Union:
        with self._lock:
            if isinstance(self._source.stores[0], OxigraphStore) and (live := Union.in_place(self._source)):
                self._union = None
                return live
            if self._union is None or self._union[0] != version():
                self._union = version(), Union.in_place(self._source) or Union.copied(self._source)
            return self._union[1]

    def union_to_update(self, version: Version) -> Union:
        with self._lock:
            if updating.may_change_unnoticed(self._source):
                self._union = None
            return self.union(version)

    def write(self, change: Change, version: Version) -> None:
        """Make a change that was worked out at `version`, and keep what it leaves valid."""
        with self._lock:
            state, union = self._state, self._union
            later = self._written(change, version)
            self._state = self._union = None
            if state and not change.may_alter_facts and (now := later(state[0])) is not None:
                self._state = now, state[1]
            if union and union[1].is_copy and (now := later(union[0])) is not None:
                union[1].follow(change)
                self._union = now, union[1]

    def _written(self, change: Change, version: Version) -> Callable[[Any], Hashable | None]:
        """Returns what an earlier version has become, or None if someone else has written since."""
        store = self._source.stores[0]
        if is_store_object(self._source.only()):
            return updating.write(self._source, change)
        before = self._source.version()
        if isinstance(store, OxigraphFolder) and before != version():
            raise WriteError(f"Something else wrote to {store.name} while the update ran. Run it again.")
        after = updating.write(self._source, change)(before)
        return lambda earlier: after if earlier == before else None
