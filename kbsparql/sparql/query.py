"""A query over a source, with the kb: functions at hand."""

import logging
from collections.abc import Callable

import pyoxigraph

from kbsparql import terms
from kbsparql.errors import QueryError
from kbsparql.model.trained import Trained
from kbsparql.parallel import Workers
from kbsparql.sparql.functions import ARGUMENTS, Functions
from kbsparql.store.engine import MissingFunctionError, QueryResult, run_query


def query(
    engine: pyoxigraph.Store, text: str, prefixes: dict[str, str], get_model: Callable[[], Trained]
) -> QueryResult:
    """The model is asked for only if the query calls one of its functions."""

    def run(functions: Functions | None) -> QueryResult:
        with Workers(1) as workers:
            by_iri = functions.by_iri() if functions else {}
            try:
                return workers.run(lambda: run_query(engine, text, prefixes, by_iri))
            except MissingFunctionError as error:
                name = error.iri.removeprefix(terms.KB)
                if name == error.iri or name in ARGUMENTS:
                    raise
                known = ", ".join(f"kb:{name}" for name in ARGUMENTS)
                raise QueryError(f"There is no function kb:{name}. There are {known}.") from None

    try:
        return run(None)
    except MissingFunctionError as error:
        if not error.iri.startswith(terms.KB):
            raise
    functions = Functions(get_model())
    result = run(functions)
    if functions.failure:
        raise functions.failure
    for reason, count in functions.unbound.items():
        logging.getLogger(__name__).warning("%s call(s) had no value. %s.", f"{count:,}", reason)
    return result
