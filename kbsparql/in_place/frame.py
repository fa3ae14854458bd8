"""A sample of the entities that a missing link could start from, each with its chance of being drawn.

Entities that already have the predicate would not do: those without it look surer than they are. So
there is also a stratum for the entities that have each first step of the paths.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.graph.evidence import Path
from kbsparql.graph.snapshot import Snapshot
from kbsparql.in_place.anchored import pulled
from kbsparql.store.lookups import Lookups, Way

_LONE_STEPS = 3
_PART_FOR_THE_RELATION = 0.3


@dataclass(frozen=True)
class Frame:
    """sources: in random order. shares: by relation, of the entities that have it and were drawn for it."""

    sources: list[str]
    shares: dict[int, float]

    def chances(self, snapshot: Snapshot) -> Array:
        """Per entity. All strata are cut from one order, so its chance is that of its most generous one."""
        graph = pulled(snapshot)
        chance, shares = np.zeros(graph.entity_count), np.zeros(graph.relation_count)
        shares[list(self.shares)] = list(self.shares.values())
        np.maximum.at(chance, graph.sizes[:, 0], shares[graph.sizes[:, 1]])
        return chance


def frame_of(
    lookups: Lookups,
    schema: Snapshot,
    relation: int,
    paths: Sequence[Path],
    size: int,
    random: np.random.Generator,
) -> Frame:
    steps = [step for step, _ in Counter(path[0] for path in paths if path[0] != relation).most_common()]
    others = [stratum for stratum in (*([it] for it in steps[:_LONE_STEPS]), steps[_LONE_STEPS:]) if stratum]
    parts = np.array([_PART_FOR_THE_RELATION, *((1 - _PART_FOR_THE_RELATION) / len(others) for _ in others)])
    seed, sources, shares = int(random.integers(1 << 30)), set[str](), dict[int, float]()
    for stratum, wanted in zip([[relation], *others], size * parts / parts.sum(), strict=True):
        ways = [Way(schema.predicates.keys[step // 2], bool(step & 1)) for step in stratum]
        share = min(1.0, wanted / max(lookups.source_count(ways), 1))
        sources.update(lookups.sampled_sources(ways, share, seed))
        shares |= dict.fromkeys(stratum, share)
    ordered = sorted(sources)
    return Frame([ordered[i] for i in random.permutation(len(ordered))], shares)
