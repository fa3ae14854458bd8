"""Random walks along a trie of paths."""

import numpy as np

from kbsparql.core.arrays import Adjacency, Array, Reach, Trie
from kbsparql.core.jit import kernel


@kernel
def _group_of(relations: Array, first: int, end: int, relation: int) -> int:
    """The index of `relation` in the sorted relations[first:end], or -1."""
    count = end - first
    while count > 1:  # no branch on the data, which would be mispredicted half the time
        half = count >> 1
        first += half * (relations[np.uint64(first + half)] <= relation)
        count -= half
    return first if count == 1 and relations[np.uint64(first)] == relation else -1


@kernel
def find_edges(graph: Adjacency, entities: Array, relation: int) -> tuple[Array, Array]:
    """Where each entity's edges of one relation start in graph.targets, and how many there are."""
    starts = np.zeros(len(entities), np.int64)
    counts = np.zeros(len(entities), np.int64)
    for i in range(len(entities)):
        first, end = graph.first_group[entities[i]], graph.first_group[entities[i] + 1]
        group = _group_of(graph.relation, first, end, relation)
        if group >= 0:
            starts[i] = graph.first_edge[group]
            counts[i] = graph.first_edge[group + 1] - starts[i]
    return starts, counts


@kernel
def walk(
    graph: Adjacency,
    trie: Trie,
    sources: Array,
    hidden_relation: int,
    hidden: Array,
    breadth: float,
    out: Reach,
) -> int:
    """Push probability 1 from each source down the trie, split evenly over matching edges.

    Walk i never returns to sources[i] and does not see the edge (sources[i], hidden_relation,
    hidden[i]), which must exist unless hidden[i] is negative. A step that would leave each edge
    less than 1 / breadth is skipped, so a node holds at most `breadth` entities.
    Fills `out` while whole walks fit, and returns how many did.
    """
    first_group, relations, first_edge, targets, signature = graph
    ends, entities, probability = out
    nodes = len(trie.parent)
    mass = np.zeros(len(signature), np.float32)
    size = 0
    ends[0] = 0
    for query in range(len(sources)):
        cell = query * nodes
        if size == len(entities) or cell + nodes >= len(ends):
            return query
        source = sources[query]
        entities[size] = source
        probability[size] = 1.0
        size += 1
        ends[cell + 1] = size
        for node in range(1, nodes):
            parent, relation = trie.parent[node], trie.relation[node]
            bit = np.uint64(1) << np.uint64(relation & 63)
            hiding = parent == 0 and relation == hidden_relation and hidden[query] >= 0
            unseen = hidden[query] if hiding else source
            # Seen from its far end, the hidden edge would still thin out the others, and give itself away.
            far_end = hidden[query] if relation == hidden_relation ^ 1 else -1
            mass[source] = mass[unseen] = 1.0  # only entities without mass get listed
            start = size
            # Unsigned indices spare numba's check for negative ones.
            for at in range(np.uint64(ends[cell + parent]), np.uint64(ends[cell + parent + 1])):
                entity = np.uint32(entities[at])
                if not signature[entity] & bit:
                    continue
                group = _group_of(relations, first_group[entity], first_group[entity + 1], relation)
                if group < 0:
                    continue
                first, last = first_edge[group], first_edge[group + 1]
                fan_out = last - first - hiding - (entity == far_end)
                if fan_out <= 0 or fan_out > breadth * probability[at]:
                    continue
                if size + last - first > len(entities):
                    return query
                share = probability[at] / np.float32(fan_out)
                for edge in range(np.uint64(first), np.uint64(last)):
                    target = np.uint32(targets[edge])
                    before = mass[target]
                    mass[target] = before + share
                    entities[np.uint64(size)] = target
                    size += before == 0
            for at in range(np.uint64(start), np.uint64(size)):
                probability[at] = mass[np.uint32(entities[at])]
                mass[np.uint32(entities[at])] = 0.0
            mass[source] = mass[unseen] = 0.0
            ends[cell + node + 1] = size
    return len(sources)
