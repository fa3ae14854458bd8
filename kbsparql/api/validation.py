"""One run of `validate`, from the triples to the report."""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pyoxigraph import Quad, Triple

from kbsparql.api import baselines
from kbsparql.api.report import Report
from kbsparql.core.arrays import NOBODY, Array, complete_rows, distinct, rows_among
from kbsparql.errors import UsageError
from kbsparql.graph import raw
from kbsparql.graph.additions import additions
from kbsparql.graph.categories import categorical
from kbsparql.graph.difference import Difference
from kbsparql.graph.encoding import snapshot_of
from kbsparql.graph.names import Names
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model.trained import Trained
from kbsparql.options import DEFAULT_MIN_CONFIDENCE, GraphOptions, check_confidence
from kbsparql.parallel import Workers
from kbsparql.publish.baseline_file import BaselineFile
from kbsparql.shacl.results import ShapesReport
from kbsparql.store.opening import is_path, open_store
from kbsparql.store.quads import in_graph
from kbsparql.store.source import Source
from kbsparql.store.versions import earlier
from kbsparql.tasks.findings import Validation
from kbsparql.tasks.missing import missing_links
from kbsparql.tasks.statement import Statement
from kbsparql.tasks.tally import links_among, tally
from kbsparql.tasks.validate import Checker, Standard
lazy from kbsparql.shacl.shapes import run_shapes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """The arguments of `Connection.validate`. Making one finds what faults it can before the work."""

    change: Any
    since: Any
    standard: Standard
    missing: bool | float
    shapes: Any
    baseline: Any
    update_baseline: bool

    def __post_init__(self) -> None:
        if self.change is not None and self.since is not None:
            raise UsageError("Give either --change or --since.")
        if self.update_baseline and self.baseline is None:
            raise UsageError("--update-baseline needs --baseline FILE.")
        if not (self.baseline is None or is_path(self.baseline)):
            raise UsageError(f"The baseline is the path of a file, not a {type(self.baseline).__name__}.")
        check_confidence(self.least_missing or 0)
        if is_path(self.shapes):
            open_store(self.shapes)

    @property
    def least_missing(self) -> float | None:
        return (
            DEFAULT_MIN_CONFIDENCE
            if self.missing is True
            else None
            if self.missing is False
            else self.missing
        )


class Ground(NamedTuple):
    """What a connection lends. model: the user's. facts, state: the source's, as it keeps them.

    state_of: the model on other facts. Without a model, it learns from the first that it is given.
    """

    source: Source
    vocabulary: GraphOptions
    model: Trained | None
    facts: Callable[[], RawGraph]
    state: Callable[[], Trained]
    state_of: Callable[[RawGraph], Trained]


