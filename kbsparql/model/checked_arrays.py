"""A model file's arrays, handed out once they are checked, because kernels trust what they are given."""

from typing import Any

import numpy as np

from kbsparql.core.arrays import Array, Lists
from kbsparql.graph.term_index import TermIndex, Texts

_ROWS_AT_ONCE = 1024


def _highest(array: Array) -> Array:
    """Of each column. NumPy is slow on short rows, so they are laid side by side first."""
    whole = len(array) - len(array) % _ROWS_AT_ONCE
    wide = array[:whole].reshape(-1, _ROWS_AT_ONCE, *array.shape[1:]).max(axis=0, initial=0)
    return np.concatenate([wide, array[whole:]]).max(axis=0)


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
        """limit: one for all, or a list with one for each column."""
        array = self.shaped(name, np.int32, *shape)
        # Without its sign a negative number is too large, so one pass checks both bounds.
        raised = (array - least if least else array).view(np.uint32)
        if array.size and (_highest(raised) >= np.subtract(limit, least)).any():
            raise ValueError(f"{name} is out of range")
        return array

    def offsets(self, name: str, count: int | None, total: int, dtype: Any = np.int64) -> Array:
        array = self.shaped(name, dtype, None if count is None else count + 1)
        if array[0] != 0 or array[-1] != total or (array[1:] < array[:-1]).any():
            raise ValueError(f"{name} is out of order")
        return array

    def lists(self, name: str, count: int, limit: int) -> Lists:
        entities = self.ids(f"{name}.entities", limit, None)
        return Lists(self.offsets(f"{name}.offsets", count, len(entities)), entities)

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def texts(self, name: str, count: int | None = None) -> Texts:
        data = self.shaped(f"{name}.data", np.uint8, None)
        return Texts(self.offsets(f"{name}.offsets", count, len(data)), data)

    def index(self, name: str) -> TermIndex:
        keys = self.texts(f"{name}.keys")
        return TermIndex(keys, self.texts(f"{name}.labels", len(keys)))
