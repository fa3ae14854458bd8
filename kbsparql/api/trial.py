"""Testing the confidences on a user's own graph."""

from typing import Any, Unpack

from kbsparql.api.model import Terms, listed
from kbsparql.api.reading import Reading, opened
from kbsparql.api.training import learn
from kbsparql.display.results import displayed
from kbsparql.graph.encoding import snapshot_of
from kbsparql.graph.raw import read
from kbsparql.options import DEFAULT_HIDDEN_SHARE, SOFTMAX, TrainingOptions, check_share
from kbsparql.parallel import Workers
from kbsparql.tasks import trial as trials


def trial(
    source: Any,
    hide: float = DEFAULT_HIDDEN_SHARE,
    *,
    all_values: bool = False,
    restatements: bool = False,
    predicates: Terms | None = None,
    exclude: Terms = (),
    effort: str = "normal",
    solver: str = SOFTMAX,
    seed: int = 0,
    missing_share: float | None = None,
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> trials.Trial:
    """Hide a share of the links, train on the rest, and compare stated with observed precision.

    Nothing is written, and training is not told the share. The other options are those of `train`.
    all_values: a subject loses all its values of a predicate at once.
    restatements: hide each link together with its inverse and its other restatements.
    """
    check_share("share to hide", hide)
    options = TrainingOptions(effort=effort, seed=seed, missing_share=missing_share, solver=solver)
    chosen, left_out = None if predicates is None else listed(predicates), listed(exclude)
    stores, vocabulary = opened(source, reading)
    raw = read(stores)
    whole = snapshot_of(raw, left_out, (), vocabulary, tell=False)
    rest, hidden = trials.hide(raw, whole, chosen, hide, all_values, restatements, seed)
    model = learn(snapshot_of(rest, left_out, (), vocabulary), chosen, options, jobs)
    with Workers(jobs) as workers:
        return displayed(trials.judge(model, rest, hidden, chosen is not None, workers), model.names)
