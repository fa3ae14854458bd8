"""From a snapshot to a trained model, within a time limit or resuming where a killed run ended."""

import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial

from kbsparql.core.arrays import Array
from kbsparql.features.settings import EFFORTS, Effort
from kbsparql.graph.evidence import reverse
from kbsparql.graph.snapshot import Snapshot
from kbsparql.journal import Journal
from kbsparql.model.digest import training_digest
from kbsparql.model.norms import Norms
from kbsparql.model.predictor import Predictor
from kbsparql.model.scope import tell_what_is_used, to_predict
from kbsparql.model.time_limit import best_in_time
from kbsparql.model.trained import Trained
from kbsparql.model.training import Training
from kbsparql.options import TrainingOptions
from kbsparql.parallel import Workers
from kbsparql.terms import TermLike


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
