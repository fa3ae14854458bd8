"""Deciding on a change, for a guarded store and for the server alike."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pyoxigraph import Triple

from kbsparql.display.cells import one_line
from kbsparql.errors import RejectedError
from kbsparql.guarding.facts import Effect, Facts, Holdings
from kbsparql.guarding.policy import REJECT, WARN, Policy
from kbsparql.guarding.quarantine import Quarantine
from kbsparql.model.trained import Trained
from kbsparql.store.change import Change
from kbsparql.store.quads import Graph
from kbsparql.tasks.findings import Finding, Validation
from kbsparql.tasks.scene import NO_FACT, UNJUDGED
from kbsparql.tasks.validate import Checker, Standard

log = logging.getLogger(__name__)

UNREAD = "the triple is one of kbsparql's own records, or in a graph that is not read"
UNCOVERED = "the triple was part of a statement about a statement until this change"
_MOST_SHOWN = 10
_MOST_PUT_OFF = 100


class Ruling(NamedTuple):
    """change: what may be written. message: for people, if any triple failed."""

    change: Change
    effect: Effect
    validation: Validation
    message: str = ""


class Sentry:
    """Knows the graph that `model` has read from `holdings`, and the changes that it follows since.

    One thread at a time may use it.
    """

    def __init__(
        self,
        model: Trained,
        holdings: Holdings,
        reads: Callable[[Graph], bool],
        policy: Policy,
        quarantine: Quarantine,
    ) -> None:
        self._checker, self._names, self._facts = Checker(model), model.names, Facts(holdings, reads)
        self._on_doubt, self._quarantine = policy.on_doubt, quarantine
        self._standard = Standard(policy.alpha, policy.each)
        self._reasons_told: set[str] = set()
        # The checker has yet to remove these, which is cheaper for many at once.
        self._gone: list[Triple] = []
        # The first check loads the kernels and copies the links, which no write should wait for.
        links = model.snapshot.links
        for link in links[model.predictor.can_judge(links)][:1].tolist():
            triple = Triple(*model.names.triple_terms(*link))
            self._checker.check(
                [Triple(triple.subject, triple.predicate, triple.subject)], [triple], self._standard
            )

    def rule(self, change: Change) -> Ruling:
        """On a change that is yet to be made. Raises RejectedError."""
        effect = self._facts.effect(change)
        validation = self._validation(effect)
        if not (failing := [finding for finding in validation.findings if finding.fails]):
            return Ruling(change, effect, validation)
        found = f"{len(failing):,} of the change's {validation.judged:,} judged triple(s) look wrong"
        if self._on_doubt == REJECT:
            raise RejectedError(self._message(f"{found}, so nothing was stored.", failing), validation)
        if self._on_doubt == WARN:
            return Ruling(change, effect, validation, self._message(f"{found}, but were stored.", failing))
        rest = self._quarantine.holding_back(change, failing)
        waiting = len(set(change.removed) - set(rest.removed))
        outcome = f"{found}, and are in quarantine" + (f", with {waiting:,} removal(s)" if waiting else "")
        message = self._message(f"{outcome}. The rest was stored.", failing)
        return Ruling(rest, self._facts.effect(rest), validation, message)

    def trust(self, change: Change) -> Ruling:
        """In place of `rule`, for a change that goes in unjudged."""
        effect = self._facts.effect(change)
        unjudged = {"the change was trusted": len(effect.new)} if effect.new else {}
        return Ruling(change, effect, Validation(self._standard.alpha, 0, unjudged, 0, 0, []))

    def follow(self, ruling: Ruling) -> None:
        """Once its change is stored."""
        effect = ruling.effect
        self._gone += effect.gone
        if effect.new or effect.uncovered or len(self._gone) > _MOST_PUT_OFF:
            self._apply(effect.new + effect.uncovered)
        self._facts.follow(effect)
        if ruling.message:
            log.warning("%s", ruling.message)
        for reason, count in ruling.validation.unjudged.items():
            level = logging.DEBUG if reason in self._reasons_told else logging.WARNING
            log.log(level, f"{count:,} triple(s) were stored unjudged: {reason}. Any more are only counted.")
            self._reasons_told.add(reason)

    def _apply(self, added: list[Triple]) -> None:
        self._checker.apply(added, self._gone)
        self._gone = []

    def _validation(self, effect: Effect) -> Validation:
        validation = Validation(self._standard.alpha, 0, {}, 0, 0, [])
        if effect.new:
            validation = self._checker.check(effect.new, self._gone + effect.gone, self._standard)
        unjudged = dict(validation.unjudged)
        for reason, count in (
            (str(UNJUDGED[NO_FACT]), effect.scaffolding),
            (UNREAD, effect.unread),
            (UNCOVERED, len(effect.uncovered)),
        ):
            if count:
                unjudged[reason] = unjudged.get(reason, 0) + count
        return replace(validation, unjudged=unjudged)

    def _message(self, outcome: str, failing: list[Finding]) -> str:
        lines = [outcome, *map(self._line, failing[:_MOST_SHOWN])]
        more = len(failing) - _MOST_SHOWN
        return "\n".join(lines + ([f"  And {more:,} more."] if more > 0 else []))

    def _line(self, finding: Finding) -> str:
        triple, label = " | ".join(map(self._names.label, finding[:3])), self._names.label
        expected = f" Expected: {', '.join(map(label, finding.expected))}." if finding.expected else ""
        return "  " + one_line(f"{triple} (p = {finding.p_value:.2g}). {finding.reason}{expected}")
