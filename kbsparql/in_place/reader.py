"""Pulling what some questions need, and putting a model's weights to work on it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kbsparql.features.factors import Factors
from kbsparql.graph.evidence import Path
from kbsparql.graph.region import Region, Walks
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.term_index import TermIndex
from kbsparql.in_place.anchored import AnchoredRanker
from kbsparql.model.families import Families
from kbsparql.model.in_place_record import Anchor
from kbsparql.model.ranker import Ranker
from kbsparql.model.trained import Trained
from kbsparql.model.vote import Vote
from kbsparql.store.lookups import Link, Lookups


def no_factors(snapshot: Snapshot) -> Factors:
    entities, relations = len(snapshot.entities), 2 * len(snapshot.predicates)
    return Factors(np.zeros((entities, 0), np.float32), np.zeros((relations, 0, 0), np.float32))


def judged(lookups: Lookups, predicates: Sequence[str]) -> tuple[list[Link], list[Link]]:
    """The triples of these predicates that the store records as true, and as false."""
    reviews = [
        ((it.subject.value, it.predicate.value, it.object.value), accepted)  # type: ignore[union-attr]
        for it, accepted in lookups.asker.reviews().items()
        if it.predicate.value in predicates and str(it.object).startswith("<")
    ]
    true, false = ([link for link, accepted in reviews if accepted == kind] for kind in (True, False))
    return sorted(true), sorted(false + [link for key in predicates for link in lookups.denied(key)])


class Reader:
    """schema: a snapshot without links. uses_types: whether to pull those of every entity."""

    def __init__(
        self,
        region: Region,
        schema: Snapshot,
        families: Families,
        anchors: dict[int, Anchor],
        uses_types: bool,
    ) -> None:
        self.region, self.schema, self._uses_types = region, schema, uses_types
        self._families, self._anchors = families, anchors
        region.include(key for anchor in anchors.values() for key in anchor.pool)

    def walks(self, relation: int, sources: Sequence[str], answers: Sequence[str] | None = None) -> Walks:
        return Walks(relation, self.paths(relation), sources, answers)

    def paths(self, relation: int) -> Sequence[Path]:
        return self._families.path_models[relation].paths

    def follow(self, walks: Sequence[Walks]) -> None:
        self.region.follow(self.schema.predicates, walks, self._families.breadth)
        if self._uses_types:
            self.region.pull_types(self.schema.conventions)

    def pull_around(self, links: Iterable[Link]) -> None:
        """All that it takes to judge these triples, stated or not."""
        walks, links = [], sorted(set(links))
        # Between two hubs, neither end's answers would show the link.
        self.region.add(list(self.region.lookups.stated(links)))
        for key in sorted({link[1] for link in links}):
            subjects, _, objects = zip(*(link for link in links if link[1] == key), strict=True)
            relation = 2 * self.schema.predicates.find(key)
            walks += [self.walks(relation, subjects, objects), self.walks(relation + 1, objects, subjects)]
        self.follow(walks)

    def ranker(self, snapshot: Snapshot, vote: Vote) -> AnchoredRanker:
        families = replace(self._families, factors=no_factors(snapshot))
        return AnchoredRanker(snapshot, families, vote, self._anchors)

    def model_on(self, model: Trained, snapshot: Snapshot) -> Trained:
        return _on(model, snapshot, self.ranker(snapshot, model.predictor.ranker.vote))


def _on(model: Trained, snapshot: Snapshot, ranker: Ranker) -> Trained:
    predictor = replace(
        model.predictor, ranker=ranker, constraints=snapshot.constraints, restatements=snapshot.restatements
    )
    return replace(model, snapshot=snapshot, predictor=predictor)


def without_links(model: Trained, schema: Snapshot) -> Trained:
    """As it is kept. The region is dropped, so that nothing can take it for the graph."""
    # Kernels take no graph without entities.
    entities = TermIndex.of({*schema.entities.keys, schema.conventions.type_predicate})
    kept = replace(schema, entities=entities, sizes=schema.links[:0])
    kept = replace(kept, negatives=kept.rows_of(schema.keys_of(schema.negatives)))
    ranker = model.predictor.ranker
    return _on(
        model, kept, Ranker(kept.graph, replace(ranker.families, factors=no_factors(kept)), ranker.vote)
    )
