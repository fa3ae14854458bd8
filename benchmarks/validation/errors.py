"""Errors that are planted before training, and how many an audit finds beside two other checks."""

import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pyoxigraph import NamedNode, Triple

from benchmarks import child
from benchmarks.dataset import Array, Dataset, Row, read_split
from benchmarks.validation import graph
from kbsparql import terms
from kbsparql.options import DEFAULT_BASE

KINDS = SWAPPED, REVERSED, WRONG_PREDICATE = "swapped object", "reversed", "wrong predicate"
HEADER = ("Seed", "Error", "Check", "Errors", "Caught", "False alarms")

_SHARE = 0.01
_ALPHA = 0.01


def planted(rows: Sequence[Row], known: set[Row], kind: str, luck: random.Random) -> tuple[list[Row], Array]:
    """The rows with a share of them spoilt, and a mask of those. known: true triples, which are no errors."""
    ranges = defaultdict(list)
    for predicate, object in sorted({row[1:] for row in rows}):
        ranges[predicate].append(object)
    out, is_error, taken = list(rows), np.zeros(len(rows), bool), set(known)
    left = int(_SHARE * len(rows))
    for at in luck.sample(range(len(rows)), len(rows)):
        s, p, o = rows[at]
        error = {
            SWAPPED: (s, p, luck.choice(ranges[p])),
            REVERSED: (o, p, s),
            WRONG_PREDICATE: (s, luck.choice(list(ranges)), o),
        }[kind]
        if error not in taken:
            taken.add(error)
            out[at], is_error[at], left = error, True, left - 1
            if not left:
                break
    return out, is_error


def _outside_domain_or_range(rows: Sequence[Row]) -> Array:
    """An entity's commonest role stands for its class, since these graphs declare none. A domain or range
    is the classes that at least 1% of the predicate's triples have there."""
    roles = Counter((row[end], (row[1], end)) for row in rows for end in (0, 2))
    class_of = {entity: role for (entity, role), _ in reversed(roles.most_common())}
    sizes = Counter(row[1] for row in rows)
    seen = Counter((row[1], end, class_of[row[end]]) for row in rows for end in (0, 2))
    return np.array(
        [
            any(seen[row[1], end, class_of[row[end]]] < _ALPHA * sizes[row[1]] for end in (0, 2))
            for row in rows
        ]
    )


def _lowest_by_pykeen(python: Path, rows: list[Row], valid: list[Row], seconds: int) -> Array:
    """Each predicate's lowest scores, as large a share as alpha."""
    data = Dataset.of("audit", rows, valid, valid)
    with tempfile.TemporaryDirectory() as scratch:
        folder = data.write_plain(Path(scratch))
        child.run([python, "-m", "benchmarks.systems.audit_pykeen", folder, seconds], folder / "run.log")
        scores = np.load(folder / "scores.npy")
    flagged = np.zeros(len(rows), bool)
    for predicate in np.unique(data.train[:, 1]):
        own = np.flatnonzero(data.train[:, 1] == predicate)
        flagged[own[np.argsort(scores[own])[: round(_ALPHA * len(own))]]] = True
    return flagged


def audits(
    folder: Path, kind: str, effort: str, seed: int, pykeen: Path | None, seconds: int
) -> Iterator[list[object]]:
    train, valid = read_split(folder, "train"), read_split(folder, "valid")
    rows, is_error = planted(train, {*train, *valid}, kind, random.Random(seed))
    triples = [Triple(*(NamedNode(terms.iri_of_id(cell, DEFAULT_BASE)) for cell in row)) for row in rows]
    checks = {
        "kbsparql": graph.checker(triples, effort, seed).p_values(triples) <= _ALPHA,
        "domain and range": _outside_domain_or_range(rows),
    }
    if pykeen:
        checks["PyKEEN ComplEx"] = _lowest_by_pykeen(pykeen.absolute(), rows, valid, seconds)
    for name, flagged in checks.items():
        yield [seed, kind, name, is_error.sum(), flagged[is_error].mean(), f"{flagged[~is_error].mean():.4f}"]
