"""All that the benchmarks need of kbsparql beyond its public API."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from pyoxigraph import Quad

from benchmarks.dataset import Array, Row
from benchmarks.ranking import WAYS, Candidates, ends
from kbsparql import Model
from kbsparql.core.arrays import ids
from kbsparql.features import vcrf
from kbsparql.model.ballot import COLUMN, Ballot, Panel, Queries
from kbsparql.parallel import Workers
from kbsparql.store import rdf_file, table_file, text
from kbsparql.store.source import Source


def term_keys(model: Model) -> tuple[list[str], list[str]]:
    """The IRIs of the model's entities and predicates, in the order of their numbers."""
    snapshot = model._state().snapshot
    return list(snapshot.entities.keys), list(snapshot.predicates.keys)


def shortlists(model: Model, rows: Array) -> Candidates:
    """The vote's shortlist for each row's two queries, as `evaluate` ranks it.

    Rows and candidates are in the model's numbers, with -1 for a term that it does not know.
    """
    ranker, found = model._state().predictor.ranker, Candidates.empty(len(rows))
    asking: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for way in WAYS:
        for row, (source, predicate) in enumerate(
            zip(ends(rows, way)[0].tolist(), rows[:, 1].tolist(), strict=True)
        ):
            if source >= 0 and predicate >= 0:
                asking[2 * predicate + way][source].append(row)

    def answer(relation: int) -> None:
        sources = ids(sorted(asking[relation]))
        for block, ballot, side in ranker.ask(relation, Queries.open(sources)):
            cuts = np.cumsum(ballot.rows.lengths())[:-1]
            lists = np.split(ballot.rows.entities, cuts), np.split(side["score"], cuts)
            for source, entities, scores in zip(sources[block].tolist(), *lists, strict=True):
                found.put(relation & 1, asking[relation][source], entities, scores)

    with Workers(1) as workers:
        workers.map(answer, sorted(asking))
    return found


def numbered(model: Model, rows: Sequence[Row]) -> Array:
    """In the model's numbers, with -1 for a term that it does not know."""
    find = model.names.find
    return ids([(find(s, "entity"), find(p, "predicate"), find(o, "entity")) for s, p, o in rows]).reshape(
        -1, 3
    )


def active_features(model: Model) -> tuple[int, int]:
    """How many path weights, and how many weights of types and relations, are not zero."""
    families = model._state().predictor.ranker.families
    paths = sum(int(np.count_nonzero(part.weights)) for part in families.path_models.values())
    return paths, int(families.profile_weights.count_nonzero())


@contextmanager
def uniform_penalty() -> Iterator[None]:
    """Training in this block spreads each fit's L1 weights evenly, so their total stays the same."""
    voted = vcrf.Penalty.per_feature

    def uniform(*arguments: Any, **named: Any) -> Array:
        weights = voted(*arguments, **named)
        return np.full_like(weights, weights.sum() / max(1, len(weights)))

    with mock.patch.object(vcrf.Penalty, "per_feature", uniform):
        yield


@contextmanager
def no_direct_links() -> Iterator[None]:
    """In this block the vote takes no pair for linked. Paths of one step still count."""
    ballots = Panel.ballots

    def unlinked(panel: Panel, queries: Queries) -> Iterator[tuple[slice, Ballot]]:
        for block, ballot in ballots(panel, queries):
            ballot.features[:, [COLUMN["linked this way"], COLUMN["linked the other way"]]] = 0
            yield block, ballot

    with mock.patch.object(Panel, "ballots", unlinked):
        yield


def is_rdf(path: Path) -> bool:
    return text.extension(path) in rdf_file.FORMATS


def is_table(path: Path) -> bool:
    """Not .txt, which beside data is mostly its description."""
    return text.extension(path) in set(table_file.EXTENSIONS) - {"txt"}


def facts(path: Path) -> Iterator[Quad]:
    """A file's triples, as `train` reads them. Raises KbsparqlError."""
    return Source(path).facts()


def rank(model: Model) -> int:
    return model._state().predictor.ranker.families.factors.rank
