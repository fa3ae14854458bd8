"""A trained model, with the graph that it reads."""

import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

from kbsparql.core.arrays import Array
from kbsparql.errors import UnknownTermError
from kbsparql.features.settings import EFFORTS, Effort
from kbsparql.graph.evidence import reverse
from kbsparql.graph.names import Names
from kbsparql.graph.snapshot import Snapshot
from kbsparql.journal import Journal
from kbsparql.model.closeness import Closeness
from kbsparql.model.digest import training_digest
from kbsparql.model.in_place_record import InPlace
from kbsparql.model.inspector import Inspector
from kbsparql.model.norms import Norms
from kbsparql.model.predictor import Predictor
from kbsparql.model.recall import Recall
from kbsparql.model.scope import tell_what_is_used, to_predict
from kbsparql.model.time_limit import best_in_time
from kbsparql.model.training import Training
from kbsparql.options import TrainingOptions
from kbsparql.parallel import Shared, Workers
from kbsparql.terms import TermLike


@dataclass(frozen=True)
class Trained(Shared):
    """held_out: a `records.HELD_OUT` record for each link that training tried the model on.

    in_place: if it was trained so. Its snapshot then holds no links, or those pulled for one question,
    and it has no norms.
    norms: fitted when they are first needed, for validating or saving.
    """

    snapshot: Snapshot
    predictor: Predictor
    held_out: Array
    options: TrainingOptions
    in_place: InPlace | None = None
    norms: Callable[[], Norms] | None = None

    def __getstate__(self) -> dict[str, Any]:
        norms = self.norms and self.norms()
        return super().__getstate__() | {"norms": norms and (lambda: norms)}

    @property
    def names(self) -> Names:
        return self.snapshot.names

    @cached_property
    def recall(self) -> Recall:
        return Recall(self.predictor)

    @cached_property
    def inspector(self) -> Inspector:
        return Inspector(self.snapshot.graph)

    @cached_property
    def closeness(self) -> Closeness:
        return Closeness(self.snapshot, self.predictor.ranker.families.factors.A)

    def predicted(self, given: TermLike) -> int:
        """The number of a predicate that the model predicts. Raises UnknownTermError."""
        predicate = self.names.predicate(given)
        if not self.predictor.predicts(predicate):
            raise UnknownTermError(
                f"The model does not predict {given}. Train it again, and name it with --predicate."
            )
        return predicate

    def triple(self, subject: TermLike, predicate: TermLike, object: TermLike) -> tuple[int, int, int]:
        return self.names.subject(subject), self.predicted(predicate), self.names.entity(object)


def train(
    snapshot: Snapshot,
    predicates: Iterable[TermLike] | None,
    options: TrainingOptions,
    workers: Workers,
    deadline: float | None = None,
) -> Trained:
    """deadline: the `time.monotonic()` by which to be done."""
    numbers = to_predict(snapshot, predicates)
    tell_what_is_used(snapshot, numbers if predicates is None else None)

    def fit(effort: Effort, workers: Workers) -> tuple[Predictor, Array, Callable[[], Norms]]:
        predictor, held_out, fit_norms = Training(snapshot, numbers, options, effort, workers).run()
        # A long training keeps its parts until this last one is done too.
        if deadline is not None or (workers.journal and workers.journal.is_in_use):
            norms = fit_norms(workers)
            return predictor, held_out, lambda: norms

        def later() -> Norms:
            with workers.until(math.inf) as own:
                return fit_norms(own)

        return predictor, held_out, cache(later)

    if deadline is None:
        workers.journal = journal = Journal(partial(training_digest, snapshot, numbers, options))
        try:
            fitted = fit(EFFORTS[options.effort], workers)
        finally:
            workers.journal = None
        journal.clear()
    else:
        fitted, effort = best_in_time(fit, options.effort, deadline, workers)
        options = replace(options, effort=effort)
    model = Trained(snapshot, *fitted[:2], options, norms=fitted[2])
    _notice_idle_paths(model)
    return model


def _notice_idle_paths(model: Trained) -> None:
    families, names = model.predictor.ranker.families, model.names
    weighed = {path for part in families.path_models.values() for path in part.paths}
    for path, text in names.given_paths.items():
        if weighed.isdisjoint([path, reverse(path)]):
            logging.getLogger(__name__).warning(
                f"The path {names.shortened(text)} got no weight for any predicate. It adds nothing to the "
                f"other evidence, or mostly leads to over {families.breadth:,.0f} entities."
            )
