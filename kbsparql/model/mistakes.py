"""Made-up mistakes and newcomers, from which training learns what is suspicious and what is only new."""

import numpy as np

from kbsparql.core.arrays import Array, distinct, distinct_except, rows_among
from kbsparql.graph.links import LinkGraph

KINDS = {
    "another object": 0.65,
    "a common object": 0.04,
    "another subject": 0.06,
    "any entity": 0.13,
    "reversed": 0.06,
    "another predicate": 0.06,
}
"""The share of each. From FIRST_GROSS on, an end need not be one that the predicate ever has.
From FIRST_MISSTATED on, the two ends do belong together."""
FIRST_GROSS, FIRST_MISSTATED = 3, 4

_MOST_LINKS_OF_A_NEWCOMER = 5


def _drawn(graph: LinkGraph, links: Array, way: int, evenly: bool, random: np.random.Generator) -> Array:
    """For each link, an answer that its relation has."""
    out = np.empty(len(links), np.int32)
    for predicate in distinct(links[:, 1]).tolist():
        answers, own = graph.edges(2 * predicate + way)[1], links[:, 1] == predicate
        out[own] = random.choice(distinct(answers) if evenly else answers, np.count_nonzero(own))
    return out


def spoilt(
    graph: LinkGraph, links: Array, kind: str, predicates: Array, random: np.random.Generator
) -> Array:
    """A mistake for each link. Some may be true by chance. predicates: those to put in, with repeats."""
    out = links.copy()
    if kind == "reversed":
        out[:, ::2] = links[:, ::-2]
    elif kind == "another predicate":
        out[:, 1] = random.choice(predicates, len(links))
    elif kind == "any entity":
        out[np.arange(len(links)), random.choice([0, 2], len(links))] = random.choice(
            graph.entity_count, len(links)
        )
    elif kind == "another subject":
        out[:, 0] = _drawn(graph, links, 1, True, random)
    else:
        out[:, 2] = _drawn(graph, links, 0, kind == "another object", random)
    return out


def mistakes(
    graph: LinkGraph, links: Array, predicates: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Unstated links that are made from these, and the number of each one's kind."""
    kinds, out = random.choice(len(KINDS), len(links), p=list(KINDS.values())), links.copy()
    for number, kind in enumerate(KINDS):
        out[kinds == number] = spoilt(graph, links[kinds == number], kind, predicates, random)
    kept = np.flatnonzero(~rows_among(out, graph.links))
    return out[kept], kinds[kept]


def newcomers(graph: LinkGraph, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """The link rows that some entities keep, a few each, and those that they lose."""
    degree = np.bincount(graph.links[:, ::2].ravel(), minlength=graph.entity_count)
    allowed = random.integers(1, _MOST_LINKS_OF_A_NEWCOMER + 1, graph.entity_count)
    # Those that have few links anyway are like the held-out ones.
    chosen = np.argsort(random.random(graph.entity_count) + (degree <= allowed))[:count]
    rows, end = np.nonzero(np.isin(graph.links[:, ::2], chosen))
    owners = graph.links[rows, 2 * end]
    order = np.lexsort((random.random(len(rows)), owners))
    rows, owners = rows[order], owners[order]
    is_kept = np.arange(len(rows)) - np.searchsorted(owners, owners) < allowed[owners]
    return distinct_except(rows[is_kept], rows[~is_kept]), distinct(rows[~is_kept])
