"""The child process that times the `rescal` package as a black box. It must not import kbsparql."""

import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse


def main(task_file: Path) -> None:
    """Replaces the task with the factors, the CPU seconds and the number of iterations."""
    vars(np)["float"] = float  # which NumPy has dropped
    from rescal import rescal_als

    task = dict(np.load(task_file))
    triples, count, penalty = task["triples"], int(task["entities"]), float(task["penalty"])
    rows = (triples[triples[:, 1] == predicate] for predicate in range(triples[:, 1].max() + 1))
    X = [sparse.csr_matrix((np.ones(len(own)), (own[:, 0], own[:, 2])), (count, count)) for own in rows]
    start = time.process_time()
    A, R, _, _, times = rescal_als(
        X,
        int(task["rank"]),
        lambda_A=penalty,  # its docstring names them otherwise
        lambda_R=penalty,
        maxIter=int(task["iterations"]),
        conv=0,
        compute_fit=False,
    )
    np.savez(task_file, A=A, R=R, seconds=time.process_time() - start, iterations=len(times))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
