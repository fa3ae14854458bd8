"""Holding a baseline against a graph and a report."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from pyoxigraph import Triple

from kbsparql import terms
from kbsparql.api.report import Report, StaleEntry
from kbsparql.core.arrays import Array, ids, rows_among
from kbsparql.graph.raw import RawGraph
from kbsparql.publish.baseline_file import ANY, BaselineFile, nameable

log = logging.getLogger(__name__)

_UNKNOWN = -3  # a number that no row holds
_MOST_NOTICES = 10


def accepted_by(baseline: BaselineFile, graph: RawGraph) -> dict[Triple, list[Triple]]:
    """For each entry, the graph's triples that it accepts."""
    entries = list(dict.fromkeys(entry.triple for entry in baseline.entries))
    keys = (map(terms.key_of, entry) for entry in entries)
    rows = ids([[graph.numbers.get(key, _UNKNOWN) for key in entry] for entry in keys]).reshape(-1, 3)
    is_stated = rows_among(rows, graph.rows[np.isin(graph.rows[:, 0], rows[:, 0])])

    def like(entry: Triple, row: Array) -> list[Triple]:
        found = graph.rows[graph.rows[:, 1] == row[1]]
        for at, term in (0, entry.subject), (2, entry.object):
            found = found[graph.is_blank[found[:, at]] if term == ANY else found[:, at] == row[at]]
        return graph.triples(found)

    return {
        entry: like(entry, row) if ANY in list(entry) else [entry] * int(stated)
        for entry, row, stated in zip(entries, rows, is_stated, strict=True)
    }


def updated(baseline: BaselineFile, report: Report) -> Report:
    """Accept the findings that fail, as far as they can be named."""
    failing = [finding for finding in report.findings if finding.fails]
    named = dict.fromkeys(it.triple for it in failing if nameable(it.triple) == it.triple)
    baseline.add((triple, " — ".join(map(report.label, triple))) for triple in named)
    log.info(f"Added {len(named):,} exception(s) to {baseline.path}.")
    if passing := report.doubtful - len(failing):
        log.info(f"{passing:,} doubtful triple(s) do not fail, so they were left out. --each adds them too.")
    if blank := [nameable(it.triple) for it in failing if it.triple not in named]:
        log.warning(
            f"{len(blank):,} triple(s) still fail, since a baseline cannot name a blank node. "
            f"Give it an IRI, or accept every blank node in its place with a line such as: {blank[0]} ."
        )
    return replace(
        report,
        doubtful=report.doubtful - len(named),
        excepted=report.excepted + len(named),
        findings=[finding for finding in report.findings if finding.triple not in named],
    )


def stale(
    baseline: BaselineFile,
    accepted: dict[Triple, list[Triple]],
    are_doubtful: Callable[[list[Triple]], Array] | None,
) -> list[StaleEntry]:
    """are_doubtful: None for a change, which is no occasion to judge the rest of the graph."""
    triples = [triple for some in accepted.values() for triple in some]
    doubtful = dict(zip(triples, are_doubtful(triples), strict=True)) if are_doubtful else {}
    found = []
    for entry in (it for it in baseline.entries if it.triple in accepted):
        if not accepted[entry.triple]:
            found.append(StaleEntry(entry.number, entry.triple, "the graph does not state it"))
        elif not any(doubtful.get(triple, True) for triple in accepted[entry.triple]):
            found.append(StaleEntry(entry.number, entry.triple, "it is not doubtful"))
    for line, triple, reason in found[:_MOST_NOTICES]:
        log.warning(f"{baseline.path}, line {line} is stale, since {reason}: {triple}")
    if len(found) > _MOST_NOTICES:
        log.warning(f"{len(found) - _MOST_NOTICES:,} more entries are stale. --format json lists them all.")
    return found
