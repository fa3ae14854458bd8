"""Finding the entities that are likely the same."""

import logging
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from pyoxigraph import NamedNode

from kbsparql import terms
from kbsparql.core.arrays import Array
from kbsparql.errors import UsageError
from kbsparql.graph.descriptions import Descriptions
from kbsparql.graph.identities import Identities, pair_keys
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.things import are_disjoint, things
from kbsparql.model.resolver import Resolver
from kbsparql.model.same_odds import LEAST_DENIED, LEAST_SAME
from kbsparql.parallel import Workers
from kbsparql.tasks.statement import Duplicate, Thresholds

log = logging.getLogger(__name__)

SAME_AS = NamedNode(terms.SAME_AS)


class Resolution:
    """snapshot: of the graph `without_identities`. reviews: by triple, whether it was accepted."""

    def __init__(
        self,
        raw: RawGraph,
        snapshot: Snapshot,
        reviews: dict[Any, bool],
        space: Callable[[], Array],
        workers: Workers,
    ) -> None:
        self._snapshot, self._known = snapshot, Identities.of(raw, snapshot.entities, reviews)
        self.resolver = Resolver(
            Descriptions.of(raw, snapshot), things(snapshot), self._known, space, workers
        )

    def thresholds(self, given: Thresholds) -> Thresholds:
        """With the default for what can be measured here. Raises UsageError."""
        odds, known = self.resolver.odds, self.resolver.known_same
        if odds:
            log.info(
                f"Calibrated on {known:,} pair(s) that are known to be the same. If those are only the "
                "obvious ones, --min-similarity 0.5 lists more."
            )
            return given.or_default(is_calibrated=True)
        why = (
            f"{known:,} pair(s) of similar entities are known to be the same, and a confidence needs "
            f"{LEAST_SAME}. If they come from reviews, it needs {LEAST_DENIED} rejected ones too."
        )
        if given.confidence is not None:
            raise UsageError(f"--min-confidence cannot apply: {why} Use --min-similarity.")
        log.info(f"The similarities rank the pairs, and are no probabilities: {why}")
        return given.or_default(is_calibrated=False)

    def duplicates(
        self, least: Thresholds, among: Array | None, limit: int | None
    ) -> tuple[list[Duplicate], int]:
        """Best first, and how many were left out for their blank nodes. among: a mask of the entities."""
        resolver, known, snapshot = self.resolver, self._known, self._snapshot
        pairs = resolver.pairs[~known.are_same(resolver.pairs) & ~known.are_apart(resolver.pairs)]
        pairs = pairs if among is None else pairs[among[pairs].all(axis=1)]
        similarity = resolver.similarity(pairs)
        score = resolver.confidence(resolver.odds, pairs) if resolver.odds else similarity
        kept = np.flatnonzero((similarity >= (least.similarity or 0)) & (score >= (least.confidence or 0)))
        kept = kept[~are_disjoint(snapshot, pairs[kept])]
        kept = kept[np.argsort(-score[kept], kind="stable")]
        is_blank = np.isin(pairs[kept], snapshot.entities.starting_with("_:")).any(axis=1)
        kept = kept[~is_blank]
        # One link joins an entity to all that are known to be the same as the other.
        kept = kept[np.sort(np.unique(pair_keys(known.thing[pairs[kept]]), return_index=True)[1])][:limit]
        term = cast(Callable[[int], NamedNode], snapshot.names.entity_term)
        rows = (
            pairs[kept].tolist(),
            score[kept].tolist(),
            similarity[kept].tolist(),
            resolver.evidence(pairs[kept]),
        )
        found = [
            Duplicate(term(one), SAME_AS, term(other), confidence if resolver.odds else None, alike, evidence)
            for (one, other), confidence, alike, evidence in zip(*rows, strict=True)
        ]
        if left_out := int(is_blank.sum()):
            log.warning(f"{left_out:,} likely duplicate(s) were left out, since they involve blank nodes.")
        return found, left_out
