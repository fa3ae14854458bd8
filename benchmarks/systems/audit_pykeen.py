"""The child process in which PyKEEN scores its own training triples. It must not import kbsparql."""

import sys
from pathlib import Path

import numpy as np
import torch

from benchmarks.systems.run_pykeen import trained

_BATCH = 512


def main(folder: Path, seconds: float) -> None:
    """A triple's score is the sum of its object's and its subject's log probabilities."""
    data, model, _ = trained(folder, "ComplEx", seconds)
    scores = []
    with torch.no_grad():
        for rows in torch.from_numpy(data.train).split(_BATCH):
            objects, subjects = model.predict_t(rows[:, :2]), model.predict_h(rows[:, 1:])
            scores.append(
                objects.log_softmax(1).gather(1, rows[:, 2:]) + subjects.log_softmax(1).gather(1, rows[:, :1])
            )
    np.save(folder / "scores.npy", torch.cat(scores).numpy().ravel())


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
