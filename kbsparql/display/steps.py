"""A path's triples as a walk from the subject to the object, and the query that finds them."""

import re
from typing import NamedTuple

from pyoxigraph import BlankNode, NamedNode, Triple

from kbsparql.graph.names import Names
from kbsparql.tasks.explain import Explanation
from kbsparql.terms import Term

_PREFIXED = re.compile(r"((?:[A-Za-z](?:[A-Za-z0-9_.-]*[A-Za-z0-9_-])?)?):[^:]*")


class Step(NamedTuple):
    """is_forward: the triple points the way of the walk, so `end` is its object."""

    predicate: NamedNode
    end: Term
    is_forward: bool


def steps_of(start: Term, triples: list[Triple]) -> list[Step]:
    steps = []
    for triple in triples:
        is_forward = triple.subject == start
        start = triple.object if is_forward else triple.subject
        steps.append(Step(triple.predicate, start, is_forward))
    return steps


def check_query(why: Explanation, triples: list[Triple], names: Names) -> str:
    """SPARQL with its prefixes, which lists every way through these predicates between the two ends."""
    declared: dict[str, str] = {}

    def written(term: Term, if_blank: str = "") -> str:
        if isinstance(term, BlankNode):
            return if_blank
        if isinstance(term, NamedNode) and (short := _PREFIXED.fullmatch(names.shortened(str(term)))):
            declared[short[1]] = names.prefixes[short[1]]
            return short[0]
        return str(term)

    steps = steps_of(why.subject, triples)
    subject, object = written(why.subject, "?subject"), written(why.object, "?object")
    stops = [subject, *(f"?via{number}" for number in range(1, len(steps))), object]
    lines, filters = [], []
    for place, step in enumerate(steps):
        tail, head = stops[place : place + 2][:: 1 if step.is_forward else -1]
        lines.append(f"{tail} {written(step.predicate)} {head} .")
        unlike = [(stop, end) for stop, end in ((tail, subject), (head, object)) if stop != end]
        could_be_it = unlike and all(stop.startswith("?") for stop, _ in unlike)
        if why.stated and step.predicate == why.predicate and could_be_it:
            others = " || ".join(f"!sameTerm({stop}, {end})" for stop, end in unlike)
            filters.append(f"FILTER({others})  # not by the link itself")
    filters += [
        f"FILTER isBlank({end})  # a query cannot name a blank node"
        for end in (subject, object)
        if end.startswith("?")
    ]
    variables = " ".join(stop for stop in stops if stop.startswith("?"))
    return "\n".join(
        [
            *(f"PREFIX {prefix}: <{space}>" for prefix, space in sorted(declared.items())),
            f"SELECT DISTINCT {variables} WHERE {{" if variables else "ASK {",
            *(f"  {line}" for line in lines + filters),
            "}",
        ]
    )
