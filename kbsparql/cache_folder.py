"""Where unfinished work waits, so that a later run can go on from it."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

_KEPT_SECONDS = 7 * 24 * 3600


def swept(name: str) -> Path:
    """A folder in the user's cache, which need not exist. What has lain there for a week is removed."""
    root = platformdirs.user_cache_path("kbsparql") / name
    with suppress(OSError):  # all work must be possible without a cache too
        for folder in root.glob("*"):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
    return root
