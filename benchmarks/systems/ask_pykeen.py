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
    """Replaces the task with the CPU seconds of each list of questions. Stated answers are not filtered."""
    torch.set_num_threads(1)
    task, seconds = json.loads(task_file.read_text()), []
    triples = TriplesFactory.from_labeled_triples(np.array(task["rows"]))
    model = RESCAL(triples_factory=triples, embedding_dim=task["rank"], random_seed=0)
    for questions in [task["questions"][0][:10], *task["questions"]]:
        start = time.process_time()
        for head, relation in questions:
            predict_target(model, head=head, relation=relation, triples_factory=triples).df.head(task["top"])
        seconds.append(time.process_time() - start)
    task_file.write_text(json.dumps(seconds[1:]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
