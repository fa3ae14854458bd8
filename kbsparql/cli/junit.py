"""A validation report as JUnit XML, which CI systems show."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pyoxigraph import Triple

from kbsparql.cli import validation_words as words
from kbsparql.cli.output import Printer, printable
lazy from kbsparql.api.report import Report

_NOT_IN_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")  # beyond what `printable` replaces
_FAILURE, _SKIPPED, _NOTE = "failure", "skipped", "system-out"


class _Case(NamedTuple):
    group: str
    name: str
    outcome: str
    lines: list[str]


def _cases(out: Printer, report: Report) -> Iterator[_Case]:
    """One for each result, and not for each triple that passed, of which there may be millions."""
    if report.judged:
        yield _Case("judged", "judged triples", _NOTE, [words.counts(report), words.verdict(report)])
    for finding in report.findings:
        instead = f" Expected instead: {words.expected(out, finding)}." * bool(finding.expected)
        lines = [
            f"p-value {words.p_value(finding)}.{instead}",
            *words.details(out, finding),
            *out.declarations(),
            f"{finding.triple} .",
        ]
        yield _Case("doubtful", out.readable(finding.triple), _FAILURE if finding.fails else _NOTE, lines)
    for reason, count in report.unjudged.items():
        yield _Case("unjudged", reason, _SKIPPED, [f"{count:,} triple(s) were not judged: {reason}."])
    for result in report.shapes.results if report.shapes else ():
        parts = out.readable(result.focus), words.shape_path(out, result), out.readable(result.value)
        yield _Case(
            "shapes", " — ".join(filter(None, parts)), _FAILURE if result.fails else _NOTE, [result.message]
        )
    for it in report.missing:
        name = out.readable(Triple(it.subject, it.predicate, it.object))
        yield _Case(
            "missing", name, _NOTE, [f"Probably missing: confidence {it.confidence:.3f}.", it.evidence]
        )


def _safe(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", printable(text))


def junit(out: Printer, report: Report) -> str:
    # Some CI systems take a report without tests as an error.
    cases = list(_cases(out, report)) or [_Case("judged", "judged triples", _NOTE, [words.verdict(report)])]
    outcomes = [case.outcome for case in cases]
    totals = {"tests": len(cases), "failures": outcomes.count(_FAILURE), "errors": 0}
    attributes = {"name": "kbsparql validate"} | {name: str(count) for name, count in totals.items()}
    root = Element("testsuites", attributes)
    suite = SubElement(root, "testsuite", attributes, skipped=str(outcomes.count(_SKIPPED)))
    seen: dict[tuple[str, str], int] = {}
    for group, name, outcome, lines in cases:
        # CI systems merge cases of one name, and labels need not be unique.
        seen[group, name] = times = seen.get((group, name), 0) + 1
        case = SubElement(
            suite, "testcase", classname=f"kbsparql.{group}", name=_safe(name) + f" ({times})" * (times > 1)
        )
        result = SubElement(case, outcome, {} if outcome == _NOTE else {"message": _safe(lines[0])})
        result.text = "\n".join(map(_safe, lines))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode()
