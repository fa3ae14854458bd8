"""The child process that times PyKEEN's `predict_target`. It must not import kbsparql.

Its weights are not trained, which makes no difference to the time.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from pykeen.models import RESCAL
from pykeen.predict import predict_target
from pykeen.triples import TriplesFactory


def main(task_file: Path) -> None:
    """Replaces the task with each list's CPU seconds, with and without the stated answers."""
    torch.set_num_threads(1)
    task = json.loads(task_file.read_text())
    triples = TriplesFactory.from_labeled_triples(np.array(task["rows"]))
    model = RESCAL(triples_factory=triples, embedding_dim=task["rank"], random_seed=0)

    def timed(questions: list[list[str]], filters: bool) -> float:
        start = time.process_time()
        for head, relation in questions:
            found = predict_target(model, head=head, relation=relation, triples_factory=triples)
            (found.filter_triples(triples) if filters else found).df.head(task["top"])
        return time.process_time() - start

    timed(task["questions"][0][:10], True)
    seconds = [[timed(questions, False), timed(questions, True)] for questions in task["questions"]]
    task_file.write_text(json.dumps(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
