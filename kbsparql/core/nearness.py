"""How near two entities are without the links between them, by random walks over links of any kind."""

import numpy as np

from kbsparql.core import walk
from kbsparql.core.arrays import NOBODY, Array, Reach, Steps, Trie
from kbsparql.core.jit import kernel

SIGNS = 8

_STEPS = 6
_BREADTH = 4000


@kernel
def are_stated(steps: Steps, links: Array) -> Array:
    out = np.empty(len(links), np.bool_)
    for i in range(len(links)):
        out[i] = walk.has_edge(steps, 2 * links[i, 1], links[i, 0], links[i, 2])
    return out


@kernel
def links_between(steps: Steps, subjects: Array, objects: Array) -> Array:
    """Per pair, how many links lead from the subject to the object, and how many back."""
    out = np.zeros((len(subjects), 2), np.int32)
    for relation in range(len(steps.directory)):
        for i in range(len(subjects)):
            out[i, relation & 1] += walk.has_edge(steps, relation, subjects[i], objects[i])
    return out


@kernel
def nearness(neighbours: Steps, link_count: int, ends: Array, others: Array, blank: Array) -> Array:
    """Per row of two ends: how much the walks from both meet, and how far each spreads.

    neighbours: see `neighbour_steps`. others: the pair's other `links_between`.
    """
    out, room = np.zeros((len(ends), SIGNS), np.float32), (2 * _STEPS + 2) * _BREADTH
    trie = Trie(np.arange(-1, _STEPS).astype(np.int32), np.ones(_STEPS + 1, np.int32))
    trie.relation[1] = 0  # a walk knows its hidden edge from the far end by the inverse relation
    reach = Reach(np.empty(2 * _STEPS + 3, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
    hidden, visits = np.empty(2, np.int32), blank.reshape(-1, 4)
    for i in range(len(ends)):
        are_linked = walk.has_edge(neighbours, 0, ends[i, 0], ends[i, 1])
        for way in range(2):
            hidden[way] = ends[i, 1 - way] if are_linked else NOBODY
        walk.walk(neighbours, trie, ends[i], 0, hidden, float(_BREADTH), reach, blank)
        middle, last = reach.offsets[_STEPS + 1], reach.offsets[-1]
        from_subject = from_object = common = 0
        met = 0.0
        for at in range(middle):
            from_subject += visits[reach.entities[at], 0] == 0
            visits[reach.entities[at], 0] += reach.probability[at]
        for at in range(middle, last):
            entity = reach.entities[at]
            is_first, visits[entity, 1] = visits[entity, 1] == 0, 1
            from_object += is_first
            if visits[entity, 0]:
                first, end = walk.edges_of(neighbours, 0, entity)
                degree = end - first - (entity == hidden[0] or entity == hidden[1])
                met, common = (
                    met + visits[entity, 0] * reach.probability[at] / max(degree, 1),
                    common + is_first,
                )
        for at in range(last):
            visits[reach.entities[at], 0] = visits[reach.entities[at], 1] = 0
        row, spreads = out[i], (np.log(from_subject), np.log(from_object))
        row[0], row[1], row[2], row[3] = np.log(met * 2 * link_count + 0.01), met > 0, spreads[0], spreads[1]
        row[4], row[5] = np.log((common + 0.5) / (from_subject * from_object / link_count + 0.5)), 0
        if not met:
            row[5] = min(spreads[0], spreads[1])
        row[6], row[7] = others[i, 0] > 0, others[i, 1] > 0
    return out
