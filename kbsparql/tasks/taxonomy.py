"""A hierarchy of concepts, from the clusters in a latent space."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kbsparql import terms
from kbsparql.core.arrays import Array
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model.clusters import Cluster, clusters
from kbsparql.parallel import Workers
from kbsparql.tasks.traits import Name, Traits

_LEAST_SIZE = 3
_LEAST_SHARE = 0.005
_SHARP = 0.7  # how well a name must tell a group of clusters from the others


class Concept(NamedTuple):
    """id: its place in the tree, such as 2.1. parent: the id of the one above it.

    share: of its members, those that its label is true of. share_elsewhere: of its parent's other members.
    members: including those of the concepts below it, the most typical first.
    """

    id: str
    parent: str | None
    label: str
    size: int
    share: float
    share_elsewhere: float
    members: list[terms.Entity]


def concepts(
    snapshot: Snapshot,
    directions: Array,
    among: Array,
    depth: int,
    min_size: int | None,
    seed: int,
    workers: Workers,
) -> list[Concept]:
    """Each before those below it, and larger ones first. among: a mask of the entities to cluster."""
    entities = np.flatnonzero(among & directions.any(axis=1))
    points, traits = directions[entities], Traits(snapshot)
    least = min_size or max(_LEAST_SIZE, round(_LEAST_SHARE * len(entities)))
    as_terms = list(map(snapshot.names.subject_term, entities.tolist()))

    def unites(name: Name, group: Cluster) -> bool:
        """A large part must not lend its name to a small one that only lies near it."""
        return name.share - name.share_elsewhere >= _SHARP and all(
            np.isin(entities[valley.members], name.true_of).mean() >= 0.5 for valley in group.valleys()
        )

    def nameable(found: list[Cluster], within: Array) -> Iterator[tuple[Cluster, Name]]:
        """A cluster that nothing in the graph sets apart is no concept, though its parts may be."""
        for cluster in found:
            name = traits.name(entities[cluster.members], entities[within])
            if name and (cluster.is_valley or unites(name, cluster)):
                yield cluster, name
            else:
                yield from nameable(cluster.children, within)

    def distinct(found: list[Cluster], within: Array) -> Iterator[tuple[Cluster, Name]]:
        """Clusters that would have the same label become the parts of one."""
        by_label = defaultdict(list)
        for cluster, name in nameable(found, within):
            by_label[name.label].append((cluster, name))
        for same in by_label.values():
            if len(same) == 1:
                yield same[0]
            else:
                parts = [cluster for cluster, _ in same]
                whole = Cluster(np.sort(np.concatenate([it.members for it in parts])), parts)
                yield from nameable([whole], within)

    def below(parent: str | None, found: list[Cluster], within: Array, levels: int) -> Iterator[Concept]:
        named = sorted(distinct(found, within), key=lambda it: -len(it[0].members)) if levels else []
        for number, (cluster, name) in enumerate(named, 1):
            id, members = f"{parent}.{number}" if parent else str(number), cluster.members
            typical = members[np.argsort(-points[members] @ points[members].mean(axis=0), kind="stable")]
            shown = [as_terms[at] for at in typical.tolist()]
            yield Concept(id, parent, name.label, len(members), name.share, name.share_elsewhere, shown)
            yield from below(id, cluster.children, members, levels - 1)

    tree = workers.run(lambda: clusters(points, depth, least, seed))
    return list(below(None, tree, np.arange(len(entities)), depth))
