"""The model file's envelope: a JSON header and aligned arrays. docs/model-files.md has the layout."""

import json
import math
import os
import struct
from collections.abc import Mapping
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
from zlib_ng.zlib_ng import crc32  # several times as fast as zlib's

from kbsparql.core.arrays import Array, aligned_bytes
from kbsparql.errors import ModelFileError
lazy from kbsparql import atomic

FORMAT_VERSION = 1
MAGIC = b"KBSPARQL"
_LEAD = struct.Struct("<8sIIQ")  # magic, format version, header bytes, file bytes
_CHECKSUM = struct.Struct("<I")
_ALIGNMENT = 64
_DTYPES = {"|b1", "|u1", "<i2", "<u2", "<i4", "<i8", "<u8", "<f4", "<f8"}


def _padding(size: int) -> int:
    return -size % _ALIGNMENT


def check_replaceable(path: Path) -> None:
    atomic.check_replaceable(path, MAGIC, "a kbsparql model")


def write(path: Path, fields: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    check_replaceable(path)
    table, pieces, size = {}, [], 0
    for name, array in arrays.items():
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        table[name] = {"dtype": array.dtype.str, "shape": array.shape, "offset": size}
        pieces += [array.reshape(-1).view(np.uint8).data, memoryview(bytes(_padding(array.nbytes)))]
        size += array.nbytes + _padding(array.nbytes)
    header = json.dumps({**fields, "arrays": table}).encode()
    header += b" " * _padding(_LEAD.size + len(header))
    total = _LEAD.size + len(header) + size + _CHECKSUM.size
    with atomic.replacing(path) as file:
        checksum = 0
        for piece in (memoryview(_LEAD.pack(MAGIC, FORMAT_VERSION, len(header), total) + header), *pieces):
            file.write(piece)
            checksum = crc32(piece, checksum)
        file.write(_CHECKSUM.pack(checksum))


def _mapped(file: BufferedReader) -> Array:
    """A private mapping is writable. Kernels would compile again for read-only arrays."""
    return np.asarray(np.memmap(file, np.uint8, "c"))


def _copied(file: BufferedReader) -> Array:
    data = aligned_bytes(file.seek(0, os.SEEK_END))
    file.seek(0)
    return data[: file.readinto(data.data)]


def _checked_bytes(path: Path, mapped: bool) -> tuple[Array, int]:
    """The whole file, and the size of its header."""
    with path.open("rb") as file:
        lead = file.read(_LEAD.size)
        if not lead or not MAGIC.startswith(lead[: len(MAGIC)]):
            raise ModelFileError(f"{path} is not a kbsparql model. `kbsparql train` makes one from a graph.")
        if len(lead) < _LEAD.size:
            raise ModelFileError(
                f"The model {path} is cut off after {len(lead)} bytes. Copy or train it again."
            )
        _, version, header_size, total = _LEAD.unpack(lead)
        if version > FORMAT_VERSION:
            raise ModelFileError(
                f"The model {path} has the newer format {version}, and this kbsparql reads format "
                f"{FORMAT_VERSION}. Upgrade kbsparql."
            )
        data = _mapped(file) if mapped else _copied(file)
    if len(data) < total:
        raise ModelFileError(
            f"The model {path} is cut off: it has {len(data):,} of {total:,} bytes. Copy or train it again."
        )
    if crc32(data[: -_CHECKSUM.size].data) != _CHECKSUM.unpack(data[-_CHECKSUM.size :].data)[0]:
        raise damaged(path, "its checksum is wrong")
    return data, header_size


def read(path: Path, mapped: bool = False) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header's fields, and the arrays. A header that makes no sense raises a built-in error."""
    try:
        data, header_size = _checked_bytes(path, mapped)
    except OSError as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror}.") from error
    body = _LEAD.size + header_size
    fields = json.loads(data[_LEAD.size : body].tobytes())
    arrays = {}
    for name, entry in fields.pop("arrays").items():
        if entry["dtype"] not in _DTYPES:
            raise ValueError(f"the type of {name}")
        flat = np.frombuffer(data, entry["dtype"], math.prod(entry["shape"]), body + entry["offset"])
        arrays[name] = flat.reshape(entry["shape"])
    return fields, arrays


def damaged(path: Path, cause: object) -> ModelFileError:
    return ModelFileError(f"The model {path} is damaged ({cause}). Copy or train it again.")
