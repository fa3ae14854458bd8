"""The latent factors with the terms that they belong to, for use in other tools."""

import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kbsparql import atomic
from kbsparql.core.arrays import Array
from kbsparql.errors import UsageError, WriteError
from kbsparql.model.trained import Trained

Table = tuple[list[str], Iterator[tuple[Any, ...]]]


class LatentFactors(NamedTuple):
    """A[s] @ R[p] @ A[o] ranks the objects o, and A[o] @ R_inverse[p] @ A[s] the subjects s.

    entities, predicates: strings: full IRIs, plain ids as typed, or blank nodes and literals as in Turtle.
    A: float32 (entities, rank). R, R_inverse: float32 (predicates, rank, rank).
    """

    entities: Array
    predicates: Array
    A: Array
    R: Array
    R_inverse: Array

    def entity_table(self) -> Table:
        """The column names, and a row for each entity."""
        rows = ((str(entity), *row.tolist()) for entity, row in zip(self.entities, self.A, strict=True))
        return ["entity", *self._components()], rows

    def predicate_table(self) -> Table:
        """The column names, and a row for each row of each matrix."""
        rows = (
            (str(predicate), matrix, component, *row.tolist())
            for at, predicate in enumerate(self.predicates)
            for matrix in ("R", "R_inverse")
            for component, row in zip(self._components(), getattr(self, matrix)[at], strict=True)
        )
        return ["predicate", "matrix", "row", *self._components()], rows

    def _components(self) -> list[str]:
        return [f"c{number}" for number in range(self.A.shape[1])]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the five arrays for `numpy.load`. An existing file is replaced only if it holds factors."""
        target = Path(path).expanduser()
        atomic.check_writable(target)
        if target.exists() and not _is_replaceable(target):
            raise WriteError(f"{target} exists and holds no kbsparql factors, so it is not overwritten.")
        with atomic.replacing(target) as file:
            np.savez(file, **self._asdict())


def _is_replaceable(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return set(archive.namelist()) == {f"{name}.npy" for name in LatentFactors._fields}
    except zipfile.BadZipFile, OSError:
        return not path.stat().st_size


def factors(model: Trained) -> LatentFactors:
    found, names = model.predictor.ranker.families.factors, model.names
    if not found.rank:
        raise UsageError(
            "The model has no latent factors. Train it on the whole graph, with `latent` in --families."
        )
    R = found.plain_cores
    return LatentFactors(
        np.array([names.exact(names.entity_term(number)) for number in range(len(found.A))]),
        np.array([names.exact(names.predicate_term(number)) for number in range(len(R) // 2)]),
        found.A.copy(),  # so that the caller cannot change the model
        R[::2].copy(),
        R[1::2].copy(),
    )
