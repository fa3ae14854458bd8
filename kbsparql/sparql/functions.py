"""The kb: functions."""

import functools
import logging
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from pyoxigraph import Literal, NamedNode

from kbsparql import terms
from kbsparql.core.arrays import ids
from kbsparql.errors import QueryError
from kbsparql.model.ballot import SHORTLIST
from kbsparql.model.trained import Trained
from kbsparql.tasks import explain
from kbsparql.tasks.predict import Pattern, Prediction, predict
from kbsparql.terms import Term

_REMEMBERED = 1 << 16
_REMEMBERED_RANKINGS = 1 << 12
_FIRST = Literal(1)
_INTEGERS = {
    terms.XSD + name
    for name in ("integer", "int", "long", "short", "byte", "positiveInteger", "nonNegativeInteger")
}

ARGUMENTS = {
    "confidence": "?s, ?p, ?o",
    "explain": "?s, ?p, ?o",
    "object": "?s, ?p, ?rank",
    "subject": "?p, ?o, ?rank",
    "predicate": "?s, ?o, ?rank",
}


class _Unbound(Exception):
    """The call has no value. The message says why, and names no term."""


class Functions:
    """Oxigraph turns any exception in a function into an unbound value, so these are recorded.

    failure: the first one. unbound: how many calls had no value, by reason.
    """

    def __init__(self, model: Trained, log_failure: bool = False) -> None:
        self._model, self._log_failure = model, log_failure
        self._ranking = functools.lru_cache(_REMEMBERED_RANKINGS)(self._rank_to)
        self._compute = functools.lru_cache(_REMEMBERED)(self._value)
        self.failure: BaseException | None = None
        self.unbound: Counter[str] = Counter()

    def by_iri(self) -> dict[NamedNode, Callable[..., Any]]:
        return {NamedNode(terms.KB + name): functools.partial(self._call, name) for name in ARGUMENTS}

    def _call(self, name: str, *arguments: Term) -> Term | None:
        if self.failure and not self._log_failure:
            return None
        try:
            return self._compute(name, *arguments)
        except _Unbound as reason:
            self.unbound[f"kb:{name}: {reason}"] += 1
        except BaseException as error:
            if self._log_failure and str(error) != str(self.failure):
                logging.getLogger(__name__).error("kb:%s is unbound: %s", name, error or type(error).__name__)
            self.failure = error
        return None

    def _value(self, name: str, *arguments: Term) -> Term:
        ranked = ARGUMENTS[name].endswith("?rank")
        if len(arguments) != 3 and not (ranked and len(arguments) == 2):
            raise QueryError(
                f"kb:{name} takes ({ARGUMENTS[name]}), but was given {len(arguments)} argument(s)."
            )
        if ranked:
            given = [position for position in ("subject", "predicate", "object") if position != name]
            pattern = dict(zip(given, arguments, strict=False))
            self._check(**pattern)
            return getattr(self._at_rank(Pattern(**pattern), _rank(name, *arguments[2:])), name)  # type: ignore[arg-type]
        self._check(*arguments)
        subject, predicate, object = self._model.triple(*arguments)
        if name == "explain":
            return Literal(explain.main_evidence(self._model, predicate, ids([subject]), ids([object]))[0])
        return Literal(
            float(self._model.predictor.confidence(2 * predicate, ids([subject]), ids([object]))[0])
        )

    def _check(
        self, subject: Term | None = None, predicate: Term | None = None, object: Term | None = None
    ) -> None:
        find = self._model.names.find
        if predicate is not None and not self._model.predictor.predicts(find(predicate, "predicate")):
            raise _Unbound("the model does not predict the predicate")
        for position, term in (("subject", subject), ("object", object)):
            is_misplaced = position == "subject" and isinstance(term, Literal)
            if term is not None and (is_misplaced or find(term, "entity") < 0):
                raise _Unbound(f"the {position} is not an entity of the graph")

    def _rank_to(self, pattern: Pattern, depth: int) -> list[Prediction]:
        found = predict(self._model, pattern, depth, 0.0)
        if depth <= SHORTLIST:
            return found
        # The shortlist keeps its ranks, so that no answer is given twice.
        return list(dict.fromkeys(self._ranking(pattern, SHORTLIST) + found))

    def _at_rank(self, pattern: Pattern, rank: int) -> Prediction:
        everything = len(self._model.snapshot.entities) + len(self._model.snapshot.predicates)
        found = self._ranking(
            pattern, next((depth for depth in (1, 10, SHORTLIST) if rank <= depth), everything)
        )
        if rank > len(found):
            raise _Unbound("the rank is past the last one")
        return found[rank - 1]


def _rank(name: str, given: Term = _FIRST) -> int:
    if (
        isinstance(given, Literal)
        and given.datatype.value in _INTEGERS
        and re.fullmatch(r"\+?0*[1-9][0-9]*", given.value)
    ):
        return int(given.value)
    raise QueryError(f"The rank of kb:{name} must be an integer from 1 up, not {given}.")
