"""Opening plain and compressed text files."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, TextIO

from kbsparql.errors import SourceError
from kbsparql.store import limits

COMPRESSIONS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_PIECE = 1 << 17
# A declaration that can be read as ASCII is wrong if it says UTF-16, as those of .NET often do.
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w.-]+)""", re.IGNORECASE)


class ContentError(Exception):
    """A fault in a text, found by code that does not know the file's name."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def extension(path: Path) -> str:
    """The extension that gives the format: "ttl" for x.TTL.gz."""
    return unpacked_name(path).suffix.lower().removeprefix(".")


def file_version(path: Path) -> Hashable:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class _Unpacked(io.RawIOBase):
    """Ends a decompression bomb."""

    def __init__(self, file: Any, packed: IO[bytes]) -> None:
        self._file, self._packed, self._size = file, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._file.readinto(buffer)
        self._size += size
        is_large = self._size > limits.UNPACKED_SIZE and self._packed.seekable()
        if is_large and self._size > limits.UNPACKED_RATIO * self._packed.tell():
            raise OSError(
                f"it unpacks to over {limits.UNPACKED_RATIO} times its size, which is the limit. "
                "If that is right, unpack it first"
            )
        return size


def _encoding(start: bytes) -> str:
    """What the file says that it is, by a byte order mark or an XML declaration."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in start[:8]:
        raise UnicodeError
    declared = _XML_ENCODING.match(start)
    return declared[1].decode() if declared else "utf-8-sig"


@contextmanager
def reading(path: Path) -> Iterator[TextIO]:
    """The file's text. Faults met inside the block become a SourceError."""
    unpack = COMPRESSIONS.get(path.suffix.lower())
    try:
        with path.open("rb") as raw:
            data: Any = io.BufferedReader(_Unpacked(unpack(raw), raw), _PIECE) if unpack else raw
            try:
                file = io.TextIOWrapper(data, _encoding(data.peek(200)), newline="")
            except LookupError as error:
                raise SourceError(f"{path} declares an {error}. Save it as UTF-8.") from error
            with file:
                yield file
    except UnicodeError as error:
        raise SourceError(
            f"{path} is not UTF-8 text. Save it as UTF-8, or if it is compressed, "
            f"end its name in one of {', '.join(COMPRESSIONS)}."
        ) from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise SourceError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def packing(raw: IO[bytes], path: Path) -> AbstractContextManager[IO[bytes]]:
    """Writes to `raw`, compressed as the path's name says. `raw` stays open."""
    pack = COMPRESSIONS.get(path.suffix.lower())
    return pack(raw, "wb") if pack else nullcontext(raw)


class Pieces:
    """A file's text in pieces that end with a line, unless that is very long."""

    def __init__(self, file: TextIO, by_line: bool) -> None:
        self._file, self._size = file, 0 if by_line else _PIECE
        self.start = file.read(_PIECE) + file.readline(_PIECE)
        self.line = 1 if by_line else None  # of the latest piece

    def __iter__(self) -> Iterator[str]:
        for file in io.StringIO(self.start, newline=""), self._file:
            while piece := file.read(self._size) + file.readline(_PIECE):
                yield piece
                if self.line:
                    self.line += piece.endswith(("\n", "\r"))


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
