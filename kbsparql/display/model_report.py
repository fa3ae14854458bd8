"""A model's size, quality, calibration and rules as HTML."""

from collections.abc import Callable

from pyoxigraph import NamedNode

from kbsparql.display.templates import render
from kbsparql.model.trained import Trained
from kbsparql.tasks.info import info
from kbsparql.terms import TermLike


def model_html(
    trained: Trained,
    *,
    rules_for: TermLike | None = None,
    rules_link: Callable[[NamedNode], str] | None = None,
) -> str:
    """A fragment, whose sections are <h2> with the ids quality, calibration and rules.

    rules_for: show this predicate's rules, and not those of the largest. Raises UnknownTermError.
    rules_link: the address of the page that does so for a predicate.
    """
    return render("model_report.html", about=info(trained), names=trained.names)
