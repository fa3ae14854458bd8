"""A model's size, quality, calibration and rules as HTML."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from pyoxigraph import NamedNode

from kbsparql import atomic
from kbsparql.display import plots
from kbsparql.display.rendering import render, stylesheet
from kbsparql.display.shown import path_parts, shown
from kbsparql.graph.names import Names
from kbsparql.model.trained import Trained
from kbsparql.options import (
    BETTER,
    DEFAULT_TOP_RULES,
    IN_PLACE,
    NO_BETTER,
    ONLY_RESTATES,
    REPORTED_CONFIDENCES,
    TOO_FEW,
)
from kbsparql.parallel import Workers
from kbsparql.tasks.info import Info, info
from kbsparql.tasks.rules import Rule, rules_of
from kbsparql.terms import TermLike

_VERDICT_KINDS = {BETTER: "good", ONLY_RESTATES: "warn", NO_BETTER: "bad", TOO_FEW: ""}
_MOST_WITH_RULES_IN_A_FILE = 20
_START = b'<!doctype html>\n<!-- A report of kbsparql. "kbsparql info --html" may replace it. -->\n'

RulesLink = Callable[[NamedNode], str | None]
Measured = Sequence[tuple[NamedNode, list[Rule]]]


def _largest(about: Info) -> list[NamedNode]:
    """The predicates that have rules, with those first that can be relied on."""
    ranked = sorted(about.predicates, key=lambda row: (row.verdict != BETTER, -row.links))
    return [row.predicate for row in ranked if row.rules]


def _rules(trained: Trained, predicate: TermLike) -> tuple[NamedNode, list[Rule]]:
    number = trained.predicted(predicate)
    return trained.names.predicate_term(number), rules_of(trained, number, DEFAULT_TOP_RULES)


def info_html(
    about: Info,
    names: Names,
    reach: plots.Reach | None = None,
    rules: Measured | None = None,
    rules_link: RulesLink | None = None,
    most_rows: int | None = None,
) -> str:
    """Has no section for a `reach` or `rules` that is None."""
    return render(
        "model_report.html",
        about=about,
        rows=sorted(about.predicates, key=lambda row: -row.links)[:most_rows],
        is_in_place=about.read == IN_PLACE,
        verdict_kinds=_VERDICT_KINDS,
        verdicts=Counter(row.verdict for row in about.predicates),
        reach=reach,
        thresholds=REPORTED_CONFIDENCES,
        rules=rules,
        rules_link=rules_link,
        show=functools.partial(shown, names=names),
        parts=functools.partial(path_parts, names=names),
    )


def model_html(
    trained: Trained, *, rules_for: TermLike | None = None, rules_link: RulesLink | None = None
) -> str:
    """A fragment, whose sections are <h2> with the ids quality, calibration and rules.

    rules_for: show this predicate's rules, and not those of the largest. Raises UnknownTermError.
    rules_link: the address of the page that does so for a predicate.
    """
    about = info(trained)
    rules = [_rules(trained, it) for it in (_largest(about)[:1] if rules_for is None else [rules_for])]
    return info_html(about, trained.names, plots.reach(trained), rules, rules_link)


def write_report(trained: Trained, about: Info, path: Path, workers: Workers) -> None:
    """One file that needs nothing else. It replaces only an earlier report."""
    atomic.check_replaceable(path, _START, "a report of kbsparql")
    chosen = _largest(about)[:_MOST_WITH_RULES_IN_A_FILE]
    rules = workers.map(functools.partial(_rules, trained), chosen, "Measuring rules")
    anchors = {predicate: f"#rules-{number}" for number, predicate in enumerate(chosen, 1)}
    body = info_html(about, trained.names, plots.reach(trained), rules, anchors.get)
    page = render("report_file.html", body=body, style=stylesheet())
    with atomic.replacing(path) as file:
        file.write(_START + page.encode(errors="replace"))
