"""The sentences that the forms of a validation report share."""

from collections.abc import Iterator

from kbsparql.cli.output import Printer, printable
from kbsparql.tasks.findings import Finding
lazy from kbsparql.api.report import Report
lazy from kbsparql.shacl.results import ShapeResult


def p_value(finding: Finding) -> str:
    return f"{finding.p_value:.2g}"


def expected(out: Printer, finding: Finding) -> str:
    return ", ".join(map(out.readable, finding.expected))


def details(out: Printer, finding: Finding) -> Iterator[str]:
    """The reason, and the main path to the first expected object. Its triples come only with a failure."""
    yield printable(finding.reason)
    for path in finding.evidence[:1]:
        yield f"For {out.readable(finding.expected[0])}: {printable(out.path(path.path))}"
        yield from (f"  {out.readable(triple)}" for triple in dict.fromkeys(path.triples) if finding.fails)


def shape_path(out: Printer, result: ShapeResult) -> str:
    return out.readable(out.path(result.path) if isinstance(result.path, str) else result.path)


def counts(report: Report) -> str:
    parts = [f"Judged {report.judged:,} triple(s): {report.doubtful:,} doubtful at alpha {report.alpha:g}"]
    parts += [f", and {report.excepted:,} more that the baseline accepts"] * bool(report.excepted)
    return "".join(parts) + "." + f" The change removes {report.removed:,}." * bool(report.removed)


def verdict(report: Report) -> str:
    failing = sum(finding.fails for finding in report.findings)
    violations = sum(result.fails for result in report.shapes.results) if report.shapes else 0
    causes = [f"{failing:,} triple(s) are too improbable"] * bool(failing)
    causes += [f"the shapes have {violations:,} violation(s)"] * bool(violations)
    if causes:
        return f"Failed: {', and '.join(causes)}."
    if not report.judged:
        return (
            "Nothing failed, but nothing could be judged." if report.unjudged else "Passed: nothing is new."
        )
    if report.doubtful:
        return "Passed: true triples also look this doubtful now and then. --each fails on every one."
    return "Passed."
