"""Testing the confidences on a user's own graph."""

from typing import Any

from kbsparql.api.model import Terms, listed
from kbsparql.api.training import learn
from kbsparql.graph.raw import read
from kbsparql.graph.snapshot import snapshot_of
from kbsparql.options import DEFAULT_HIDDEN_SHARE, GraphOptions, TrainingOptions, check_share
from kbsparql.parallel import Workers
from kbsparql.store.source import Source
from kbsparql.tasks import trial as trials
from kbsparql.terms import TermLike


def trial(
    source: Any,
    hide: float = DEFAULT_HIDDEN_SHARE,
    *,
    all_values: bool = False,
    restatements: bool = False,
    predicates: Terms | None = None,
    exclude: Terms = (),
    effort: str = "normal",
    seed: int = 0,
    missing_share: float | None = None,
    type_predicate: TermLike | None = None,
    subclass_predicate: TermLike | None = None,
    label_predicates: Terms = (),
    language: str | None = None,
    graphs: Terms = (),
    base: str | None = None,
    header: bool | None = None,
    fetch: bool = False,
    jobs: int | None = None,
) -> trials.Trial:
    """Hide a share of the links, train on the rest, and compare stated with observed precision.

    Nothing is written, and training is not told the share. The other options are those of `train`.
    all_values: a subject loses all its values of a predicate at once.
    restatements: hide each link together with its inverse and its other restatements.
    """
    check_share("share to hide", hide)
    options = TrainingOptions(effort=effort, seed=seed, missing_share=missing_share)
    chosen, left_out = None if predicates is None else listed(predicates), listed(exclude)
    vocabulary = GraphOptions(type_predicate, subclass_predicate, tuple(listed(label_predicates)), language)
    raw = read(Source(source, listed(graphs), base, header=header, fetch=fetch))
    whole = snapshot_of(raw, left_out, (), vocabulary, tell=False)
    rest, hidden = trials.hide(raw, whole, chosen, hide, all_values, restatements, seed)
    model = learn(snapshot_of(rest, left_out, (), vocabulary), chosen, options, jobs)
    with Workers(jobs) as workers:
        return trials.judge(model, rest, hidden, chosen is not None, workers)
