"""Which links a property path uses. The store says only where it ends."""

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.store.property_path import Operation, Predicate, PropertyPath, predicates

Route = tuple[tuple[int, int, int], ...]
"""Links as the graph states them, in the order in which they are followed."""


def usable(path: PropertyPath, links: Array) -> Array:
    """Whether the path could follow each link, in either direction."""
    if isinstance(path, Predicate):
        return links[:, 1] == path.number
    if path.operator == "!":
        return _allowed(path, links, False) | _allowed(path, links, True)
    return np.logical_or.reduce([usable(part, links) for part in path.parts])


def _allowed(negation: Operation, links: Array, inverted: bool) -> Array:
    """The links that a negated set follows in one direction. `!^p` follows none forwards."""
    members = [part for part in negation.parts if isinstance(part, Operation) == inverted]
    if not members and (inverted or negation.parts):
        return np.zeros(len(links), bool)
    return ~np.isin(links[:, 1], [step.number for member in members for step in predicates(member)])


def plain_steps(path: PropertyPath) -> tuple[int, ...] | None:
    """The relations of a path that is a mere sequence, as a mined one is."""
    if isinstance(path, Predicate):
        return (2 * path.number,)
    parts = [plain_steps(part) for part in path.parts]
    if path.operator not in "/^" or None in parts:
        return None
    steps = tuple(step for part in parts for step in part or ())
    return steps if path.operator == "/" else tuple(step ^ 1 for step in reversed(steps))


def route(path: PropertyPath, links: Array, start: int, end: int) -> Route:
    """A short way along the path, or none if it does not join the two."""
    return _follow(path, links[usable(path, links)], {start: ()}, False).get(end, ())


def _follow(path: PropertyPath, links: Array, routes: dict[int, Route], back: bool) -> dict[int, Route]:
    """From a route to each of some entities, to a route to each entity that the path leads on to."""
    if isinstance(path, Predicate):
        return _step(links[usable(path, links)], routes, back)
    operator, parts = path.operator, path.parts
    if operator == "!":
        return _shortest(
            *(_step(links[_allowed(path, links, way)], routes, back != way) for way in (False, True))
        )
    if operator == "^":
        return _follow(parts[0], links, routes, not back)
    if operator == "|":
        return _shortest(*(_follow(part, links, routes, back) for part in parts))
    if operator == "/":
        for part in reversed(parts) if back else parts:
            routes = _follow(part, links, routes, back)
        return routes
    fresh = _follow(parts[0], links, routes, back)
    found = dict(fresh) if operator == "+" else _shortest(routes, fresh)
    while fresh and operator != "?":
        fresh = {end: way for end, way in _follow(parts[0], links, fresh, back).items() if end not in found}
        found |= fresh
    return found


def _step(links: Array, routes: dict[int, Route], back: bool) -> dict[int, Route]:
    near, far = (2, 0) if back else (0, 2)
    taken = links[np.isin(links[:, near], list(routes))].tolist()
    return _shortest(*({link[far]: (*routes[link[near]], tuple(link))} for link in taken))


def _shortest(*choices: dict[int, Route]) -> dict[int, Route]:
    best: dict[int, Route] = {}
    for routes in choices:
        for end, way in routes.items():
            best[end] = min(best.get(end, way), way, key=len)
    return best
