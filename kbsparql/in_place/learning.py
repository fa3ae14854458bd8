"""Training in place, from the user's choices to a model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kbsparql.errors import UsageError
from kbsparql.features.settings import EFFORTS
from kbsparql.in_place.plan import plan_of
from kbsparql.in_place.training import Training
from kbsparql.model.trained import Trained
from kbsparql.options import IN_PLACE_FAMILIES, GraphOptions, TrainingOptions
from kbsparql.parallel import Workers
from kbsparql.store.asking import Asker, OverBudget
from kbsparql.store.lookups import Lookups
from kbsparql.terms import TermLike

_SAMPLED_PER_HELD_OUT = 0.5  # of the links that the effort would hold out of a whole copy


def learn_in_place(
    asker: Asker,
    predicates: Sequence[TermLike],
    exclude: Sequence[TermLike],
    negatives: Sequence[Sequence[Any]],
    vocabulary: GraphOptions,
    options: TrainingOptions,
    workers: Workers,
) -> Trained:
    """Within the asker's limit on requests."""
    if not predicates:
        raise UsageError("Training in place needs --predicate, since it samples that predicate's links.")
    if "paths" not in options.families:
        raise UsageError("Training in place needs the paths family. Add `paths` to --families.")
    options = replace(options, families=tuple(it for it in IN_PLACE_FAMILIES if it in options.families))
    logging.getLogger(__name__).info(
        f"Reading {asker.name} in place, in up to {asker.limit:,} requests. "
        f"That allows the families paths and types, and not latent or relations."
    )
    lookups, effort = Lookups(asker), EFFORTS[options.effort]
    try:
        size = int(_SAMPLED_PER_HELD_OUT * effort.held_out)
        plan = plan_of(lookups, predicates, exclude, negatives, vocabulary, size, options.seed)
        return Training(lookups, plan, options, effort, workers).run()
    except OverBudget:
        raise UsageError(
            f"{asker.limit:,} requests are too few to train on {asker.name} in place. Raise --requests."
        ) from None
