"""The query page, with its examples."""

import functools
import heapq
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbsparql.graph.names import Names
from kbsparql.model.trained import Trained
from kbsparql.server.description import signatures
from kbsparql.server.edition import Edition
from kbsparql.server.workbench.page import View, fragment
from kbsparql.terms import LITERAL_START

_PACKAGE = Path(__file__).parents[2]
_COOKBOOKS = _PACKAGE / "queries", _PACKAGE.parent / "queries"  # in a wheel, and in the repository
_PREDICATES_TRIED, _SUBJECTS_TRIED, _SUBJECTS_ASKED = 5, 20, 10

_PREDICATES = """# The predicates, and how often each is used.
SELECT ?predicate (COUNT(*) AS ?triples) WHERE {
  ?subject ?predicate ?object
}
GROUP BY ?predicate
ORDER BY DESC(?triples)
"""
_MISSING = """# Likely missing values, for the subjects that most seem to lack one.
SELECT ?subject ?object ?confidence WHERE {{
  VALUES ?subject {{
    {subjects}
  }}
  BIND(kb:object(?subject, {predicate}) AS ?object)
  BIND(kb:confidence(?subject, {predicate}, ?object) AS ?confidence)
}}
ORDER BY DESC(?confidence)
"""
_DOUBTFUL = """# The most doubtful of 500 facts.
SELECT ?subject ?object ?pValue WHERE {{
  {{ SELECT * {{ ?subject {predicate} ?object }} LIMIT 500 }}
  BIND(kb:pValue(?subject, {predicate}, ?object) AS ?pValue)
  FILTER(BOUND(?pValue))
}}
ORDER BY ?pValue
LIMIT 20
"""


class Example(NamedTuple):
    title: str
    text: str


def _example(text: str) -> Example:
    """Its title is the first sentence of its comment."""
    return Example(text.partition("\n")[0].lstrip("# ").partition(". ")[0].rstrip("."), text)


@functools.cache
def cookbook() -> list[Example]:
    """Without those that are meant for another store."""
    folder = next(filter(Path.is_dir, _COOKBOOKS), _COOKBOOKS[0])
    texts = (path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.rq")))
    return [_example(text) for text in texts if "SERVICE" not in text]


def _most_incomplete(model: Trained) -> list[int]:
    """Of the predicates that it predicts. Types make a dull example."""
    graph = model.snapshot.graph
    missing = graph.link_counts * model.predictor.calibration.missing_share
    ranked = sorted(model.predictor.predicates, key=lambda it: (it == graph.type_predicate, -missing[it]))
    return ranked[:_PREDICATES_TRIED]


def _lacking(model: Trained, predicate: int) -> dict[int, float]:
    """The subjects that seem to lack a value and that a query can name, with their best one's confidence."""
    entities = model.snapshot.entities
    order = np.argsort(-model.predictor.ranker.source_expectation(2 * predicate), kind="stable")
    unnamed = np.concatenate([entities.starting_with(it) for it in ("_:", LITERAL_START)])
    subjects = order[~np.isin(order, unnamed)][:_SUBJECTS_TRIED].tolist()
    return {it: confidence for it in subjects for _, confidence in model.recall.best(2 * predicate, it, 1, 0)}


def _about_gaps(model: Trained, shortened: Callable[[str], str]) -> list[str]:
    """For the predicate whose gaps the model fills best."""
    lacking = {predicate: _lacking(model, predicate) for predicate in _most_incomplete(model)}
    chosen = max(lacking, key=lambda it: sum(lacking[it].values()))
    best = heapq.nlargest(_SUBJECTS_ASKED, lacking[chosen], key=lacking[chosen].__getitem__)
    predicate = shortened(str(model.names.predicate_term(chosen)))
    subjects = "\n    ".join(shortened(str(model.names.entity_term(it))) for it in best)
    return [text.format(predicate=predicate, subjects=subjects) for text in (_MISSING, _DOUBTFUL)]


def _shortener(edition: Edition) -> Callable[[str], str]:
    return Names.of_prefixes(edition.prefixes, None).shortened


def own_examples(edition: Edition) -> str:
    """The page fetches them once it is shown, since they take some predicting."""
    texts = [_PREDICATES]
    if not edition.is_model_unfit:
        texts += _about_gaps(edition.recent_model(), _shortener(edition))
    return fragment("examples.html", examples=list(map(_example, texts)))


def query_view(edition: Edition, query: str) -> View:
    terms = []
    if not edition.is_model_unfit:
        snapshot, shortened = edition.recent_model().snapshot, _shortener(edition)
        indexes = snapshot.predicates, snapshot.attributes, snapshot.classes
        named = {shortened(f"<{key}>") for index in indexes for key in index.keys}
        terms = sorted(name for name in named if not name.startswith("<"))
    html = fragment(
        "query.html",
        given=query,
        first=_PREDICATES,
        examples=cookbook(),
        functions=list(signatures().values()),
        terms=terms,
        prefixes=sorted(edition.prefixes.items()),
    )
    return View("Query", html)
