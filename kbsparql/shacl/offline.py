"""An rdflib graph whose queries fetch nothing."""

import functools
from typing import Any

import rdflib
from rdflib.plugins.sparql.algebra import translateQuery, traverse
from rdflib.plugins.sparql.parser import parseQuery
from rdflib.plugins.sparql.parserutils import CompValue

from kbsparql.errors import QueryError

_FETCHING = {"ServiceGraphPattern": "SERVICE", "DatasetClause": "FROM"}


def _refuse_fetching(node: Any) -> None:
    if isinstance(node, CompValue) and (keyword := _FETCHING.get(node.name)):
        raise QueryError(f"A query in the shapes has {keyword}, and kbsparql fetches nothing for a shape.")


class OfflineGraph(rdflib.Graph):
    """pySHACL lets FROM through, which rdflib downloads, and looks for SERVICE only in some places.

    It also sends the same text for each focus node, so that is parsed once.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._prepared = functools.lru_cache(1024)(self._prepare)

    def _prepare(self, text: str) -> Any:
        try:
            tree = parseQuery(text)
            traverse(tree, _refuse_fetching)
            return translateQuery(tree, None, dict(self.namespaces()))
        except QueryError:
            raise
        except Exception as error:  # rdflib raises a bare one for an unknown prefix
            raise QueryError(
                f"A query in the shapes is malformed: {error}. It is:\n{text.strip()}"
            ) from error

    def query(self, query_object: Any, *arguments: Any, **options: Any) -> Any:
        return super().query(self._prepared(str(query_object)), *arguments, **options)
