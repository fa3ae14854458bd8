"""The query page, with its examples."""

import functools
from pathlib import Path
from typing import NamedTuple

from kbsparql.graph.names import Names
from kbsparql.model.trained import Trained
from kbsparql.server.description import signatures
from kbsparql.server.edition import Edition
from kbsparql.server.workbench.page import View, fragment

_PACKAGE = Path(__file__).parents[2]
_COOKBOOKS = _PACKAGE / "queries", _PACKAGE.parent / "queries"  # in a wheel, and in the repository

_PREDICATES = """# The predicates, and how often each is used.
SELECT ?predicate (COUNT(*) AS ?triples) WHERE {
  ?subject ?predicate ?object
}
GROUP BY ?predicate
ORDER BY DESC(?triples)
"""
_MISSING = """# Likely missing values, for 50 subjects.
SELECT ?subject ?object ?confidence WHERE {{
  {{ SELECT DISTINCT ?subject {{ ?subject {predicate} [] }} LIMIT 50 }}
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


def _most_incomplete(model: Trained) -> int:
    """Of the predicates that it predicts. Types make a dull example."""
    graph = model.snapshot.graph
    missing = graph.link_counts * model.predictor.calibration.missing_share
    return max(model.predictor.predicates, key=lambda it: (it != graph.type_predicate, missing[it]))


def query_view(edition: Edition, query: str) -> View:
    own, terms = [_PREDICATES], []
    if not isinstance(edition.trained, str):
        model, shortened = edition.recent_model(), Names.of_prefixes(edition.prefixes, None).shortened
        predicate = shortened(str(model.names.predicate_term(_most_incomplete(model))))
        own += [text.format(predicate=predicate) for text in (_MISSING, _DOUBTFUL)]
        indexes = model.snapshot.predicates, model.snapshot.attributes, model.snapshot.classes
        named = {shortened(f"<{key}>") for index in indexes for key in index.keys}
        terms = sorted(name for name in named if not name.startswith("<"))
    html = fragment(
        "query.html",
        given=query,
        own=list(map(_example, own)),
        cookbook=cookbook(),
        functions=list(signatures().values()),
        terms=terms,
        prefixes=sorted(edition.prefixes.items()),
    )
    return View("Query", html)
