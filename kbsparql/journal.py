"""The finished parts of a long training, kept on disk so that it can resume after a kill."""

import functools
import itertools
import logging
import pickle
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from kbsparql import atomic, cache_folder
from kbsparql.errors import WriteError

log = logging.getLogger(__name__)

LONG_SECONDS = 60.0


class Journal:
    """digest: of all that decides the parts. They are pickles, so they stay in the user's own cache."""

    def __init__(self, digest: Callable[[], str]) -> None:
        self._root, self._digest = cache_folder.swept("unfinished"), digest
        self._stages, self._writes_from = itertools.count(), time.monotonic() + LONG_SECONDS
        self.is_in_use = False
        with suppress(OSError):  # training must work without a cache folder too
            self.is_in_use = any(self._root.glob("*")) and self._folder.is_dir()
        if self.is_in_use:
            self._writes_from = 0
            log.info("Resuming from the parts that an earlier training finished.")

    @functools.cached_property
    def _folder(self) -> Path:
        return self._root / self._digest()

    def _write(self, name: str, part: Any) -> None:
        if time.monotonic() < self._writes_from:
            return
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            self.is_in_use = True
            with atomic.replacing(self._folder / name) as file:
                pickle.dump(part, file, protocol=4)  # later ones can give back unaligned arrays
        except (OSError, WriteError) as error:
            self._writes_from = float("inf")
            log.warning(f"If this training is killed, it cannot resume. {error}")

    def _read(self, name: str) -> list[Any]:
        """The part, or nothing."""
        with suppress(OSError, EOFError, pickle.UnpicklingError), (self._folder / name).open("rb") as file:
            return [pickle.load(file)]
        return []

    def stage(self, items: Sequence[Any], run: Callable[[list[Any]], Iterator[Any]]) -> Iterator[Any]:
        """Each item's part, from `run` unless it is kept. Stages must come in the same order each time."""
        stage = next(self._stages)
        names = [f"{stage}-{place}" for place in range(len(items))]
        kept = [self._read(name) if self.is_in_use else [] for name in names]
        fresh = run([item for item, part in zip(items, kept, strict=True) if not part])
        for name, part in zip(names, kept, strict=True):
            if not part:
                part.append(next(fresh))
                self._write(name, part[0])
            yield part.pop()

    def clear(self) -> None:
        if self.is_in_use:
            shutil.rmtree(self._folder, ignore_errors=True)
