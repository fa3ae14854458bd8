"""A trained model, with the graph that it reads."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

from kbsparql.core.arrays import Array
from kbsparql.errors import TooLittleDataError, UnknownTermError, UsageError
from kbsparql.features.settings import EFFORTS, Effort
from kbsparql.graph.evidence import reverse
from kbsparql.graph.names import Names
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model.predictor import Predictor
from kbsparql.model.time_limit import best_in_time
from kbsparql.model.training import Training
from kbsparql.options import TrainingOptions
from kbsparql.parallel import Workers
from kbsparql.terms import TermLike

LEAST_LINKS = 20


@dataclass(frozen=True)
class Trained:
    """held_out: a `records.HELD_OUT` record for each link that training tried the model on."""

    snapshot: Snapshot
    predictor: Predictor
    held_out: Array
    options: TrainingOptions

    @property
    def names(self) -> Names:
        return self.snapshot.names

    def predicted(self, given: TermLike) -> int:
        """The number of a predicate that the model predicts. Raises UnknownTermError."""
        predicate = self.names.predicate(given)
        if not self.predictor.predicts(predicate):
            raise UnknownTermError(
                f"The model does not predict {given}. Train it again, and include that in --predicate."
            )
        return predicate

    def triple(self, subject: TermLike, predicate: TermLike, object: TermLike) -> tuple[int, int, int]:
        return self.names.entity(subject), self.predicted(predicate), self.names.entity(object)


def train(
    snapshot: Snapshot,
    predicates: Iterable[TermLike] | None,
    options: TrainingOptions,
    workers: Workers,
    deadline: float | None = None,
) -> Trained:
    """deadline: the `time.monotonic()` by which to be done."""
    graph = snapshot.graph
    if len(graph.links) < LEAST_LINKS:
        raise TooLittleDataError(
            f"The graph is too small to learn from: it has {len(graph.links)} link(s) between entities, "
            f"and kbsparql needs at least {LEAST_LINKS}."
        )
    chosen = range(graph.predicate_count) if predicates is None else map(snapshot.names.predicate, predicates)
    numbers = sorted(set(chosen))
    if not numbers:
        raise UsageError("The list of predicates to predict is empty.")
    logging.getLogger(__name__).info(
        f"Learning from {len(graph.links):,} links, {graph.entity_count:,} entities "
        f"and {graph.predicate_count:,} predicates."
    )

    def fit(effort: Effort, workers: Workers) -> tuple[Predictor, Array]:
        return Training(snapshot, numbers, options, effort, workers).run()

    if deadline is None:
        model = Trained(snapshot, *fit(EFFORTS[options.effort], workers), options)
    else:
        fitted, effort = best_in_time(fit, options.effort, deadline, workers)
        model = Trained(snapshot, *fitted, replace(options, effort=effort))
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
