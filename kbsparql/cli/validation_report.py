"""Printing what `validate` found."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from kbsparql.cli import output
from kbsparql.cli import validation_words as words
from kbsparql.cli.output import Printer
from kbsparql.terms import split_iri
lazy from kbsparql.api.report import Report
lazy from kbsparql.cli.junit import junit

FORMATS = (*output.FORMATS, "turtle", "junit")

_TRIPLE = "subject", "predicate", "object"
_COLUMNS = ("kind", *_TRIPLE, "p_value", "fails", "expected", "reason", "evidence", "confidence", "count")


def show(report: Report, format: str, top: int | None) -> None:
    out = Printer(report.names, format)
    if format == "table":
        return _table(out, report, top)
    if format == "turtle":
        print(report.turtle(), end="")
    elif format == "junit":
        print(junit(out, report))
    elif format == "json":
        for record in _records(report):
            out.record(record)
    else:
        out.rows(_COLUMNS, ([row.get(name) for name in _COLUMNS] for row in _flat(report)))
    return logging.getLogger(__name__).info(f"{words.counts(report)} {words.verdict(report)}")


def _records(report: Report) -> Iterator[dict[str, Any]]:
    yield from ({"kind": "finding"} | finding._asdict() for finding in report.findings)
    for result in report.shapes.results if report.shapes else ():
        fields = {name: value for name, value in result._asdict().items() if name != "node"}
        yield {"kind": "shape"} | fields | {"fails": result.fails}
    yield from ({"kind": "missing"} | statement._asdict() for statement in report.missing)
    yield from ({"kind": "stale"} | entry._asdict() for entry in report.stale)
    totals = "passed", "alpha", "judged", "unjudged", "doubtful", "excepted", "removed"
    yield {"kind": "summary"} | {name: getattr(report, name) for name in totals}


def _flat(report: Report) -> Iterator[dict[str, Any]]:
    """A cell holds one value, so only the first expected object and its main path."""
    for finding in report.findings:
        path = finding.evidence[0].path if finding.evidence else None
        yield finding._asdict() | {
            "kind": "finding",
            "expected": next(iter(finding.expected), None),
            "evidence": path,
        }
    for it in report.shapes.results if report.shapes else ():
        about = dict(zip(_TRIPLE, (it.focus, it.path, it.value), strict=True))
        yield about | {"kind": "shape", "fails": it.fails, "reason": it.message}
    yield from ({"kind": "missing"} | statement._asdict() for statement in report.missing)
    for entry in report.stale:
        yield dict(zip(_TRIPLE, entry.triple, strict=True)) | {"kind": "stale", "reason": entry.reason}
    yield from ({"kind": "unjudged", "reason": why, "count": count} for why, count in report.unjudged.items())
    yield {
        "kind": "summary",
        "fails": not report.passed,
        "reason": words.counts(report),
        "count": report.judged,
    }


def _section(
    out: Printer, fields: Sequence[str], rows: list[Any], below: list[list[str]], total: int
) -> None:
    """below: the lines under each row. total: how many rows there would be without --top."""
    if rows:
        heading, *lines = out.table(fields, rows)
        print(heading)
        for line, details in zip(lines, below, strict=True):
            print(line, *(f"    {detail}" for detail in details), sep="\n")
        if total > len(rows):
            print(f"… and {total - len(rows):,} more. --top {total} lists all.")
        print()


def _table(out: Printer, report: Report, top: int | None) -> None:
    findings, missing = report.findings[:top], report.missing[:top]
    _section(
        out,
        (*_TRIPLE, "p-value", "fails", "expected_instead"),
        [(*it.triple, words.p_value(it), it.fails, words.expected(out, it)) for it in findings],
        [list(words.details(out, it)) for it in findings],
        report.doubtful,
    )
    results = report.shapes.results if report.shapes else []
    _section(
        out,
        ("focus_node", "shape_path", "value", "severity"),
        [
            (it.focus, words.shape_path(out, it), it.value, split_iri(it.severity.value)[1])
            for it in results[:top]
        ],
        [[output.printable(it.message)] for it in results[:top]],
        len(results),
    )
    fields = "subject", "predicate", "missing_object", "confidence", "evidence"
    _section(out, fields, missing, [[]] * len(missing), len(report.missing))
    if declarations := out.declarations():
        print(*declarations, "", sep="\n")
    if report.judged or report.removed:
        print(words.counts(report))
    for reason, count in report.unjudged.items():
        print(f"Not judged: {count:,} because {reason}.")
    print(words.verdict(report))