class Validator:
    """Nothing is trained unless it is needed."""

    def __init__(self, ground: Ground, request: Request) -> None:
        self._ground, self._request = ground, request
        path = request.baseline
        self._baseline = (
            None if path is None else BaselineFile(Path(path).expanduser(), request.update_baseline)
        )
        self._proposed: Sequence[Triple] = ()
        self._difference = self._read()
        self._is_audit = self._difference.before is None

    def _read(self) -> Difference:
        source, facts = self._ground.source, self._ground.facts
        if self._request.since is not None:
            old = raw.read(earlier(source, self._request.since), may_be_empty=True)
            if len(old.rows) or not len(facts().rows):
                return Difference.between(old, facts())
            log.info("There were no facts before, so the whole graph is audited.")
        graph = raw.not_empty(facts())
        if self._request.change is None:
            return Difference(None, graph)
        self._proposed = additions(self._request.change, graph, self._snapshot, source.options)
        return Difference.adding(graph, raw.of_triples(self._proposed))

    def _snapshot(self) -> Snapshot:
        ground = self._ground
        if ground.model:
            return ground.state().snapshot
        return snapshot_of(ground.facts(), options=ground.vocabulary, tell=False)

    @cached_property
    def _state(self) -> Trained:
        """On the graph before the change, so that the change's mistakes are not among the counts."""
        before, ground = self._difference.before, self._ground
        if before is None or self._request.since is None:
            state = ground.state()
        else:
            state = ground.state_of(raw.not_empty(before))
        if ground.model:
            _check_acquaintance(ground.model.snapshot, state.snapshot, ground.source.name)
        return state

    @cached_property
    def _names(self) -> Names:
        after, snapshot = self._difference.after, self._state.snapshot
        if self._is_audit:
            return snapshot.names
        prefixes = snapshot.prefixes | after.prefixes
        names = (
            snapshot.names if prefixes == snapshot.prefixes else replace(snapshot, prefixes=prefixes).names
        )
        about = after.rows[np.isin(after.rows[:, 0], self._difference.added[:, ::2])]
        return names.showing(snapshot.conventions.labels(after.with_rows(about)))

    @cached_property
    def _checker(self) -> Checker:
        return Checker(self._state, self._names)

    def report(self, workers: Workers) -> Report:
        request, baseline = self._request, self._baseline
        accepted = baselines.accepted_by(baseline, self._difference.after) if baseline else {}
        standard = replace(request.standard, exceptions=list(itertools.chain(*accepted.values())))
        validation, names = self._judged(standard, workers)
        report = Report(**vars(validation), names=names, shapes=self._shapes())
        links = links_among(report.unjudged)
        if report.passed and not report.judged and links and self._is_foreign():
            reasons = "; ".join(f"{count:,} because {reason}" for reason, count in links.items())
            raise UsageError(f"None of the {sum(links.values()):,} link(s) could be judged: {reasons}.")
        report = replace(report, removed=len(self._difference.removed), missing=self._missing(workers))
        if baseline is None:
            return report
        if request.update_baseline:
            report = baselines.updated(baseline, report)

        def are_doubtful(triples: list[Triple]) -> Array:
            return self._checker.p_values(triples, workers) <= standard.alpha

        return replace(
            report, stale=baselines.stale(baseline, accepted, are_doubtful if self._is_audit else None)
        )

    def _judged(self, standard: Standard, workers: Workers) -> tuple[Validation, Names]:
        difference, graph = self._difference, self._difference.after
        if difference.before is not None and not self._is_model_wanted(difference.before):
            nothing = Validation(standard.alpha, 0, dict(tally(difference, []).unjudged), 0, 0, [])
            return nothing, Names.of_prefixes(graph.prefixes, graph.id_base)
        snapshot = self._state.snapshot
        links, unjudged = tally(difference, snapshot.valued, set(snapshot.predicates.keys))
        if self._is_audit:
            found = self._checker.audit(standard, workers)
        else:
            if self._ground.model:
                _check_novelty(self._ground.model.snapshot, graph, links)
            found = self._checker.check(
                graph.triples(links), graph.triples(difference.removed), standard, workers
            )
        return replace(found, unjudged=dict((unjudged + Counter(found.unjudged)).most_common())), self._names

    def _is_foreign(self) -> bool:
        """A change that brings a new predicate to the graph's own entities is not."""
        before, added = self._difference.before, self._difference.added
        return before is None or not np.isin(added[:, ::2], before.rows[:, ::2]).any()

    def _is_model_wanted(self, before: RawGraph) -> bool:
        """One that was given is always tried on the graph, so that a wrong one shows at once."""
        difference, request = self._difference, self._request
        if not len(before.rows):
            return False
        is_changed = len(difference.added) or len(difference.removed)
        if (
            self._ground.model
            or request.shapes is not None
            or (is_changed and request.least_missing is not None)
        ):
            return True
        return bool(len(difference.added) and len(tally(difference, categorical(before)).links))

    def _shapes(self) -> ShapesReport | None:
        if self._request.shapes is None:
            return None

        # Read again, since a raw graph has each literal in its canonical form only.
        quads: Iterable[Quad] = itertools.chain(self._ground.source.facts(), map(in_graph, self._proposed))
        return run_shapes(quads, self._request.shapes, self._state, self._names)

    def _missing(self, workers: Workers) -> list[Statement]:
        difference, least, subjects = self._difference, self._request.least_missing, None
        changed = np.append(difference.added[:, 0], difference.removed[:, 0])
        if least is None or not len(changed) or not len(difference.after.rows):
            return []
        state = self._state
        if not self._is_audit:
            state = self._ground.state_of(difference.after)
            entities = state.snapshot.entities
            numbers = entities.find_all([difference.after.keys[it] for it in np.unique(changed).tolist()])
            subjects = np.isin(np.arange(len(entities)), numbers[numbers != NOBODY])
        reviewed = [review[:3] for review in self._ground.source.reviews]
        return missing_links(state, None, least, workers, subjects=subjects, without=reviewed).statements


def _check_acquaintance(model: Snapshot, graph: Snapshot, name: str) -> None:
    """By subjects, since unrelated graphs share classes and values."""
    if graph.graph is model.graph:
        return
    keys = (graph.entities.keys[number] for number in distinct(graph.links[:, 0]).tolist())
    named = [key for key in keys if not key.startswith("_:")]
    known = np.count_nonzero(model.entities.find_all(named) != NOBODY)
    if named and not known:
        raise UsageError(
            f"The model does not fit {name}: it knows none of its {len(named):,} subject(s). "
            "Train on this graph, or give it as a --change to the model's."
        )
    if 2 * known < len(named):
        log.warning(
            f"The model knows only {known:,} of the graph's {len(named):,} subjects, "
            "so it may overlook mistakes. Train it again."
        )


def _check_novelty(model: Snapshot, graph: RawGraph, links: Array) -> None:
    """A mistake that training met is among the references for what is usual, so it vouches for itself."""
    keys = graph.keys
    rows = model.rows_of([(keys[s], keys[p], keys[o]) for s, p, o in links.tolist()])
    if learned := np.count_nonzero(rows_among(complete_rows(rows), model.links)):
        log.warning(
            f"The model was trained on {learned:,} of the change's {len(links):,} link(s), so it may pass "
            "their mistakes. Train it on the version before the change."
        )
