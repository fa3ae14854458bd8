"""kb:minPValue in pySHACL. This uses its internals, so its version is pinned."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import rdflib
from pyoxigraph import Triple
from pyshacl.constraints.constraint_component import ConstraintComponent
from pyshacl.validator import Validator
from rdflib import SH

from kbsparql import terms
from kbsparql.errors import UsageError
from kbsparql.model.trained import Trained
from kbsparql.shacl import findings
from kbsparql.shacl.data_graph import as_triple, difference
from kbsparql.shacl.demands import COMPONENT, MIN_P_VALUE, demands_in, routes_to
from kbsparql.shacl.judging import BatchChecker, Objection
from kbsparql.shacl.vocabulary import kb
from kbsparql.sparql.in_rdflib import Registration, model_for_shapes
from kbsparql.tasks.validate import Standard

_Values = dict[Any, set[Any]]
"""By focus node."""
_Objections = dict[tuple[Any, Any], Objection | None]
"""By focus node and value."""


class _Run:
    """One validation's component. It takes the place of the declared one, which rejects every value.

    pySHACL hands a nested shape one focus node at a time. So at the first, this finds and judges them all.
    """

    def __init__(self, model: Trained, validator: Any) -> None:
        self.model, self._validator, self._shapes = model, validator, validator.shacl_graph
        self.demands = demands_in(self._shapes.graph)
        self._routes = routes_to(self._shapes.graph, self.demands)
        self.parameters: list[Any] = []
        self._term = functools.cache(terms.from_rdflib)

    def take_over(self) -> None:
        if self._validator.options["sparql_mode"]:
            raise UsageError("kb:minPValue needs the whole data graph, so it does not work in sparql_mode.")
        [declared] = (it for it in self._shapes.custom_constraints if it.node == COMPONENT)
        self.parameters = declared.parameters[:1]
        self._shapes.custom_constraints.symmetric_difference_update({declared, self})

    def make_validator_for_shape(self, shape: Any) -> _Constraint:
        return _Constraint(shape, self)

    def _targets(self, shape: Any) -> set[Any]:
        chosen, chosen_shapes = (self._validator.options[name] for name in ("focus_nodes", "use_shapes"))
        if chosen and chosen_shapes:
            return set(chosen)
        targets = shape.focus_nodes(self._validator.target_graph)
        return targets & set(chosen) if chosen else targets

    def _values(self) -> dict[Any, _Values]:
        """Of each shape on the way to a demand."""
        shapes = {it.node: it for it in self._shapes.shapes if it.node in self._routes and not it.deactivated}
        values: dict[Any, _Values] = defaultdict(dict)
        waiting = [(node, self._targets(shape)) for node, shape in shapes.items()]
        while waiting:
            node, focus = waiting.pop()
            if node in shapes and (new := focus - values[node].keys()):
                values[node] |= (found := shapes[node].value_nodes(self._validator.target_graph, new))
                waiting += [(inner, set().union(*found.values())) for inner in self._routes[node]]
        return values

    def _triples(self, shape: Any, values: _Values) -> Iterator[tuple[tuple[Any, Any], Triple | None]]:
        demand = self.demands[shape]
        for focus, own in values.items():
            for value in own:
                subject, object = (value, focus) if demand.is_inverse else (focus, value)
                yield (focus, value), as_triple(self._term, subject, demand.predicate, object)

    @functools.cached_property
    def objections(self) -> dict[Any, _Objections]:
        """By shape."""
        values, checker = self._values(), BatchChecker(self.model)
        checker.apply(*difference(self.model, self._validator.target_graph.impl))
        triples = {shape: dict(self._triples(shape, values[shape])) for shape in self.demands}
        standards = {
            shape: Standard(it.alpha, not it.whole_run, 0, with_paths=it.whole_run)
            for shape, it in self.demands.items()
        }
        asked: dict[Standard, set[Triple]] = defaultdict(set)
        for shape, own in triples.items():
            asked[standards[shape]].update(filter(None, own.values()))
        found = checker.objections(asked)
        return {
            shape: {
                pair: found[standards[shape]].get(triple) if triple else "the triple is not valid RDF"
                for pair, triple in own.items()
            }
            for shape, own in triples.items()
        }


class _Constraint(ConstraintComponent):
    shacl_constraint_component = COMPONENT

    def __init__(self, shape: Any, run: _Run) -> None:
        super().__init__(shape)
        self._run = run

    @classmethod
    def constraint_parameters(cls) -> list[rdflib.URIRef]:
        return [MIN_P_VALUE]

    @classmethod
    def constraint_name(cls) -> str:
        return "PlausibilityConstraintComponent"

    def evaluate(self, executor: Any, graph: Any, values: _Values, _: Any) -> tuple[bool, list[Any]]:
        objections, conforms, results = self._run.objections[self.shape.node], True, []
        for focus, own in values.items():
            for value in own:
                if objection := objections[focus, value]:
                    severity = self._severity(objection)
                    results.append(self._result(graph, focus, value, objection, severity))
                    # pySHACL leaves these options to a declared component.
                    conforms &= (executor.allow_warnings and severity in (SH.Warning, SH.Info)) or (
                        executor.allow_infos and severity == SH.Info
                    )
        return conforms, results

    def _severity(self, objection: Objection) -> Any:
        return (
            SH.Warning
            if isinstance(objection, str) and self.shape.severity != SH.Info
            else self.shape.severity
        )

    def _result(self, graph: Any, focus: Any, value: Any, objection: Objection, severity: Any) -> Any:
        if isinstance(objection, str):
            message = f"This value cannot be judged: {objection}."
            properties = [(terms.to_rdflib(kb("reason")), rdflib.Literal(objection))]
        else:
            message = findings.message(objection, self._run.model.names)
            properties = [tuple(map(terms.to_rdflib, pair)) for pair in findings.properties(objection)]  # type: ignore[misc]
        shape: Any = self.shape
        usual, shape._severity = shape._severity, severity  # the only way to a result's severity
        try:
            text, node, triples = self.make_v_result(
                graph, focus, value, extra_messages=[rdflib.Literal(message)]
            )
        finally:
            shape._severity = usual
        return text, node, [*triples, *((node, *pair) for pair in properties)]


@functools.cache
def _hook_into_pyshacl() -> None:
    """For good. Without a registered model, a validation runs as it would without the hook."""
    stock: Any = Validator.run

    @functools.wraps(stock)
    def run(validator: Any) -> Any:
        if (model := model_for_shapes()) and (component := _Run(model, validator)).demands:
            component.take_over()
        return stock(validator)

    Validator.run = run  # type: ignore[method-assign]


def register(model: Trained, this_thread: bool) -> Registration:
    """The component, and the kb: functions for sh:sparql."""
    _hook_into_pyshacl()
    return Registration(model, this_thread, for_shapes=True)
