"""The replies of an unfinished download, on disk. Whoever uses one must check it against the server."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

from kbsparql import cache_folder


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class PageCache:
    """It only saves time, so a folder that cannot be written is no error."""

    def __init__(self, name: str) -> None:
        self._folder: Path | None = None
        with suppress(OSError, RuntimeError):
            root = cache_folder.swept("downloads")
            root.mkdir(0o700, parents=True, exist_ok=True)
            root.chmod(0o700)  # fails if it is someone else's
            self._folder = root / _hashed(name)

    def get(self, query: str) -> bytes | None:
        with suppress(OSError):
            return (self._folder / _hashed(query)).read_bytes() if self._folder else None
        return None

    def put(self, query: str, body: bytes) -> None:
        if self._folder:
            with suppress(OSError):
                self._folder.mkdir(0o700, exist_ok=True)
                (self._folder / _hashed(query)).write_bytes(body)

    def remove(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
