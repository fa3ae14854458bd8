"""The child process that trains a PyKEEN model for so many CPU seconds and answers the test queries.

It runs in PyKEEN's own environment, so it must not import kbsparql.
"""

import contextlib
import copy
import ctypes
import gc
import platform
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pykeen.losses import CrossEntropyLoss
from pykeen.models import ERModel
from pykeen.training import LCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory

from benchmarks.dataset import SPLITS, Array, Dataset, read_plain
from benchmarks.ranking import WAYS, Candidates, answers_by_query, ends, filtered_ranks, mrr, query_keys
from benchmarks.systems.script import Report

# Small models, since one thread gets through only a few epochs of a large graph.
_DIMENSION = 64
_BATCH = 256
_LEARNING_RATE = {"RESCAL": 0.1, "ComplEx": 0.2}
_DROPOUT = 0.2
_INITIAL_SIZE = 0.01
_CHECKS = 10
_CHECKED_ROWS = 500


class _Dropout(torch.nn.Dropout):  # type: ignore[misc]
    """Also for complex numbers, which torch's own refuses."""

    def forward(self, values: Any) -> Any:
        return values * super().forward(torch.ones(values.shape))


class _PerTripleLoss(CrossEntropyLoss):  # type: ignore[misc]
    """1-vs-all counts each triple once, where PyKEEN's own loss counts each query once."""

    def process_lcwa_scores(self, predictions: Any, labels: Any, *_: Any, **__: Any) -> Any:
        return torch.nn.functional.cross_entropy(predictions, labels)


def _model(name: str, triples: Any) -> Any:
    """PyKEEN's RESCAL and ComplEx classes have no dropout, so the same models are put together here."""
    size = _DIMENSION
    shared = {
        "initializer": "normal",
        "initializer_kwargs": {"std": _INITIAL_SIZE},
        "dtype": torch.cfloat if name == "ComplEx" else torch.float,
    }
    model = ERModel(
        triples_factory=triples,
        interaction=name,
        entity_representations_kwargs={"shape": size, **shared},
        relation_representations_kwargs={"shape": (size, size) if name == "RESCAL" else size, **shared},
        loss=_PerTripleLoss(),
        random_seed=0,
    )
    model.entity_representations[0].dropout = _Dropout(_DROPOUT)
    return model


def _answer(model: Any, train: Array, rows: Array) -> Candidates:
    """Training answers are barred, as they are from kbsparql's shortlist."""
    found, entities = Candidates.empty(len(rows)), np.arange(model.num_entities)
    for way in WAYS:
        stated = answers_by_query(train, way, rows)
        queries, query_of = np.unique(
            np.column_stack([ends(rows, way)[0], rows[:, 1]]), axis=0, return_inverse=True
        )
        for start in range(0, len(queries), _BATCH):
            batch = torch.from_numpy(queries[start : start + _BATCH])
            with torch.no_grad():
                scored = model.predict_h(batch.flip(1)) if way else model.predict_t(batch)
            for query, scores in enumerate(scored.numpy(), start):
                scores[stated.get(tuple(queries[query]), [])] = -np.inf
                found.put(way, np.flatnonzero(query_of == query).tolist(), entities, scores)
    return found


class _OutOfTime(Exception):
    pass


class _Clock(TrainingCallback):  # type: ignore[misc]
    """Ends training in mid-epoch, and keeps the state that did best on validation rows.

    A small graph gets hundreds of epochs, and would be overfitted at the end of them.
    """

    def __init__(self, data: Dataset, seconds: float) -> None:
        super().__init__()
        sample = np.random.default_rng(0).permutation(data.valid)[:_CHECKED_ROWS]
        self._check = replace(data, test=sample)
        self._start, self._seconds, self._due = time.process_time(), seconds, 1
        self.batches, self.best_mrr, self.best_batches, self.best_state = 0, -1.0, 0, None

    def post_batch(self, *_: Any, **__: Any) -> None:
        self.batches += 1
        share = (time.process_time() - self._start) / self._seconds
        if share * _CHECKS < self._due:
            return
        self._due = int(share * _CHECKS) + 1
        quality = mrr(filtered_ranks(self._check, _answer(self.model, self._check.train, self._check.test)))
        self.model.train()
        if quality > self.best_mrr:
            self.best_mrr, self.best_batches = quality, self.batches
            self.best_state = copy.deepcopy(self.model.state_dict())
        if share >= 1:
            raise _OutOfTime


def _tune_process() -> None:
    """Keep the budget from going on overhead."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # a sharp softmax is full of them, and they are very slow
    gc.freeze()  # PyKEEN collects garbage in each epoch, which would go through all of torch
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each batch maps its score matrices anew, and pays for their page faults.
        mmap_max, trim_threshold = -4, -1
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def trained(folder: Path, name: str, seconds: float) -> tuple[Dataset, Any, Report]:
    _tune_process()
    data = Dataset(folder.name, *(read_plain(folder, split) for split in SPLITS))
    triples = CoreTriplesFactory(
        torch.from_numpy(data.train),
        num_entities=int(data.rows[:, ::2].max()) + 1,
        num_relations=int(data.rows[:, 1].max()) + 1,
        create_inverse_triples=True,
    )
    model, start = _model(name, triples), time.perf_counter()
    loop = LCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer="adagrad",
        optimizer_kwargs={"lr": _LEARNING_RATE[name]},
        automatic_memory_optimization=False,
    )
    clock = _Clock(data, seconds)
    with contextlib.suppress(_OutOfTime):
        loop.train(triples, num_epochs=10**9, batch_size=_BATCH, use_tqdm=False, callbacks=clock)
    model.load_state_dict(clock.best_state)
    learning, wall = time.process_time(), time.perf_counter() - start
    per_epoch = np.ceil(sum(len(np.unique(query_keys(data.train, way))) for way in WAYS) / _BATCH)
    note = f"{clock.batches / per_epoch:.1f} epochs, best at {clock.best_batches / per_epoch:.1f}"
    return data, model, Report(learning, wall, note)


def main(folder: Path, scratch: Path, name: str, seconds: float) -> None:
    data, model, report = trained(folder, name, seconds)
    _answer(model, data.train, data.test).save(scratch)
    report.save(scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], float(sys.argv[4]))
