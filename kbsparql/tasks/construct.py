"""A predicate's best rules as one SPARQL 1.1 CONSTRUCT, which needs no kbsparql."""

from collections.abc import Sequence

from kbsparql.errors import UsageError
from kbsparql.graph.path_patterns import pattern_lines
from kbsparql.model.trained import Trained
from kbsparql.options import is_confidence
from kbsparql.tasks.rules import Rule


def _branch(model: Trained, rule: Rule) -> str:
    figures = (
        f"# precision {rule.precision:.3f}, recall {rule.recall:.3f}{'' if rule.exact else ', estimated'}"
    )
    is_given = rule.path in model.names.given_paths.values()
    lines = [figures, *pattern_lines(rule.path, is_given, model.snapshot.valued)]
    return "  {\n" + "".join(f"    {line}\n" for line in lines) + "  }"


def construct(model: Trained, rules: Sequence[Rule], top: int | None, least: float) -> str:
    """rules: all of one predicate, the most useful first."""
    if not is_confidence(least):
        raise UsageError(f"A precision is between 0 and 1, so {least!r} cannot be the minimum.")
    if not (favourable := [rule for rule in rules if rule.weight > 0]):
        raise UsageError("The model learned no path that speaks for this predicate.")
    if not (best := [rule for rule in favourable if rule.precision >= least][:top]):
        raise UsageError(
            f"No rule has a precision of {least:g}. The highest is "
            f"{max(rule.precision for rule in favourable):.3f}. Lower --min-precision."
        )
    link = f"?s {best[0].predicate} ?o"
    takes_values = best[0].predicate.value in model.snapshot.valued
    return (
        f"CONSTRUCT {{ {link} }}\nWHERE {{\n"
        + "\n  UNION\n".join(_branch(model, rule) for rule in best)
        + f"\n  FILTER(!sameTerm(?s, ?o) && !isLiteral(?s){'' if takes_values else ' && !isLiteral(?o)'})\n"
        + f"  FILTER NOT EXISTS {{ {link} }}\n}}\n"
    )
