"""Fitting what validation needs, on true links and on made-up mistakes."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array, ids, rows_among
from kbsparql.graph.editable import EditableGraph
from kbsparql.graph.links import LinkGraph
from kbsparql.model import mistakes, suspicion
from kbsparql.model.families import Families
from kbsparql.model.holdout import Fold
from kbsparql.model.inspector import SIGNS, Inspector, tasks_of
from kbsparql.model.norms import Norms
from kbsparql.model.reference import Reference
from kbsparql.parallel import Workers, progress, random_stream

_TRUE, _OWN, _HELD_OUT, _OF_A_NEWCOMER = range(-4, 0)
_SWAPPED = suspicion.Manner(30.0, 0.5)
_GROSS = suspicion.Manner(3.0, 1.0)
_FITS = 3  # far from the true links, one network's score is much a matter of its start
_SUSPECT = -1.0  # log-odds
_ROUNDS = 3, 12  # the fewest and the most
_REPLACED_SHARE = 0.04  # of the links, in a round: more would make it another graph
_NEWCOMERS_SHARE = 0.03
_BESIDE_PER_REPLACED = 0.1
_OWN_PER_HELD_OUT = 2


class _Examples(NamedTuple):
    """kinds: that of a mistake, or a negative one for a true link. Of those, only _TRUE ones are fitted."""

    signs: Array
    kinds: Array
    predicates: Array


class _Stage:
    def __init__(self, graph: LinkGraph, usable: Array, reserved: Array, seed: int, workers: Workers) -> None:
        """reserved: the links that the networks must not see."""
        self._graph, self._usable, self._seed, self._workers = graph, usable, seed, workers
        self._free = np.flatnonzero(usable & ~rows_among(graph.links, reserved))
        self.inspector, self.most_replaced = Inspector(graph), int(_REPLACED_SHARE * len(graph.links)) + 1

    def examples(self, graph: EditableGraph, families: Families, links: Array, kinds: Array) -> _Examples:
        signs, tasks = np.zeros((len(links), SIGNS), np.float32), tasks_of(links)
        inspect = functools.partial(self.inspector.inspect, graph, families)
        for rows, found in zip(
            tasks, self._workers.stream(inspect, [links[it] for it in tasks]), strict=True
        ):
            signs[rows] = found.signs
        return _Examples(signs, kinds, links[:, 1])

    def round(self, number: int, families: Families, size: int) -> _Examples:
        """Some links give way to mistakes, a few get one beside them, and some entities become newcomers."""
        graph, links, random = self._graph, self._graph.links, random_stream(self._seed, "mistakes", number)
        kept, lost = mistakes.newcomers(
            graph, min(int(_NEWCOMERS_SHARE * graph.entity_count), size // 8) + 1, random
        )
        rest = random.permutation(self._free[~np.isin(self._free, np.append(kept, lost))])
        replaced, true = np.split(rest, [min(size, self.most_replaced, len(rest) // 2)])
        edited, kept, true = self.inspector.editable(), kept[self._usable[kept]], true[:size]
        edited.change(links[np.append(lost, replaced)], links[:0])
        is_fitted = number % 3 == 0  # most newcomers are needed for their reference
        beside = np.append(
            true[: int(_BESIDE_PER_REPLACED * len(replaced))], kept[: len(kept) // 2 * is_fitted]
        )
        wrong, kinds = mistakes.mistakes(
            graph, links[np.append(replaced, beside)], links[self._usable, 1], random
        )
        of_true = np.repeat([_TRUE if is_fitted else _OF_A_NEWCOMER, _TRUE], [len(kept), len(true)])
        return self.examples(
            edited, families, np.vstack([links[kept], links[true], wrong]), np.append(of_true, kinds)
        )


def _suspicion(signs: Array, kinds: Array, seed: int, is_gross: bool) -> suspicion.Suspicion:
    manner, random = _GROSS if is_gross else _SWAPPED, random_stream(seed, "suspicion", is_gross)

    def fit(is_true: Array, is_wrong: Array) -> suspicion.Suspicion:
        return suspicion.fit(signs[is_true | is_wrong], is_wrong[is_true | is_wrong], manner, random)

    is_true, is_wrong = kinds == _TRUE, (kinds >= 0) & ((kinds >= mistakes.FIRST_GROSS) == is_gross)
    if is_gross:
        # The graph's own misstated links would teach that their like is usual, so suspects are left out.
        is_true &= fit(is_true, kinds >= mistakes.FIRST_MISSTATED).of(signs) < _SUSPECT
    return suspicion.mean_of([fit(is_true, is_wrong) for _ in range(_FITS)])


def fit_norms(
    graph: LinkGraph,
    usable: Array,
    folds: Sequence[Fold],
    final: Families,
    most: int,
    seed: int,
    workers: Workers,
) -> Norms:
    """usable: a mask of the links that could have been held out. most: how many the effort holds out."""
    # A small graph has all its links held out in turn, and must spare some for the networks.
    share = min(1.0, 0.6 * np.count_nonzero(usable) / sum(len(fold.links) for fold in folds))
    held = [
        random_stream(seed, "reserved").permutation(it.links)[: math.ceil(share * len(it.links))]
        for it in folds
    ]
    stage = _Stage(graph, usable, np.vstack(held), seed, workers)
    whole, rounds = stage.inspector.editable(), int(np.clip(math.ceil(most / stage.most_replaced), *_ROUNDS))
    parts = [
        stage.examples(whole, fold.families, links, np.full(len(links), _HELD_OUT))
        for fold, links in zip(folds, held, strict=True)
    ]
    own = graph.links[
        random_stream(seed, "own").permutation(np.flatnonzero(usable))[: _OWN_PER_HELD_OUT * most]
    ]
    parts.append(stage.examples(whole, final, own, np.full(len(own), _OWN)))
    parts += (
        stage.round(number, final, most // rounds) for number in progress("Mistakes", items=range(rounds))
    )
    signs, kinds, predicates = map(np.concatenate, zip(*parts, strict=True))

    swapped, gross = workers.map(functools.partial(_suspicion, signs, kinds, seed), [False, True])

    def reference(kind: int) -> Reference:
        rows = kinds == (kind if kind in kinds else _HELD_OUT)
        return Reference(
            ids(predicates[rows]), np.column_stack([swapped.of(signs[rows]), gross.of(signs[rows])])
        )

    counts = ids(np.bincount(graph.links[usable, 1], minlength=graph.predicate_count))
    is_new = np.bincount(graph.links[:, ::2].ravel(), minlength=graph.entity_count) == 0
    references = reference(_OWN), reference(_HELD_OUT), reference(_OF_A_NEWCOMER)
    return Norms((swapped, gross), references, counts, is_new, graph.links[:0])
