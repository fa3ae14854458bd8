"""An explanation as a fragment of HTML."""

from collections.abc import Callable

from kbsparql.display.shown import Link, shown
from kbsparql.display.templates import render
from kbsparql.graph.names import Names
from kbsparql.tasks.explain import Explanation


def why_html(
    explanation: Explanation,
    names: Names,
    link: Link | None = None,
    *,
    query_link: Callable[[str], str] | None = None,
    heading: bool = True,
) -> str:
    """link: the address of an entity's page. query_link: that of an editor which holds this query.

    heading: start with the triple as an <h2>. The sections are <h3>.
    """
    return render(
        "evidence.html", why=explanation, heading=heading, show=lambda term: shown(term, names, link)
    )
