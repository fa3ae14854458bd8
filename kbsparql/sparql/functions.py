"""The kb: functions."""

import functools
import logging
from collections import Counter
from collections.abc import Callable
from typing import Any

from pyoxigraph import Literal, NamedNode

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, ids
from kbsparql.model.trained import Trained
from kbsparql.sparql.calls import ARGUMENTS, check_call
from kbsparql.sparql.nearness import Nearness
from kbsparql.sparql.ranks import POSITIONS, Ranks
from kbsparql.sparql.values import PAST_THE_LAST, Unbound, rank_of
from kbsparql.tasks import explain
from kbsparql.tasks.scene import UNJUDGED, Scene
from kbsparql.terms import Term

_REMEMBERED = 1 << 16
_LIKELY_DEPTH = 10


class _Numbers(dict[Term, int]):
    """The model's number for each term in one position of a triple. Raises Unbound."""

    def __init__(self, model: Trained, position: str) -> None:
        self._model, self.position = model, position

    def __missing__(self, term: Term) -> int:
        if self.position == "predicate":
            if not self._model.predictor.predicts(number := self._model.names.find(term, "predicate")):
                raise Unbound("the model does not predict the predicate")
        elif (number := self._model.names.find(term, "entity")) == NOBODY or (
            self.position == "subject" and isinstance(term, Literal)
        ):
            raise Unbound(f"the {self.position} is not an entity of the graph")
        if len(self) >= _REMEMBERED:
            self.clear()
        self[term] = number
        return number


class Functions:
    """Oxigraph turns any exception in a function into an unbound value, so these are recorded.

    failure: the first one. unbound: how many calls had no value, by reason.
    """

    def __init__(self, model: Trained, log_failure: bool = False) -> None:
        self._model, self._log_failure = model, log_failure
        self.failure: BaseException | None = None
        self.unbound: Counter[str] = Counter()
        self._subjects, self._predicates, self._objects = self._numbers = [
            _Numbers(model, position) for position in POSITIONS
        ]

    def by_iri(self) -> dict[NamedNode, Callable[..., Any]]:
        subjects, predicates, objects = self._numbers
        confidence = self._model.recall.confidence
        bodies: dict[str, Callable[..., Term]] = {
            "confidence": lambda s, p, o: Literal(confidence(subjects[s], predicates[p], objects[o])),
            "explain": functools.lru_cache(_REMEMBERED)(self._explain),
            "pValue": functools.lru_cache(_REMEMBERED)(self._p_value),
            **{position: self._ranked(position) for position in POSITIONS},
            **Nearness(self._model).bodies(),
        }
        return {NamedNode(terms.KB + name): self._guarded(name, bodies[name]) for name in ARGUMENTS}

    def _guarded(self, name: str, body: Callable[..., Term]) -> Callable[..., Term | None]:
        def call(*arguments: Term) -> Term | None:
            if self.failure and not self._log_failure:
                return None
            try:
                try:
                    return body(*arguments)
                except TypeError:
                    check_call(terms.KB + name, len(arguments))
                    raise
            except Unbound as reason:
                self.unbound[f"kb:{name}: {reason}"] += 1
            except BaseException as error:
                if self._log_failure and str(error) != str(self.failure):
                    logging.getLogger(__name__).error(
                        "kb:%s is unbound: %s", name, str(error) or type(error).__name__
                    )
                self.failure = error
            return None

        return call

    def _explain(self, subject: Term, predicate: Term, object: Term) -> Literal:
        number, ends = self._predicates[predicate], ([self._subjects[subject]], [self._objects[object]])
        return Literal(explain.main_evidence(self._model, number, *map(ids, ends))[0])

    @functools.cached_property
    def _scene(self) -> Scene:
        return Scene(self._model)

    def _p_value(self, subject: Term, predicate: Term, object: Term) -> Literal:
        link = ids([[self._subjects[subject], self._predicates[predicate], self._objects[object]]])
        found = self._scene.verdicts(link, self._scene.statuses(link))
        if reason := UNJUDGED[found.status[0]]:
            raise Unbound(reason)
        return Literal(float(found.p_value[0]))

    def _ranked(self, position: str) -> Callable[..., Term]:
        ranks, place_of = Ranks(self._model, position), functools.lru_cache(_REMEMBERED)(rank_of)
        firsts, seconds = (numbers for numbers in self._numbers if numbers.position != position)

        def at_rank(first: Term, second: Term, rank: Term | None = None) -> Term:
            place, depth = (1, 1) if rank is None else (place_of(position, rank), _LIKELY_DEPTH)
            firsts[first], seconds[second]  # raises for a term that cannot stand there
            if (found := ranks.at(first, second, place, depth)) is None:
                raise Unbound(PAST_THE_LAST)
            return found

        return at_rank
