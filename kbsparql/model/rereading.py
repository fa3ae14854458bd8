"""Putting a model's weights to work on a source's present triples."""

from dataclasses import replace
from functools import cache

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, complete_rows
from kbsparql.features.fold_in import folded_in
from kbsparql.graph.counterparts import class_counterparts, counterparts
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.term_index import Texts
from kbsparql.model.ranker import Ranker
from kbsparql.model.trained import Trained


def reading(model: Trained, snapshot: Snapshot) -> Trained:
    """The same weights on another graph, made by `snapshot_like`. New entities are folded in."""
    old, ranker = model.snapshot, model.predictor.ranker
    if same := snapshot.sharing_graph_of(old):
        return replace(model, snapshot=same, predictor=replace(model.predictor, constraints=same.constraints))
    before = counterparts(old, snapshot)
    snapshot = _with_blank_nodes_followed(old, snapshot, before)
    # An entity that had only literals learned nothing from links, so with its first it is as good as new.
    learned = np.where(_is_linked(snapshot) & ~_is_linked(old)[before], NOBODY, before)
    factors = folded_in(ranker.families.factors, old.graph, snapshot.graph, learned, model.options.seed)
    predictor = replace(
        model.predictor,
        ranker=Ranker(snapshot.graph, replace(ranker.families, factors=factors), ranker.vote),
        constraints=snapshot.constraints,
        restatements=snapshot.restatements,
    )
    earlier, links = model.norms, (old.links, snapshot.links)
    norms = cache(lambda: earlier().carried_over(*links, before)) if earlier else None
    return replace(model, snapshot=snapshot, predictor=predictor, norms=norms)


def _is_linked(snapshot: Snapshot) -> Array:
    is_linked = np.zeros(len(snapshot.entities), bool)
    is_linked[snapshot.links[:, ::2]] = True
    return is_linked


def _with_blank_nodes_followed(old: Snapshot, new: Snapshot, before: Array) -> Snapshot:
    """The negatives and the type columns come from training, and name blank nodes by the labels of then."""

    def now(earlier: Array) -> Array:
        # The spare last place takes the entities that are new, and then answers for NOBODY.
        numbers = np.full(len(old.entities) + 1, NOBODY, np.int32)
        numbers[earlier] = np.arange(len(earlier))
        numbers[NOBODY] = NOBODY
        return numbers

    negatives, keys = old.negatives.copy(), list(old.classes.keys)
    negatives[:, ::2] = now(before)[negatives[:, ::2]]
    if blank := [column for column, key in enumerate(keys) if key.startswith("_:")]:
        entities = now(class_counterparts(old, new, before))[old.graph.classes[blank]]
        for column, entity in zip(blank, entities.tolist(), strict=True):
            keys[column] = "_:" if entity == NOBODY else new.entities.keys[entity]
    # The keys keep the order of the columns. They are listed, never searched.
    return replace(new, negatives=complete_rows(negatives), classes=replace(old.classes, keys=Texts.of(keys)))
