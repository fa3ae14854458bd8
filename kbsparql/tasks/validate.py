"""Judging a graph's own triples, or a change to it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import scipy
from pyoxigraph import Triple

from kbsparql.core.arrays import Array, complete_rows, rows_among
from kbsparql.graph.names import Names
from kbsparql.model.inspector import tasks_of
from kbsparql.model.trained import Trained
from kbsparql.options import check_share, check_whole
from kbsparql.parallel import Workers
from kbsparql.tasks import objections
from kbsparql.tasks.findings import DEFAULT_ALPHA, Finding, Validation
from kbsparql.tasks.scene import JUDGED, UNJUDGED, Scene, Verdicts

_RUN_RATE = 0.02
"""The chance that a run of true triples fails."""

_LENIENCE = 5  # the triples of a change are alike, so their false alarms come together
_BY_CHANCE = 0.001
_MOST_WITH_PATHS = 1000


@dataclass(frozen=True)
class Standard:
    """alpha: the false-alarm rate per triple. each: fail on any finding, whatever the size of the run.

    top: how many findings to describe beyond those that fail, or None for all. exceptions: accepted triples.
    with_paths: give the worst findings their `evidence`, which costs as much as judging dozens of triples.
    """

    alpha: float = DEFAULT_ALPHA
    each: bool = False
    top: int | None = None
    exceptions: Collection[Triple] = ()
    with_paths: bool = True

    def __post_init__(self) -> None:
        check_share("alpha", self.alpha)
        check_whole("top", 0 if self.top is None else self.top, 0)


def _are_too_many(doubtful: int, judged: int, alpha: float) -> bool:
    return doubtful > 0 and scipy.special.bdtrc(doubtful - 1, judged, min(_LENIENCE * alpha, 1)) <= _BY_CHANCE


class Checker:
    """Judges triples in a model's graph, and follows the changes that it is told of.

    A call costs in proportion to the triples that it is given. One thread at a time may use it.
    """

    def __init__(self, model: Trained, shown: Names | None = None) -> None:
        """shown: has the labels of entities that the model lacks, for the reasons."""
        self._scene = Scene(model, shown)

    def apply(self, added: Iterable[Triple], removed: Iterable[Triple] = ()) -> None:
        """removed: triples that no graph of the source holds any longer."""
        self._scene.graph.change(self._links(removed), self._links(added))

    def check(
        self,
        added: Iterable[Triple],
        removed: Iterable[Triple],
        standard: Standard,
        workers: Workers | None = None,
    ) -> Validation:
        """Judge the added triples in the graph as it would be, and leave it as it is."""
        links, status = self._scene.links_of(dict.fromkeys(added))
        with self._changed(self._links(removed), complete_rows(links)):
            return self._report(links, self._scene.verdicts(links, status, workers), standard, workers)

    def judge(
        self, triples: Iterable[Triple], standard: Standard, workers: Workers | None = None
    ) -> Validation:
        """Judge each triple in the graph as it is, whether that states it or not."""
        links, status = self._scene.links_of(dict.fromkeys(triples))
        return self._report(links, self._scene.verdicts(links, status, workers), standard, workers)

    def p_values(self, triples: Sequence[Triple], workers: Workers | None = None) -> Array:
        """As for `judge`. NaN for a triple that cannot be judged."""
        return self._scene.verdicts(*self._scene.links_of(triples), workers).p_value

    def audit(self, standard: Standard, workers: Workers | None = None) -> Validation:
        """Judge all of the model's own triples."""
        scene, links = self._scene, self._scene.model.snapshot.links
        return self._report(links, scene.verdicts(links, scene.statuses(links), workers), standard, workers)

    def _links(self, triples: Iterable[Triple]) -> Array:
        return complete_rows(self._scene.links_of(triples)[0])

    @contextmanager
    def _changed(self, removed: Array, added: Array) -> Iterator[None]:
        gone, come = self._scene.graph.change(removed, added)
        try:
            yield
        finally:
            self._scene.graph.change(come, gone)

    def _report(
        self, links: Array, verdicts: Verdicts, standard: Standard, workers: Workers | None
    ) -> Validation:
        counts, p_value = np.bincount(verdicts.status, minlength=len(UNJUDGED)).tolist(), verdicts.p_value
        under = np.flatnonzero(p_value <= standard.alpha)
        doubtful = under[~rows_among(links[under], self._links(standard.exceptions))] if len(under) else under
        is_far_out = verdicts.rarity * counts[JUDGED] <= max(_RUN_RATE, standard.alpha)
        fails = is_far_out | standard.each | _are_too_many(len(doubtful), counts[JUDGED], standard.alpha)
        # Between equal p-values, and among those that are far out, the rarity tells which is worse.
        shown = doubtful[np.lexsort((verdicts.rarity[doubtful], np.where(is_far_out, 0, p_value)[doubtful]))]
        if standard.top is not None:
            shown = shown[: max(standard.top, np.count_nonzero(fails[shown]))]

        def describe(rows: Array) -> list[tuple[int, Finding]]:
            own, with_paths = shown[rows], standard.with_paths & (rows < _MOST_WITH_PATHS)
            found = objections.findings(self._scene, links[own], p_value[own], fails[own], with_paths)
            return list(zip(rows, found, strict=True))

        tasks = tasks_of(links[shown])
        described = workers.map(describe, tasks, "Collecting evidence") if workers else map(describe, tasks)
        by_rank = dict(pair for part in described for pair in part)
        return Validation(
            standard.alpha,
            counts[JUDGED],
            {reason: count for reason, count in zip(UNJUDGED, counts, strict=True) if reason and count},
            len(doubtful),
            len(under) - len(doubtful),
            [by_rank[place] for place in range(len(shown))],
        )
