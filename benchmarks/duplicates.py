"""Whether `resolve` finds planted duplicates, and whether its confidences hold.

python -m benchmarks.duplicates SOURCE [--seed N]
"""

import argparse
import random
import statistics
import time

from pyoxigraph import Quad, Store

import kbsparql
from benchmarks.planted import SAME_AS, planted
from kbsparql.store.source import Source

_COPIED = 0.1
_STATED = (0.0, 0.3, 0.7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    quads, pairs = planted(Source(given.source).facts(), _COPIED, given.seed)
    random.Random(given.seed).shuffle(pairs)
    print("| Stated | To find | Suggested | Mean confidence | Precision | Recall | CPU seconds |")
    for share in _STATED:
        count, store = round(share * len(pairs)), Store()
        store.extend([*quads, *(Quad(one, SAME_AS, other) for one, other in pairs[:count])])
        hidden, started = set(map(frozenset, pairs[count:])), time.process_time()
        found = kbsparql.connect(store, jobs=1).resolve(dry_run=True).statements
        seconds, right = time.process_time() - started, sum(frozenset(it[:3:2]) in hidden for it in found)
        stated = [it.confidence for it in found if it.confidence is not None]
        confidence = f"{statistics.fmean(stated):.2f}" if stated else ""
        precision = f"{right / len(found):.2f}" if found else ""
        print(
            f"| {share:.0%} | {len(hidden):,} | {len(found):,} | {confidence} | {precision} | "
            f"{right / len(hidden):.2f} | {seconds:.1f} |"
        )


if __name__ == "__main__":
    main()
