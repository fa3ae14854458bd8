"""Counting what kinds of entities stand at each end of each predicate."""

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Lists, ids
from kbsparql.core.inspecting import Places
from kbsparql.graph.hierarchy import incidence, reachable
from kbsparql.graph.links import LinkGraph


def places_of(graph: LinkGraph) -> Places:
    """The mark of a class is the relation count plus its entity's number."""
    entities, relations = graph.entity_count, graph.relation_count
    edges = graph.edge_counts
    roles, typing = edges.sign(), 2 * graph.type_predicate
    marks = sparse.hstack([roles, graph.instances], format="csr")
    tally = (roles.T @ marks).tocsr().sorted_indices()
    subclass = incidence(*graph.edges(2 * graph.subclass_predicate), (entities, entities))
    offsets, above = Lists.of_rows(reachable(graph.edges(typing)[1], subclass))
    sizes = [np.bincount(edges.indices, part, relations) for part in (edges.data, None, edges.data == 1)]
    return Places(
        graph.steps,
        entities,
        Lists.of_rows(tally),
        ids(tally.data),
        ids(np.bincount(marks.indices, minlength=marks.shape[1])),
        ids(np.column_stack(sizes)),
        Lists(offsets, above + relations),
        int(typing),
    )
