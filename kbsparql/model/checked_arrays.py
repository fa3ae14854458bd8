"""A model file's arrays, handed out once they are checked, because kernels trust what they are given."""

from typing import Any

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.graph.term_index import TermIndex, Texts


class CheckedArrays:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays

    def shaped(self, name: str, dtype: Any, *shape: int | None) -> Array:
        array = self._arrays[name]
        fits = all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True))
        if array.dtype != dtype or not fits:
            raise ValueError(f"{name} has the wrong shape")
        return array

    def ids(self, name: str, limit: Any, *shape: int | None, least: int = 0) -> Array:
        array = self.shaped(name, np.int32, *shape)
        if ((array < least) | (array >= limit)).any():
            raise ValueError(f"{name} is out of range")
        return array

    def offsets(self, name: str, count: int | None, total: int) -> Array:
        array = self.shaped(name, np.int64, None if count is None else count + 1)
        if array[0] != 0 or array[-1] != total or (np.diff(array) < 0).any():
            raise ValueError(f"{name} is out of order")
        return array

    def texts(self, name: str, count: int | None = None) -> Texts:
        data = self.shaped(f"{name}.data", np.uint8, None)
        return Texts(self.offsets(f"{name}.offsets", count, len(data)), data)

    def index(self, name: str) -> TermIndex:
        keys = self.texts(f"{name}.keys")
        return TermIndex(keys, self.texts(f"{name}.labels", len(keys)))
