"""Entities that are added after training: without factors, folded in, and after training again.

A tenth of the entities are kept out of training with all their links. The model then reads the whole
training split, and is asked for the held-out links that touch them.
"""

import logging
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import click
import numpy as np

from benchmarks import arguments, tables
from benchmarks.dataset import Array, Dataset, number_of, plain_file
from kbsparql import Connection, connect, load, train
from kbsparql.features import fold_in

_SHARE = 0.1
_CONFIDENT = 0.5
_HEADER = (
    "Data",
    "New entities",
    "Their links",
    "MRR",
    "Of retrained",
    "MRR of other links",
    f"Written at {_CONFIDENT}",
    "Mean confidence",
    "Precision",
    "Reading s",
)


def kept_out(data: Dataset, seed: int) -> Array:
    entities = np.unique(data.train[:, ::2])
    return np.random.default_rng(seed).permutation(entities)[: round(_SHARE * len(entities))]


def _touch(rows: Array, entities: Array) -> Array:
    return np.isin(rows[:, 0], entities) | np.isin(rows[:, 2], entities)


def _model_file(folder: Path, effort: str) -> Path:
    path = folder / f"{effort}.kbm"
    if not path.exists():
        train(plain_file(folder, "train"), effort=effort, jobs=1).save(path)
    return path


def _reading(whole: Path, model: Path) -> tuple[Connection, float]:
    kb, start = connect(plain_file(whole, "train"), load(model), jobs=1), time.process_time()
    _ = kb.names  # reads the source
    return kb, time.process_time() - start


def _written(kb: Connection, data: Dataset, new: Array) -> list[Any]:
    """Of the confident links about new entities: how many, their confidence, and the share held out."""
    statements = kb.materialize(_CONFIDENT).statements
    ends = [(one.subject, one.predicate, one.object) for one in statements]
    rows = np.array([[number_of(kb.label(term)) for term in row] for row in ends], np.int64).reshape(-1, 3)
    about, true = _touch(rows, new), set(map(tuple, data.rows.tolist()))
    if not about.any():
        return [0, "", ""]
    confidence = np.array([one.confidence for one in statements])[about]
    right = [tuple(row) in true for row in rows[about].tolist()]
    return [len(right), float(confidence.mean()), float(np.mean(right))]


def _rows(data: Dataset, split: str, effort: str, seed: int, scratch: Path) -> Iterator[list[Any]]:
    new, held_out = kept_out(data, seed), getattr(data, split)
    # No system can rank a link with an entity that the training split lacks.
    held_out = held_out[np.isin(held_out[:, ::2], data.train[:, ::2]).all(axis=1)]
    theirs, folder = _touch(held_out, new), scratch / data.name
    whole = data.write_plain(folder / "whole")
    part = replace(data, train=data.train[~_touch(data.train, new)]).write_plain(folder / f"part-{seed}")
    known = [plain_file(whole, name) for name in ("valid", "test")]
    width = len(str(data.rows.max()))

    def mrr(kb: Connection, rows: Array) -> float:
        triples = [(f"e{s:0{width}}", f"r{p:0{width}}", f"e{o:0{width}}") for s, p, o in rows.tolist()]
        return kb.evaluate(triples, known).overall.mrr

    systems = {"retrained": _reading(whole, _model_file(whole, effort))}
    systems["folded in"] = _reading(whole, _model_file(part, effort))
    with mock.patch.object(fold_in, "_Fit"):
        systems["zero factors"] = _reading(whole, _model_file(part, effort))
    mrrs = {name: mrr(kb, held_out[theirs]) for name, (kb, _) in systems.items()}
    for name, (kb, seconds) in systems.items():
        ranks = mrrs[name], mrrs[name] / mrrs["retrained"], mrr(kb, held_out[~theirs])
        yield [data.name, name, int(theirs.sum()), *ranks, *_written(kb, data, new), f"{seconds:.1f}"]


@click.command()
@arguments.folders
@arguments.effort
@click.option("--split", type=click.Choice(["valid", "test"]), default="test", show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Which entities are kept out.")
@click.option("--models", type=click.Path(file_okay=False, path_type=Path), help="Keep and reuse them here.")
def main(folders: Sequence[Path], effort: str, split: str, seed: int, models: Path | None) -> None:
    """Measure on each of FOLDERS. A written link is right only if the valid or test split has it."""
    with arguments.reading():
        datasets = [Dataset.read(folder) for folder in folders]
    with tempfile.TemporaryDirectory() as scratch:
        rows = (row for data in datasets for row in _rows(data, split, effort, seed, models or Path(scratch)))
        tables.print_table(_HEADER, rows)


if __name__ == "__main__":
    logging.getLogger("kbsparql").setLevel(logging.ERROR)
    main()
