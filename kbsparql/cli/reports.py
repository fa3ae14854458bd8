"""Printing the results that are more than a list of rows."""

import logging
import sys
from collections import Counter
from contextlib import redirect_stdout
from typing import Any
lazy import shlex

import pyoxigraph

from kbsparql.cli.output import Printer, escaped
from kbsparql.options import BETTER, IN_PLACE, NO_BETTER, ONLY_RESTATES, TOO_FEW
lazy from kbsparql.tasks.evaluate import Evaluation
lazy from kbsparql.tasks.explain import Explanation
lazy from kbsparql.tasks.info import Info

log = logging.getLogger(__name__)

_REPORTED_PREDICATES = 12
_SMALL_MISSING_SHARE = 0.03  # the most that training assumes without evidence
_REPORTED_FIELDS = ("predicate", "links", "held_out", "held_out_mrr", "baseline_mrr", "verdict")


def records(out: Printer, kind: Any, rows: list[Any], if_none: str | None = None) -> None:
    """Rows of a named tuple. A program that reads CSV expects the header even without rows."""
    if rows or out.format == "csv":
        out.rows(kind._fields, rows)
    if if_none and not rows:
        log.info(if_none)


def explanation(out: Printer, why: Explanation) -> None:
    if out.format == "json":
        return out.record(vars(why))
    if out.format == "csv":
        rows: list[tuple[Any, ...]] = [
            (name, share, None, None, None, None, None) for name, share in why.shares.items()
        ]
        rows += [
            ("paths", None, path.path, path.weight, *triple) for path in why.paths for triple in path.triples
        ]
        return out.rows(("family", "share", "path", "weight", "subject", "predicate", "object"), rows)
    print(out.readable(pyoxigraph.Triple(why.subject, why.predicate, why.object)))
    print(f"Confidence {why.confidence:.3f}" + (", were it not already stated" if why.stated else ""))
    if why.ruled_out:
        print(f"Ruled out: {why.ruled_out}.")
    print("Share of the score: " + ", ".join(f"{name} {share:.0%}" for name, share in why.shares.items()))
    for path in why.paths:
        print(f"\n{path.weight:+.2f}  {out.readable(out.path(path.path))}")
        for triple in path.triples:
            print(f"       {out.readable(triple)}")
    for clue in why.clues:
        print(f"\n{clue.alike:,} of {clue.others:,} others with {out.readable(clue.mark)} have this object.")
    if not why.paths:
        print("\nNone of the learned paths joins the two.")
    return out.declare_prefixes()


def evaluation(out: Printer, result: Evaluation) -> None:
    fields, rows = result.overall._fields, [*result.predicates, result.overall]
    if out.format == "table":
        shown = fields[: fields.index("baseline_mrr") + 1]
        shown += ("restated", "unrestated_mrr") * bool(result.overall.restated)
        shown += ("negatives", "accuracy", "auc_pr") * bool(result.overall.negatives)
        # With every triple a miss, a row's accuracy and AUC-PR only reflect how many negatives it has.
        judged = [row for row in rows if row.unseen < row.triples]
        out.rows(
            shown, [(row.predicate or "all", *(getattr(row, name) for name in shown[1:])) for row in judged]
        )
        if unlisted := len(rows) - len(judged):
            log.info(
                f"{unlisted:,} predicate(s) have no test triple that can be judged, and count only in `all`."
            )
    else:
        out.rows(fields, rows)


def information(out: Printer, about: Info) -> None:
    if out.format == "json":
        return out.record(vars(about))
    if out.format == "table":
        print(f"{about.links:,} links, {about.entities:,} entities, {about.classes:,} classes")
        if about.read == IN_PLACE:
            print("Trained in place: those were pulled, and are not kept")
        print(
            f"Families {', '.join(about.families)}; effort {about.effort}; "
            f"seed {about.seed}; rank {about.rank}" + (f"; solver {about.solver}" if about.solver else "")
        )
        for path in about.paths:
            print(f"Given path {out.readable(out.path(path))}")
        print()
    fields = about.predicates[0]._fields
    shown = -2 if out.format == "table" and not any(row.restated_by for row in about.predicates) else None
    return out.rows(fields[:shown], [row[:shown] for row in about.predicates])


def training(out: Printer, about: Info, model_file: str) -> None:
    """The largest predicates as `info` shows them, and a count of the rest. It is a notice, not data."""
    by_size = sorted(about.predicates, key=lambda row: -row.links)
    shown, rest = by_size[:_REPORTED_PREDICATES], by_size[_REPORTED_PREDICATES:]
    with redirect_stdout(sys.stderr):
        print()
        out.rows(_REPORTED_FIELDS, ([getattr(row, field) for field in _REPORTED_FIELDS] for row in shown))
    if rest:
        counts = Counter(row.verdict for row in rest)
        tally = ", ".join(
            f"{word}: {counts[word]:,}"
            for word in (BETTER, NO_BETTER, ONLY_RESTATES, TOO_FEW)
            if counts[word]
        )
        log.info(
            f"And {len(rest):,} more ({tally}). `kbsparql info {shlex.quote(model_file)}` lists them all."
        )
    if restated := [row for row in by_size if row.restated_by]:
        example = out.readable(restated[0].predicate), out.readable(out.path(restated[0].restated_by or ""))
        log.info(
            f"The graph restates the links of {len(restated):,} predicate(s), such as {example[0]} by "
            f"{example[1]}. Their quality above is with the restatements hidden too."
        )
    if weak := sum(row.verdict not in (BETTER, ONLY_RESTATES) for row in by_size):
        log.info(
            f"Do not rely on {weak:,} of the {len(by_size):,} predicate(s): nothing shows that the model "
            "does better there than guessing the most frequent answers."
        )


def assumed_share(about: Info) -> None:
    """A good ranking with confidences near 0 looks like a failure, unless the cause is named."""
    share = max(row.missing_share for row in about.predicates)
    if share <= _SMALL_MISSING_SHARE:
        log.info(
            f"The confidences assume that at most {share:.1%} of the true links are missing, so few will be "
            "high. If more are missing, train with --missing-share."
        )


def query_result(out: Printer, result: bool | list[Any]) -> None:
    if isinstance(result, bool):
        print("true" if result else "false")
    elif (variables := getattr(result, "variables", None)) is not None:
        rows: Any = result
        values = (map(out.solution_value, row) for row in rows)
        out.rows([variable.value for variable in variables], values, ours=False)
    elif out.format == "table":
        sys.stdout.writelines(escaped(f"{triple} .") + "\n" for triple in result)
    else:
        out.rows(("subject", "predicate", "object"), result)
