"""Writing a file so that readers see the old one or the new one, whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kbsparql.errors import WriteError


def check_writable(path: Path) -> None:
    """Fail now, rather than after the work whose result should go to `path`."""
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        raise WriteError(f"Cannot write {path}: it is not an ordinary file.")
    if not folder.is_dir():
        raise WriteError(f"Cannot write {path}: its folder does not exist.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise WriteError(f"Cannot write {path}: permission denied.")


def _failure(path: Path, error: OSError) -> WriteError:
    return WriteError(f"Cannot write {path}: {error.strerror or error}.")


def check_replaceable(path: Path, start: bytes, kind: str) -> None:
    """A file replaces only one of its kind, so that a slip in the arguments cannot destroy a graph.

    start: how each of that kind begins. An empty file has nothing to lose.
    """
    check_writable(path)
    try:
        with path.open("rb") as file:
            found = file.read(len(start))
    except FileNotFoundError:
        return
    except OSError as error:
        raise _failure(path, error) from error
    if found not in (b"", start):
        raise WriteError(f"{path} exists and is not {kind}, so it is not overwritten.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends without an error."""
    check_writable(path)
    real = path.resolve()
    draft = real.with_name(f".kbsparql-{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as file:
            if real.exists():
                shutil.copymode(real, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(real)
    except OSError as error:
        raise _failure(path, error) from error
    finally:
        draft.unlink(missing_ok=True)
