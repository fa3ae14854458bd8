"""What workers do with a query and with an update."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, NamedTuple

from pyoxigraph import NamedNode, QueryTriples, Triple

from kbsparql.errors import QueryError
from kbsparql.server import formats, outreach
from kbsparql.server.edition import Edition
from kbsparql.server.protocol import Query, Update
from kbsparql.server.refusal import Refusal
from kbsparql.sparql.query import Answer, with_functions
from kbsparql.store import sparql_text
from kbsparql.store.change import Change
from kbsparql.store.draft import change_of
from kbsparql.store.engine import CustomFunctions, LazyResult, run_query
from kbsparql.store.operations import Modify, Operation, operations_of

_MOST_TRIED = 50_000  # about a second's worth, after which a copy of the data is likely to be cheaper


class Document(NamedTuple):
    body: bytes
    media_type: str


class Proposal(NamedTuple):
    """A change that is not yet made, and the number of the edition that it was worked out on.

    rests_on: the only triples that the change depends on, if the update names them all.
    """

    change: Change
    edition: int
    rests_on: list[Triple] | None = None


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

    def __call__(self, edition: Edition) -> Answer[Document]:
        text, prefixes = self.query.text, edition.prefixes

        def run(functions: CustomFunctions) -> Document:
            outreach.check_query(text, prefixes)
            engine = edition.union.engine
            return run_query(engine, text, prefixes, functions, self._written, **_dataset(self.query))

        try:
            return with_functions(run, text, prefixes, edition.model)
        except QueryError:
            if sparql_text.is_update(text):
                raise QueryError("This is an update. Send it as `update`, not as `query`.") from None
            raise
        finally:
            edition.tidy()

    def _written(self, result: LazyResult) -> Document:
        offered: Any = formats.FOR_GRAPHS if isinstance(result, QueryTriples) else formats.FOR_SOLUTIONS
        media_type, format = formats.negotiate(self.query.accept, offered)
        body = result.serialize(format=format) or b""
        if len(body) > self.most_bytes:
            raise Refusal(
                HTTPStatus.INSUFFICIENT_STORAGE,
                f"The result has {len(body):,} bytes, over a quarter of the memory limit. Ask for less.",
            )
        formats.check_readable(body, media_type)
        return Document(body, media_type)


@dataclass(frozen=True)
class Drafting:
    """Works out what an update would change. Only the keeper writes, so ending this changes nothing."""

    update: Update

    def operations(self, edition: Edition) -> list[Operation]:
        if sparql_text.is_query(self.update.text):
            raise QueryError("This is a query. Send it as `query`, not as `update`.")
        operations = operations_of(self.update.text, edition.prefixes)
        outreach.check_update(operations)
        return operations

    def __call__(self, edition: Edition) -> Answer[Proposal]:
        text, prefixes, operations = self.update.text, edition.prefixes, self.operations(edition)

        def run(functions: CustomFunctions) -> Proposal:
            return Proposal(change_of(operations, edition.union, functions, _MOST_TRIED), edition.number)

        return with_functions(run, text, prefixes, edition.model)


@dataclass(frozen=True)
class DraftingData:
    """For an update of only INSERT DATA and DELETE DATA. For any other it gives None."""

    update: Update

    def __call__(self, edition: Edition) -> Proposal | None:
        operations = Drafting(self.update).operations(edition)
        data = [it for it in operations if isinstance(it, Modify) and it.select is None]
        if len(data) < len(operations):
            return None
        named = [
            quad.triple for it in data for part in (it.delete, it.insert) for quad in part.filled([None])
        ]
        return Proposal(change_of(data, edition.union, {}), edition.number, named)
