"""The kb: functions for a user's own pyoxigraph.Store."""

from collections.abc import Callable
from typing import Any, Self

from pyoxigraph import NamedNode

from kbsparql.model.trained import Trained
from kbsparql.sparql.functions import Functions
from kbsparql.sparql.query import log_unbound


class StoreFunctions(dict[NamedNode, Callable[..., Any]]):
    """Oxigraph swallows errors in functions. They are logged, and raised at the end of a `with` block."""

    def __init__(self, model: Trained) -> None:
        self._functions = Functions(model, log_failure=True)
        super().__init__(self._functions.by_iri())

    def __enter__(self) -> Self:
        self._functions.failure = None
        self._functions.unbound.clear()
        return self

    def __exit__(self, *_: object) -> None:
        if self._functions.failure:
            raise self._functions.failure
        log_unbound(self._functions.unbound)
