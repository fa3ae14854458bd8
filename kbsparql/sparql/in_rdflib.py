"""The kb: functions in rdflib's own engine, which has one registry for the whole process."""

import functools
import threading
from collections import OrderedDict
from typing import Any, NoReturn, Self

import rdflib
from pyoxigraph import NamedNode
from rdflib.plugins.sparql import CUSTOM_EVALS
from rdflib.plugins.sparql.operators import register_custom_function
from rdflib.plugins.sparql.parserutils import CompValue
from rdflib.plugins.sparql.sparql import SPARQLError

from kbsparql import terms
from kbsparql.errors import QueryError
from kbsparql.model.trained import Trained
from kbsparql.sparql.calls import ARGUMENTS, check_call
from kbsparql.sparql.functions import Functions

_CHECKED = "_kbsparql_checked"


class _Binding:
    """model: None once it is withdrawn. displaced: the binding that answered before it."""

    def __init__(
        self, model: Trained | None = None, displaced: _Binding | None = None, for_shapes: bool = False
    ) -> None:
        self.model, self.displaced, self.for_shapes = model, displaced, for_shapes
        self.per_thread = threading.local()  # so that a failure is raised in the query that hit it

    def value(self, model: Trained, iri: NamedNode, arguments: list[terms.Term]) -> terms.Node | None:
        mine = vars(self.per_thread)
        if not mine:
            functions = Functions(model)
            mine.update(functions=functions, by_iri=functions.by_iri())
        value = mine["by_iri"][iri](*arguments)
        if failure := mine["functions"].failure:
            mine.clear()
            raise failure
        return value


class _Slot:
    binding = _Binding()


class _ThreadSlot(_Slot, threading.local):
    pass


_EVERY_THREAD, _THIS_THREAD = _Slot(), _ThreadSlot()


class Registration:
    """Lasts until `close`, or the end of its `with` block. The model that it displaced then returns."""

    def __init__(self, model: Trained, this_thread: bool, for_shapes: bool = False) -> None:
        _hook_into_rdflib()
        self._slot = _THIS_THREAD if this_thread else _EVERY_THREAD
        self._binding = self._slot.binding = _Binding(model, self._slot.binding, for_shapes)

    def close(self) -> None:
        self._binding.model, self._binding.per_thread = None, threading.local()
        while self._slot.binding.model is None and self._slot.binding.displaced:
            self._slot.binding = self._slot.binding.displaced

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def model_for_shapes() -> Trained | None:
    """The latest that is registered for pySHACL as well."""
    for slot in _THIS_THREAD, _EVERY_THREAD:
        binding: _Binding | None = slot.binding
        while binding:
            if binding.for_shapes and (model := binding.model):
                return model
            binding = binding.displaced
    return None


def _hook_into_rdflib() -> None:
    """For good: without the hooks, a call after `close` would be silently unbound."""
    CUSTOM_EVALS["kbsparql"] = _check_part
    for name in ARGUMENTS:
        call = functools.partial(_call, NamedNode(terms.KB + name))
        register_custom_function(rdflib.URIRef(terms.KB + name), call, override=True, raw=True)


def _call(iri: NamedNode, expression: Any, _: Any) -> rdflib.term.Identifier:
    """rdflib turns a SPARQLError into an unbound value, and lets any other error end the query."""
    binding = _THIS_THREAD.binding if _THIS_THREAD.binding.model else _EVERY_THREAD.binding
    if (model := binding.model) is None:
        raise QueryError(
            "No model is registered for the kb: functions. Call `register_functions`, and read the rows "
            "before it ends: rdflib computes them only then."
        )
    try:
        arguments = list(map(terms.from_rdflib, expression.expr or ()))
    except ValueError as error:  # an argument that has no value, or is no RDF and so in no model
        raise SPARQLError(error) from None  # type: ignore[arg-type]
    if (value := binding.value(model, iri, arguments)) is None:
        raise SPARQLError
    return terms.to_rdflib(value)


def _check_part(_: Any, part: CompValue) -> NoReturn:
    """rdflib shows this each part of a query first. It would leave a misspelt function unbound."""
    _check_calls(part)
    raise NotImplementedError  # which leaves the part to rdflib


def _check_calls(node: Any) -> None:
    if isinstance(node, list):
        for child in node:
            _check_calls(child)
    elif isinstance(node, CompValue) and _CHECKED not in vars(node):
        children = dict(OrderedDict.items(node))  # looking one up in the node would evaluate it
        if node.name == "Function":
            check_call(str(children["iri"]), len(children.get("expr", ())))
        _check_calls([*children.values(), vars(node).get("graph")])  # EXISTS keeps its pattern aside
        vars(node)[_CHECKED] = True
