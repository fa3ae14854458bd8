"""Answering a query, in a worker."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, NamedTuple

import pyoxigraph
from pyoxigraph import NamedNode

from kbsparql import terms
from kbsparql.errors import QueryError
from kbsparql.server import formats
from kbsparql.server.edition import Edition
from kbsparql.server.outreach import refuse_outreach
from kbsparql.server.protocol import Query
from kbsparql.server.refusal import Refusal
from kbsparql.server.settings import MEGABYTE
from kbsparql.sparql.functions import Functions
from kbsparql.store.engine import _syntax_error


class Answer(NamedTuple):
    """unbound: how many calls of a function had no value, by reason."""

    body: bytes
    media_type: str
    unbound: dict[str, int]


def _dataset(query: Query) -> dict[str, Any]:
    """Either parameter replaces the whole dataset, FROM clauses and all."""
    if not query.default_graphs and not query.named_graphs:
        return {}
    return {
        "default_graph": list(map(NamedNode, query.default_graphs)),
        "named_graphs": list(map(NamedNode, query.named_graphs)),
    }


@dataclass(frozen=True)
class Answering:
    """most_bytes: of the result, which the front has to hold until the client has read it."""

    query: Query
    most_bytes: int

    def __call__(self, edition: Edition) -> Answer:
        refuse_outreach(self.query.text, edition.prefixes)
        functions = Functions(edition.model())
        try:
            result = edition.engine.query(self.query.text, prefixes=edition.prefixes, custom_functions=functions.by_iri(), **_dataset(self.query))
        except SyntaxError as error:
            raise _syntax_error(error.msg, self.query.text, edition.prefixes)
        except RuntimeError as error:
            raise QueryError(str(error))
        media_type, format = formats.negotiate(self.query.accept, formats.FOR_GRAPHS if isinstance(result, pyoxigraph.QueryTriples) else formats.FOR_SOLUTIONS)
        body = result.serialize(format=format)
        if functions.failure:
            raise functions.failure
        if len(body) > self.most_bytes:
            raise Refusal(
                HTTPStatus.INSUFFICIENT_STORAGE,
                f"The result is larger than {self.most_bytes / MEGABYTE:,g} MB, a quarter of the memory limit. "
                "Ask for less.",
            )
        return Answer(body, media_type, dict(functions.unbound))
