"""Which part of the review queue is asked for, and its rows for a page or a spreadsheet."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pyoxigraph import Literal

from kbsparql.display.rows import TRIPLE_FIELDS
from kbsparql.display.shown import Shown
from kbsparql.publish.listing import OPEN, StoredStatement
from kbsparql.publish.naming import LATEST
from kbsparql.publish.queue import STATES, Filter, Queue
from kbsparql.publish.runs import MATERIALIZE
from kbsparql.server.refusal import bad_request
from kbsparql.server.workbench import links
from kbsparql.server.workbench.spreadsheet import csv_file
from kbsparql.terms import key_of

PAGE = 50
_ALL = "all"


class Asked(NamedTuple):
    """start: a place in the whole run. An offset would skip rows, since decided ones leave the filter."""

    run: str
    filter: Filter
    start: int

    def of(self, queue: Queue) -> Asked:
        """Pinned to its run. A predicate that was chosen for another run is dropped."""
        has_predicate = any(it.value == self.filter.predicate for it in queue.predicates)
        wanted = self.filter if has_predicate else self.filter._replace(predicate=None)
        return self._replace(run=queue.run.id, filter=wanted)

    def link(self, path: str = "review", **other: object) -> str:
        predicate, least, most, state = self.filter
        own = {"run": self.run, "predicate": predicate, "min": least, "max": most, "state": state or _ALL}
        return links.link(path, **own | other)


def _bound(text: str | None) -> float | None:
    if not text:
        return None
    try:
        if 0 <= (value := float(text)) <= 1:
            return value
    except ValueError:
        pass
    raise bad_request(f"A bound is a number from 0 to 1, not {text!r}.")


def asked_in(parameters: Mapping[str, str]) -> Asked:
    state, start = parameters.get("state") or OPEN, parameters.get("start") or "0"
    if state not in (*STATES, _ALL):
        raise bad_request(f"The state must be {', '.join(STATES)} or {_ALL}, not {state!r}.")
    if not (start.isdecimal() and len(start) < 16):
        raise bad_request(f"The start must be a whole number, not {start!r}.")
    bounds = _bound(parameters.get("min")), _bound(parameters.get("max"))
    wanted = Filter(parameters.get("predicate") or None, *bounds, None if state == _ALL else state)
    return Asked(parameters.get("run") or LATEST, wanted, int(start))


class Row(NamedTuple):
    statement: StoredStatement
    rank: int
    terms: list[Shown]
    score: float | None
    evidence: list[Shown | str]
    why: str | None


class Listed(NamedTuple):
    """earlier, later: the addresses of the pages around it, if there are any."""

    rows: list[Row]
    earlier: str | None
    later: str | None


def _row(queue: Queue, place: int) -> Row:
    row = queue.rows[place]

    def shown(term: Any, href: str | None) -> Shown:
        return Shown(term.value if isinstance(term, Literal) else queue.labels[term], key_of(term), href)

    subject, object = (shown(term, links.entity_link(term)) for term in (row.subject, row.object))
    why = links.why_link(*row[:3]) if queue.run.command == MATERIALIZE else None
    terms = [subject, shown(row.predicate, None), object]
    return Row(row, place + 1, terms, getattr(row, queue.score), queue.paths[row.evidence], why)


def listed(queue: Queue, asked: Asked) -> Listed:
    places = queue.places(asked.filter)
    first = int(places.searchsorted(asked.start))
    rows = [_row(queue, place) for place in places[first : first + PAGE].tolist()]
    earlier = asked.link(start=int(places[max(first - PAGE, 0)])) if first else None
    return Listed(rows, earlier, asked.link(start=rows[-1].rank) if first + PAGE < len(places) else None)


def as_csv(queue: Queue, wanted: Filter) -> bytes:
    def cells(row: StoredStatement) -> list[object]:
        labels, keys = map(queue.labels.get, row[:3]), map(key_of, row[:3])
        return [*labels, getattr(row, queue.score), row.status, row.evidence, *keys, row.id]

    labels = (f"{name}_label" for name in TRIPLE_FIELDS)
    headings = [*labels, queue.score, "status", "evidence", *TRIPLE_FIELDS, "id"]
    return csv_file(headings, map(cells, queue.at(queue.places(wanted))))
