"""Random walks along a trie of paths."""

import numpy as np

from kbsparql.core import lookup
from kbsparql.core.arrays import Array, Reach, Steps, Trie
from kbsparql.core.jit import kernel, part


@part
def _ones(x: np.uint64) -> np.uint64:
    """The number of bits that are set. LLVM knows this idiom, and makes it one instruction."""
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (x * np.uint64(0x0101010101010101)) >> np.uint64(56)


@part
def _group_of(word: np.uint64, entity: np.uint64) -> tuple[np.uint64, np.uint64]:
    """From the entity's word of `Steps.directory`: its group, and 1 if it has one."""
    place = entity & np.uint64(31)
    before = word & ((np.uint64(1) << place) - np.uint64(1))
    return (word >> np.uint64(32)) + _ones(before), (word >> place) & np.uint64(1)


@part
def edges_of(graph: Steps, relation: int, entity: int) -> tuple[int, int]:
    """Where the entity's edges of one relation start and end in graph.targets."""
    group, exists = _group_of(graph.directory[relation, entity >> 5], np.uint64(entity))
    if not exists:
        return 0, 0
    return int(graph.first_edge[group]), int(graph.first_edge[group + np.uint64(1)])


@part
def has_edge(graph: Steps, relation: int, source: int, answer: int) -> bool:
    first, last = edges_of(graph, relation, source)
    return lookup.holds(graph.targets, first, last, answer)


@kernel
def find_edges(graph: Steps, entities: Array, relation: int) -> tuple[Array, Array]:
    """Where each entity's edges of one relation start in graph.targets, and how many there are."""
    starts, counts = np.empty(len(entities), np.int64), np.empty(len(entities), np.int64)
    for i in range(len(entities)):
        starts[i], last = edges_of(graph, relation, entities[i])
        counts[i] = last - starts[i]
    return starts, counts


@kernel
def has_edges(graph: Steps, relation: int, sources: Array, answers: Array) -> Array:
    out = np.empty(len(sources), np.bool_)
    for i in range(len(sources)):
        out[i] = has_edge(graph, relation, sources[i], answers[i])
    return out


@kernel
def walk(
    graph: Steps,
    trie: Trie,
    sources: Array,
    hidden_relation: int,
    hidden: Array,
    breadth: float,
    out: Reach,
    mass: Array,
) -> int:
    """Push probability 1 from each source down the trie, split evenly over matching edges.

    Walk i never returns to sources[i] and does not see the edge (sources[i], hidden_relation,
    hidden[i]), which must exist unless hidden[i] is negative. A step that would leave each edge
    less than 1 / breadth is skipped, so a node holds at most `breadth` entities. A relation
    that the graph lacks leads nowhere. Fills `out` while whole walks fit, and returns how many did.
    mass: blank.
    """
    directory, first_edge, targets = graph
    ends, entities, probability = out
    nodes, one = len(trie.parent), np.uint64(1)
    widest = 32 * directory.shape[1] + 1
    groups, holders = np.empty(widest, np.uint32), np.empty(widest, np.uint32)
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
        mass[source] = 1.0  # only entities without mass get listed
        for node in range(1, nodes):
            parent, relation = trie.parent[node], trie.relation[node]
            # Unsigned indices spare numba's check for negative ones.
            count = np.uint64(0)
            if relation < len(directory):
                # No branch on whether an entity has the relation, which could not be predicted.
                for at in range(np.uint64(ends[cell + parent]), np.uint64(ends[cell + parent + 1])):
                    entity = np.uint64(np.uint32(entities[at]))
                    groups[count], exists = _group_of(
                        directory[np.uint32(relation), entity >> np.uint64(5)], entity
                    )
                    holders[count] = at
                    count += exists
            if count:
                hiding = parent == 0 and relation == hidden_relation and hidden[query] >= 0
                unseen = hidden[query] if hiding else source
                # Seen from its far end, the hidden edge would thin out the others, and give itself away.
                far_end = hidden[query] if relation == hidden_relation ^ 1 else -1
                mass[unseen] = 1.0
                start = size
                for i in range(count):
                    first, last = first_edge[groups[i]], first_edge[groups[i] + one]
                    held = probability[holders[i]]
                    fan_out = last - first - hiding - (entities[holders[i]] == far_end)
                    if fan_out <= 0 or fan_out > breadth * held:
                        continue
                    if size + last - first > len(entities):
                        for at in range(start, size):
                            mass[entities[at]] = 0.0
                        mass[unseen] = mass[source] = 0.0
                        return query
                    share = held / np.float32(fan_out)
                    for edge in range(np.uint64(first), np.uint64(last)):
                        target = np.uint32(targets[edge])
                        before = mass[target]
                        mass[target] = before + share
                        entities[np.uint64(size)] = target
                        size += before == 0
                for at in range(np.uint64(start), np.uint64(size)):
                    probability[at] = mass[np.uint32(entities[at])]
                    mass[np.uint32(entities[at])] = 0.0
                mass[unseen] = 0.0
                mass[source] = 1.0
            ends[cell + node + 1] = size
        mass[source] = 0.0
    return len(sources)
