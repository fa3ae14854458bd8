"""An explanation as a fragment of HTML."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from kbsparql.display import drawing
from kbsparql.display.drawing import Drawing, Hop, Lane
from kbsparql.display.rendering import render
from kbsparql.display.shown import Link, Shown, path_parts, shown
from kbsparql.display.steps import check_query, steps_of
from kbsparql.graph.names import Names
from kbsparql.tasks.explain import Explanation


class _Path(NamedTuple):
    lane: Lane
    parts: list[Shown | str]
    weight: float
    triples: list[tuple[Shown, Shown, Shown]]
    chain: Drawing
    query: str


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
    why, paths = explanation, list[_Path]()
    entity, predicate = (
        functools.partial(shown, names=names, link=link),
        functools.partial(shown, names=names),
    )
    subject, claim = entity(why.subject), Hop(predicate(why.predicate), entity(why.object), True)
    for number, path in enumerate(why.paths, 1):
        steps = steps_of(why.subject, path.triples)
        hops = [Hop(predicate(step.predicate), entity(step.end), step.is_forward) for step in steps]
        lane = Lane(number, hops, path.weight < 0)
        triples = [(entity(s), predicate(p), entity(o)) for s, p, o in path.triples]
        query = check_query(why, path.triples, names) if steps else ""
        parts = path_parts(path.path, names)
        paths.append(_Path(lane, parts, path.weight, triples, drawing.chain(subject, lane), query))
    lanes = [path.lane for path in paths if 0 < len(path.lane.hops) <= drawing.MOST_STEPS]
    lanes = lanes[: drawing.MOST_LANES]
    return render(
        "evidence.html",
        why=why,
        subject=subject,
        claim=claim,
        paths=paths,
        lanes=lanes,
        graph=drawing.graph(subject, claim, why.stated, lanes),
        heading=heading,
        query_link=query_link,
    )
