"""Printing a trial: its tables and its plot."""

import logging

from kbsparql.cli.output import Printer
lazy from kbsparql.tasks.trial import Trial, TrialRow

_WIDTH = 50
_SHOWN_PREDICATES = 25
_CLEARLY_MORE = 1.25
_FIGURES = ("predictions", "stated", "observed", "recovered")


def _span(row: TrialRow) -> str:
    return f"{row.least:.2f} to {row.below:.2f}" if row.below else f"{row.least:.2f} and up"


def _figures(row: TrialRow) -> list[float | None]:
    return [getattr(row, name) for name in _FIGURES]


def _plot_line(row: TrialRow) -> str:
    line = [" "] * (_WIDTH + 1)
    if row.stated is not None:
        low, high, stated, observed = (
            round(_WIDTH * (x or 0)) for x in (row.low, row.high, row.stated, row.observed)
        )
        line[low : high + 1] = "-" * (high + 1 - low)
        line[stated], line[observed] = "|", "*" if observed == stated else "o"
    return "".join(line)


def report(out: Printer, done: Trial) -> None:
    if done.missing_share > _CLEARLY_MORE * done.hidden_share:
        logging.getLogger(__name__).warning(
            "The model takes more to be missing than was hidden. If the graph has gaps of its own, right "
            "predictions of those count as wrong here. Read some, with `materialize --dry-run`."
        )
    if out.format == "json":
        return out.record({name: value for name, value in vars(done).items() if name != "names"})
    if out.format == "csv":
        parts = {"threshold": done.thresholds, "bin": done.bins, "predicate": done.predicates}
        rows = [(kind, *row) for kind, part in parts.items() for row in part]
        return out.rows(("kind", *done.bins[0]._fields), rows)
    print(f"Hid {done.hidden:,} links, which is {done.hidden_share:.1%}. ", end="")
    print(f"The model took {done.missing_share:.1%} to be missing.")
    if done.restated:
        print(f"{done.restated:,} right prediction(s) only restate a link. --restatements hides those too.")
    for part in done.thresholds, done.bins:
        print()
        out.rows(("confidence", *_FIGURES), [(_span(row), *_figures(row)) for row in part])
    margin = " " * len(_span(done.bins[0]) + " ")
    print(f"\n{margin}Precision: | stated, o observed, * both, --- 95% interval")
    for row in done.bins:
        print(f"{_span(row):{len(margin)}}:{_plot_line(row)}".rstrip())
    print(margin + " " + "".join(f"{tick / 5:<{_WIDTH // 5}g}" for tick in range(6)).rstrip())
    print(f"\nBy predicate, at {_span(done.predicates[0])}:")
    shown = done.predicates[:_SHOWN_PREDICATES]
    out.rows(
        ("predicate", "hidden", *_FIGURES), [(row.predicate, row.hidden, *_figures(row)) for row in shown]
    )
    if rest := len(done.predicates) - len(shown):
        print(f"And {rest:,} more, which --format csv lists.")
    return None
