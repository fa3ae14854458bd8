"""Finding paths worth pulling, in the neighbourhoods of some links.

The neighbourhoods have a frontier, so they only nominate paths. Nothing is weighed on them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbsparql.features import path_search
from kbsparql.features.settings import Effort
from kbsparql.graph.evidence import Path, reverse
from kbsparql.graph.region import Region
from kbsparql.graph.snapshot import Snapshot
from kbsparql.in_place.anchored import pulled
from kbsparql.store.lookups import Link

_WIDEST_GROUPS = (100, 24, 24)  # at each step from an end; two searches of three steps meet in a path of six
_ENTITIES_PER_LINK = 30  # at each step


def explore(region: Region, links: Sequence[Link], random: np.random.Generator) -> None:
    frontier = sorted({end for link in links for end in link[::2]})
    seen = set(frontier)
    for widest in _WIDEST_GROUPS:
        fresh = [key for key in region.pull(frontier, None, widest) if key not in seen]
        frontier = [fresh[i] for i in random.permutation(len(fresh))[: _ENTITIES_PER_LINK * len(links)]]
        seen.update(frontier)


def nominate(snapshot: Snapshot, links: Sequence[Link], effort: Effort) -> dict[int, list[Path]]:
    """By relation, for the predicate of these explored links."""
    graph = replace(pulled(snapshot), hubs_above=effort.breadth)
    subjects, predicates, objects = snapshot.rows_of(links).T.copy()
    relation = 2 * int(predicates[0])
    mined = path_search.mine(graph.plain, relation, subjects, objects, effort)
    back = list(map(reverse, mined))
    return {
        relation: path_search.select(graph, relation, mined, subjects, objects, effort)[0],
        relation + 1: path_search.select(graph, relation + 1, back, objects, subjects, effort)[0],
    }
