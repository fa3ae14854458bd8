"""Telling one training from another before it starts."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model import snapshot_storage
from kbsparql.options import TrainingOptions


def digest_of(arrays: Iterable[Array], start: bytes = b"") -> str:
    digest = hashlib.sha256(start)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def training_digest(snapshot: Snapshot, predicates: list[int], options: TrainingOptions) -> str:
    """Of the graph, the options and kbsparql's own code."""
    fields, arrays = snapshot_storage.stored(snapshot)
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return digest_of(arrays.values(), repr((fields, predicates, options)).encode() + code)
