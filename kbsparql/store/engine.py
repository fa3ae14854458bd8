"""Running a SPARQL query in Oxigraph."""

import traceback
from collections.abc import Callable
from typing import Any

import pyoxigraph
from pyoxigraph import NamedNode, QueryBoolean, QuerySolutions, QueryTriples

from kbsparql.errors import QueryError
from kbsparql.store import sparql_errors, sparql_text

CustomFunctions = dict[NamedNode, Callable[..., Any]]
LazyResult = QuerySolutions | QueryBoolean | QueryTriples
"""Oxigraph aborts the process if one of these is touched, or dropped, on another thread."""


def run_query[Consumed](
    store: pyoxigraph.Store,
    text: str,
    prefixes: dict[str, str],
    functions: CustomFunctions,
    consume: Callable[[LazyResult], Consumed],
    **dataset: Any,
) -> Consumed:
    """text: `sparql_text` has checked its nesting. dataset: Oxigraph's `default_graph` and `named_graphs`."""
    try:
        return consume(store.query(text, prefixes=prefixes, custom_functions=functions, **dataset))
    except BaseException as error:
        _release_frames(error)
        if isinstance(error, SyntaxError) and sparql_text.is_update(text):
            raise QueryError(
                "This is an update, and a query changes nothing: expected SELECT, ASK, CONSTRUCT or "
                "DESCRIBE. In Python, pass it to `update`."
            ) from None
        if isinstance(error, SyntaxError):
            raise sparql_errors.syntax_error("query", error, text, prefixes) from None
        if isinstance(error, RuntimeError | OSError | ValueError):
            raise sparql_errors.failure(error) from None
        raise


def _release_frames(error: BaseException | None) -> None:
    """A traceback would keep the lazy result, to be dropped on another thread."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
