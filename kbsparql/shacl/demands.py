"""Reading where shapes demand plausibility, and refusing forms that could pass unchecked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import rdflib
from pyshacl.rdfutil.stringify import stringify_node
from rdflib import RDF, SH
from rdflib.term import Node

from kbsparql import terms
from kbsparql.errors import UsageError
from kbsparql.shacl import vocabulary

COMPONENT, MIN_P_VALUE, WHOLE_RUN = (
    rdflib.URIRef(term.value) for term in (vocabulary.COMPONENT, vocabulary.MIN_P_VALUE, vocabulary.WHOLE_RUN)
)
TARGETS = SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf, SH.target


class Demand(NamedTuple):
    predicate: rdflib.URIRef
    is_inverse: bool
    alpha: float
    whole_run: bool


def _refusal(shapes: rdflib.Graph, shape: Node, fault: str) -> UsageError:
    return UsageError(f"The shape {stringify_node(shapes, shape)} {fault}.")


def _value(shapes: rdflib.Graph, shape: Node, parameter: Node, default: Any = None) -> Any:
    """None if there are several."""
    values = set(shapes.objects(shape, parameter))
    return default if not values else getattr(values.pop(), "value", None) if len(values) == 1 else None


def _demand(shapes: rdflib.Graph, shape: Node) -> Demand:
    alpha, whole_run = _value(shapes, shape, MIN_P_VALUE), _value(shapes, shape, WHOLE_RUN, False)
    if not isinstance(alpha, Decimal | float) or not 0 < float(alpha) < 1:
        raise _refusal(shapes, shape, "needs one kb:minPValue, a number between 0 and 1 such as 0.01")
    if not isinstance(whole_run, bool):
        raise _refusal(shapes, shape, "can have one kb:wholeRun, which is true or false")
    path = shapes.value(shape, SH.path)
    inverse = shapes.value(path, SH.inversePath) if isinstance(path, rdflib.BNode) else None
    if not isinstance(predicate := inverse or path, rdflib.URIRef):
        fault = "has kb:minPValue, which judges single triples. Its sh:path must be a predicate"
        raise _refusal(shapes, shape, f"{fault} or the sh:inversePath of one")
    return Demand(predicate, inverse is not None, float(alpha), whole_run)


def _check_spelling(shapes: rdflib.Graph) -> None:
    for shape in {shape for mark in (SH.path, *TARGETS) for shape in shapes.subjects(mark)}:
        for name in shapes.predicates(shape):
            is_meant = str(name).startswith(terms.KB) or str(name).lower().endswith("minpvalue")
            if is_meant and name not in (MIN_P_VALUE, WHOLE_RUN):
                known = f"<{MIN_P_VALUE}> and <{WHOLE_RUN}>"
                raise _refusal(shapes, shape, f"has <{name}>, which nothing checks. There are {known}")


def _check_declaration(shapes: rdflib.Graph) -> None:
    def along(path: Any) -> set[str]:
        return {" ".join(str(value).split()) for value in shapes.objects(COMPONENT, path)}

    if not (
        (COMPONENT, RDF.type, SH.ConstraintComponent) in shapes
        and along(SH.parameter / SH.path) == {str(MIN_P_VALUE)}
        and along(SH.validator / SH.ask) == {vocabulary.NEVER}
        and not along(SH.propertyValidator | SH.parameter / SH.optional)
    ):
        raise UsageError(
            "The shapes use kb:minPValue without its declaration, so a validator without kbsparql would "
            f"pass them in silence. Add this to the shapes, as it stands:\n\n{vocabulary.DECLARATION}"
        )


def _nestings(shapes: rdflib.Graph) -> Iterator[tuple[Node, Node, Node | None]]:
    """Each shape, one that it uses, and the parameter, if any, by which that one's failure lets data pass."""
    for parameter in SH.property, SH.node:
        yield from ((outer, inner, None) for outer, inner in shapes.subject_objects(parameter))
    for parameter in SH["and"], SH["or"], SH.xone:
        for outer, members in shapes.subject_objects(parameter):
            yield from (
                (outer, it, SH.xone if parameter == SH.xone else None) for it in shapes.items(members)
            )
    for outer, inner in shapes.subject_objects(SH.qualifiedValueShape):
        limits = SH.qualifiedMaxCount, SH.qualifiedValueShapesDisjoint
        yield outer, inner, next((limit for limit in limits if (outer, limit, None) in shapes), None)
    for parameter in SH["not"], SH.condition, SH.filterShape:
        yield from ((outer, inner, parameter) for outer, inner in shapes.subject_objects(parameter))


def routes_to(shapes: rdflib.Graph, demanding: Iterable[Node]) -> dict[Node, list[Node]]:
    """Each shape from which a demanding one is reached, with the shapes that it uses on the way."""
    users = defaultdict(list)
    for outer, inner, turning in _nestings(shapes):
        users[inner].append((outer, turning))
    routes: dict[Node, list[Node]] = {shape: [] for shape in demanding}
    waiting = list(routes)
    while waiting:
        for outer, turning in users[inner := waiting.pop()]:
            if turning:
                fault = f"has kb:minPValue under sh:{str(turning).removeprefix(vocabulary.SH)}"
                raise _refusal(shapes, outer, f"{fault}, where a value that is not checked would pass")
            if outer not in routes:
                waiting.append(outer)
            routes.setdefault(outer, []).append(inner)
    return routes


def demands_in(shapes: rdflib.Graph) -> dict[Node, Demand]:
    """By shape. Raises UsageError."""
    _check_spelling(shapes)
    demands = {shape: _demand(shapes, shape) for shape in shapes.subjects(MIN_P_VALUE | WHOLE_RUN)}
    if demands:
        _check_declaration(shapes)
    return demands
