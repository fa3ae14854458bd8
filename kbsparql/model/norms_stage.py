"""Fitting what validation needs, on the held-out links and on made-up mistakes."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array, ids
from kbsparql.graph.editable import EditableGraph
from kbsparql.graph.links import LinkGraph
from kbsparql.model import mistakes, suspicion
from kbsparql.model.families import Families
from kbsparql.model.holdout import Fold
from kbsparql.model.inspector import SIGNS, Inspector, tasks_of
from kbsparql.model.norms import Norms
from kbsparql.model.reference import Reference
from kbsparql.model.suspicion import Suspicion
from kbsparql.parallel import Workers, random_stream

_TRUE, _HELD_OUT, _OF_A_NEWCOMER = range(-3, 0)
_SWAPPED = suspicion.Manner(10.0, 0.2)  # what matters is the few true links that look worst
_GROSS = suspicion.Manner(3.0, 1.0)
_PARTS = 3
_ROUNDS = 4
_REPLACED_SHARE = 0.04  # of the links, in a round: more would make it another graph
_NEWCOMERS_SHARE = 0.03
_MISTAKES_PER_HELD_OUT = 0.5


class _Examples(NamedTuple):
    """kinds: that of a mistake, or a negative one for a true link.

    origins: the link that each is, or was made from."""

    signs: Array
    kinds: Array
    origins: Array


class _Stage:
    def __init__(self, graph: LinkGraph, usable: Array, seed: int, workers: Workers) -> None:
        self._graph, self._usable, self._seed, self._workers = graph, usable, seed, workers
        self.inspector = Inspector(graph)

    def signs(self, graph: EditableGraph, families: Families, links: Array) -> Array:
        out, tasks = np.zeros((len(links), SIGNS), np.float32), tasks_of(links)
        inspect = functools.partial(self.inspector.inspect, graph, families)
        for rows, found in zip(
            tasks, self._workers.stream(inspect, [links[it] for it in tasks]), strict=True
        ):
            out[rows] = found.signs
        return out

    def rounds(self, families: Families, budget: int, true_budget: int) -> Iterator[_Examples]:
        """In each, some links give way to mistakes, others get one beside them, and some entities are new."""
        graph, links, usable = self._graph, self._graph.links, np.flatnonzero(self._usable)
        size = min(int(_REPLACED_SHARE * len(usable)) + 1, budget * 2 // 3 // _ROUNDS)
        for number in range(_ROUNDS):
            random, edited = random_stream(self._seed, "mistakes", number), self.inspector.editable()
            count = min(int(_NEWCOMERS_SHARE * graph.entity_count), size // 8) + 1
            kept, lost = mistakes.newcomers(graph, count, random)
            rest = random.permutation(np.setdiff1d(usable, np.union1d(kept, lost)))
            replaced, beside, true = np.split(rest, [size, size * 3 // 2])
            edited.change(links[np.append(lost, replaced)], links[:0])
            kept, true = kept[self._usable[kept]], true[: true_budget // _ROUNDS]
            origins = links[np.concatenate([replaced, beside, kept[::2]])]
            wrong, kinds, made_from = mistakes.mistakes(graph, origins, links[usable, 1], random)
            right = links[np.append(kept, true)]
            yield _Examples(
                self.signs(edited, families, np.vstack([right, wrong])),
                np.append(np.repeat([_OF_A_NEWCOMER, _TRUE], [len(kept), len(true)]), kinds),
                np.vstack([right, origins[made_from]]),
            )


def _cross_fitted(
    examples: _Examples, seed: int, workers: Workers
) -> tuple[tuple[Suspicion, Suspicion], Array]:
    """The two suspicions, and each example's scores from the parts of them that did not see its origin."""
    origin = np.unique(examples.origins, axis=0, return_inverse=True)[1]
    left_out, is_true = (
        random_stream(seed, "norms").integers(_PARTS, size=len(origin))[origin],
        examples.kinds < 0,
    )

    def fit(task: tuple[bool, int]) -> Suspicion:
        is_gross, part = task
        used = (left_out != part) & (is_true | ((examples.kinds >= mistakes.FIRST_GROSS) == is_gross))
        manner, random = _GROSS if is_gross else _SWAPPED, random_stream(seed, "norms", *task)
        return suspicion.fit(examples.signs[used], ~is_true[used], manner, random)

    tasks, scores = list(itertools.product((False, True), range(_PARTS))), np.zeros((len(origin), 2))
    fitted = workers.map(fit, tasks, "Learning what is suspicious")
    for (is_gross, part), own in zip(tasks, fitted, strict=True):
        scores[left_out == part, int(is_gross)] = own.of(examples.signs[left_out == part])
    return (Suspicion.mean(fitted[:_PARTS]), Suspicion.mean(fitted[_PARTS:])), scores


def fit_norms(
    graph: LinkGraph, usable: Array, folds: Sequence[Fold], most: int, seed: int, workers: Workers
) -> Norms:
    """usable: a mask of the links that could have been held out. most: how many the effort holds out."""
    stage, held = _Stage(graph, usable, seed, workers), np.vstack([fold.links for fold in folds])
    whole, budget = stage.inspector.editable(), int(_MISTAKES_PER_HELD_OUT * most)
    signs = np.vstack([stage.signs(whole, fold.families, fold.links) for fold in folds])
    made = stage.rounds(folds[-1].families, budget, max(budget - len(held), budget // 4))
    parts = [_Examples(signs, np.full(len(held), _HELD_OUT), held), *made]
    examples = _Examples(*map(np.concatenate, zip(*parts, strict=True)))
    suspicions, scores = _cross_fitted(examples, seed, workers)

    def reference(kind: int) -> Reference:
        rows = examples.kinds == (kind if kind in examples.kinds else _HELD_OUT)
        return Reference(ids(examples.origins[rows, 1]), scores[rows])

    counts = ids(np.bincount(graph.links[usable, 1], minlength=graph.predicate_count))
    is_new = np.bincount(graph.links[:, ::2].ravel(), minlength=graph.entity_count) == 0
    return Norms(suspicions, reference(_HELD_OUT), reference(_OF_A_NEWCOMER), counts, is_new)
