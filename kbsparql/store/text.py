"""Opening plain and compressed text files."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from kbsparql.errors import SourceError

COMPRESSIONS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def extension(path: Path) -> str:
    """The extension that gives the format: "ttl" for x.TTL.gz."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return plain.suffix.lower().removeprefix(".")


def file_version(path: Path) -> Hashable:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def reading(path: Path) -> Iterator[TextIO]:
    """The file's text. Faults met inside the block become a SourceError."""
    opener: Callable[..., Any] = COMPRESSIONS.get(path.suffix.lower(), open)
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise SourceError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise SourceError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def contains(path: Path, word: str) -> bool:
    """Far quicker than parsing. A pipe can be read only once, so it is not searched."""
    if not path.is_file():
        return False
    with reading(path) as file:
        tail = ""
        while piece := file.read(1 << 20):
            if word in tail + piece:
                return True
            tail = piece[-len(word) :]
    return False
