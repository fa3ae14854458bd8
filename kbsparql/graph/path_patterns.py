"""A rule's path as a SPARQL pattern from ?s to ?o, which matches what a walk reaches."""

from collections.abc import Container
from itertools import count

from kbsparql.store.property_path import REPEATS, Operation, Predicate, PropertyPath, parse, sparql


def pattern_lines(text: str, is_given: bool, valued: Container[str]) -> list[str]:
    """valued: the predicates whose literals are links. Only a given path may pass through its start."""
    names = (f"?x{number}" for number in count(1))

    def lines(path: PropertyPath, start: str, end: str) -> list[str]:
        if isinstance(path, Predicate):
            link = f"{start} {path.name} {end} ."
            return [link if path.name[1:-1] in valued else f"{link} FILTER(!isLiteral({end}))"]
        if path.operator == "^":
            return lines(path.parts[0], end, start)
        if path.operator == "/":
            stops = [start, *(next(names) for _ in path.parts[1:]), end]
            steps = [line for i, part in enumerate(path.parts) for line in lines(part, *stops[i : i + 2])]
            returns = " && ".join(f"!sameTerm({stop}, ?s)" for stop in stops[1:-1])
            return steps if is_given else [*steps, f"FILTER({returns})"]
        if path.operator == "|":
            return [_either([lines(part, start, end) for part in path.parts])]
        if path.operator == "!":
            return [_either([negated(path, way, start, end) for way in _ways(path)])]
        # Virtuoso repeats a step only from a start that is bound.
        return [f"{start} {sparql(path)} {end} ."]

    def negated(path: Operation, inverted: bool, start: str, end: str) -> list[str]:
        """rdflib cannot read `!^p`."""
        link, (start, end) = next(names), (end, start) if inverted else (start, end)
        barred = [sparql(part).lstrip("^") for part in path.parts if isinstance(part, Operation) == inverted]
        return [f"{start} {link} {end} .", *(f"FILTER({link} != {name})" for name in barred)]

    path = parse(text)
    first = _first_steps(path) if _starts_with_a_repeat(path) else []
    starts = [f"{{ SELECT DISTINCT ?s {{ {_either([lines(it, '?s', '?x0') for it in first])} }} }}"]
    return starts * bool(first) + lines(path, "?s", "?o")


def _either(choices: list[list[str]]) -> str:
    return " UNION ".join(f"{{ {' '.join(choice)} }}" for choice in choices)


def _ways(negation: Operation) -> list[bool]:
    return sorted({isinstance(part, Operation) for part in negation.parts} or {False})


def _starts_with_a_repeat(path: PropertyPath) -> bool:
    return isinstance(path, Operation) and (
        path.operator in REPEATS
        or any(map(_starts_with_a_repeat, path.parts[:1] if path.operator == "/" else path.parts))
    )


def _may_be_empty(path: PropertyPath) -> bool:
    if isinstance(path, Predicate) or path.operator == "!":
        return False
    return path.operator in "*?" or (any if path.operator == "|" else all)(map(_may_be_empty, path.parts))


def _first_steps(path: PropertyPath, inverted: bool = False) -> list[PropertyPath]:
    """Single steps, one of which starts every route."""
    if isinstance(path, Predicate) or path.operator == "!":
        return [Operation("^", (path,)) if inverted else path]
    found = []
    for part in reversed(path.parts) if inverted else path.parts:
        found += _first_steps(part, inverted != (path.operator == "^"))
        if path.operator == "/" and not _may_be_empty(part):
            break
    return found
