"""Queries and updates with the kb: functions at hand."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from kbsparql import terms
from kbsparql.errors import QueryError
from kbsparql.model.trained import Trained
from kbsparql.parallel import Workers
from kbsparql.sparql.calls import check_call
from kbsparql.sparql.functions import Functions
from kbsparql.store import sparql_text
from kbsparql.store.engine import CustomFunctions
from kbsparql.store.sparql_errors import MissingFunctionError


@dataclass(frozen=True)
class Answer[Result]:
    """unbound: how many calls had no value, by reason."""

    result: Result
    unbound: dict[str, int]


def log_unbound(unbound: Mapping[str, int]) -> None:
    for reason, count in unbound.items():
        logging.getLogger(__name__).warning("%s call(s) had no value. %s.", f"{count:,}", reason)


def with_functions[Result](
    run: Callable[[CustomFunctions], Result],
    text: str,
    prefixes: dict[str, str],
    get_model: Callable[[], Trained],
) -> Answer[Result]:
    """Evaluate `text` by `run`, on a thread of its own. The model is asked for only if the text calls it."""
    calls = [call for call in sparql_text.calls(text, prefixes) if call[0].startswith(terms.KB)]
    for call in calls:
        check_call(*call)
    if not calls:
        try:
            return Answer(_on_a_thread(run, {}), {})
        except MissingFunctionError as error:
            # The outline misses a call that is spelt oddly. Oxigraph finds it before it reads a row.
            if not error.iri.startswith(terms.KB):
                raise
    functions = Functions(get_model())
    try:
        result = _on_a_thread(run, functions.by_iri())
    except QueryError as error:
        if isinstance(error, MissingFunctionError):
            check_call(error.iri)
        raise functions.failure or error from None
    if functions.failure:
        raise functions.failure
    return Answer(result, dict(functions.unbound))


def _on_a_thread[Result](run: Callable[[CustomFunctions], Result], functions: CustomFunctions) -> Result:
    with Workers(1) as workers:
        return workers.run(lambda: run(functions))
