"""A data folder's splits as numbers, and the plain copy of them that every system reads."""

import gzip
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Row = tuple[str, str, str]

SPLITS = ("train", "valid", "test")


def split_file(folder: Path, split: str) -> Path | None:
    return next((path for end in (".tsv.gz", ".tsv") if (path := folder / (split + end)).is_file()), None)


def read_split(folder: Path, split: str) -> list[Row]:
    """Raises ValueError unless the folder has this split, with three cells in each row."""
    path = split_file(folder, split)
    if path is None:
        raise ValueError(f"{folder} has neither {split}.tsv.gz nor {split}.tsv.")
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    rows = [line.split("\t") for line in text.decode().splitlines() if line]
    if not rows or any(len(cells) != 3 for cells in rows):
        raise ValueError(f"{path} must have rows of subject, predicate and object, with tabs between.")
    return [(s, p, o) for s, p, o in rows]


def plain_file(folder: Path, split: str) -> Path:
    return folder / f"{split}.tsv"


def number_of(plain_id: str) -> int:
    """The number behind an id of the plain copy."""
    return int(plain_id[1:])


def read_plain(folder: Path, split: str) -> Array:
    cells = plain_file(folder, split).read_text().split()
    return np.array([number_of(cell) for cell in cells], np.int64).reshape(-1, 3)


@dataclass(frozen=True)
class Dataset:
    """Each split has rows of subject, predicate and object numbers."""

    name: str
    train: Array
    valid: Array
    test: Array

    @staticmethod
    def read(folder: Path) -> Dataset:
        return Dataset.of(folder.resolve().name, *(read_split(folder, split) for split in SPLITS))

    @staticmethod
    def of(name: str, *splits: list[Row]) -> Dataset:
        def numbered(names: Iterable[str]) -> dict[str, int]:
            return {name: number for number, name in enumerate(sorted(set(names)))}

        entity = numbered(end for rows in splits for row in rows for end in row[::2])
        predicate = numbered(row[1] for rows in splits for row in rows)
        encoded = ([(entity[s], predicate[p], entity[o]) for s, p, o in rows] for rows in splits)
        return Dataset(name, *(np.array(rows, np.int64).reshape(-1, 3) for rows in encoded))

    @property
    def rows(self) -> Array:
        return np.concatenate([self.train, self.valid, self.test])

    def write_plain(self, folder: Path) -> Path:
        """With ids that no system can misread, and that sort as their numbers do."""
        folder.mkdir(parents=True, exist_ok=True)
        width = len(str(self.rows.max()))
        for split in SPLITS:
            np.savetxt(
                plain_file(folder, split), getattr(self, split), f"e%0{width}d\tr%0{width}d\te%0{width}d"
            )
        return folder
