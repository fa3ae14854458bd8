"""The page of search results, and the entities that the start page offers."""

import itertools

from kbsparql.core.arrays import NOBODY, ids
from kbsparql.model.trained import Trained
from kbsparql.server.edition import Edition
from kbsparql.server.workbench.label_index import label_index
from kbsparql.server.workbench.page import View, fragment
from kbsparql.server.workbench.showing import classes_of, summary
from kbsparql.terms import LITERAL_START

MOST_RESULTS = 50
_STARTERS = 8
_CANDIDATE_STARTERS = 500


def found(model: Trained, sought: str, most: int) -> list[int]:
    """The entity that `sought` names as an IRI, a prefixed name or a plain id comes first."""
    keys = (key for key in model.names.readings(sought) if not key.startswith(LITERAL_START))
    named = (entity for entity in map(model.snapshot.entities.find, keys) if entity != NOBODY)
    entities: dict[int, None] = {}
    for entity in itertools.chain(named, label_index(model.snapshot).matches(sought)):
        entities[entity] = None
        if len(entities) == most:
            break
    return list(entities)


def search_view(edition: Edition, q: str) -> View:
    model, sought = edition.recent_model(), q.strip()
    entities = found(model, sought, MOST_RESULTS + 1) if sought else []
    rows = [summary(model, entity) for entity in entities[:MOST_RESULTS]]
    html = fragment("search.html", sought=sought, rows=rows, has_more=len(entities) > len(rows))
    return View(sought or "Search", html)


def starters(edition: Edition) -> str:
    """Much linked entities that are not classes, from as many classes as may be."""
    model = edition.recent_model()
    graph, candidates = model.snapshot.graph, ids(label_index(model.snapshot).order[:_CANDIDATE_STARTERS])
    for predicate in {graph.type_predicate, graph.subclass_predicate} - {NOBODY}:
        candidates = candidates[graph.answer_counts(2 * predicate + 1, candidates) == 0]
    by_class: dict[tuple[str, ...], list[int]] = {}
    for entity in candidates.tolist():
        by_class.setdefault(tuple(classes_of(model, entity)[:1]), []).append(entity)
    in_turn = (it for row in itertools.zip_longest(*by_class.values()) for it in row if it is not None)
    rows = [summary(model, entity) for entity in itertools.islice(in_turn, _STARTERS)]
    return fragment("starters.html", rows=rows, graph=graph)
