"""The review queue for a spreadsheet."""

import csv
import io

from kbsparql.display.cells import inert
from kbsparql.publish.queue import Filter, Queue
from kbsparql.terms import key_of

_TRIPLE = "subject", "predicate", "object"


def as_csv(queue: Queue, wanted: Filter) -> bytes:
    """With a byte order mark, without which Excel misreads the labels."""
    file = io.StringIO()
    # Quoted throughout, or a spreadsheet that splits at semicolons would start a cell inside a label.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    labels = {term: inert(label) for term, label in queue.labels.items()}
    writer.writerow(
        [*(f"{name}_label" for name in _TRIPLE), queue.score, "status", "evidence", *_TRIPLE, "id"]
    )
    for row in queue.at(queue.places(wanted)):
        exact = row.evidence, *map(key_of, row[:3]), row.id
        writer.writerow(
            [*map(labels.get, row[:3]), getattr(row, queue.score), row.status, *map(inert, exact)]
        )
    return file.getvalue().encode("utf-8-sig", errors="replace")
