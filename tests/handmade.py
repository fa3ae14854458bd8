"""Runs that no model had to find. Quick to import, for child processes."""

from pyoxigraph import NamedNode

import kbsparql
from kbsparql.publish import writing
from kbsparql.publish.runs import Origin, Run, RunOptions
from kbsparql.store.opening import open_target

EX = "http://example.org/"


def triple(text):
    """The text apb stands for ex:a ex:p ex:b."""
    return tuple(NamedNode(EX + name) for name in text)


def short(terms):
    return "".join(term.value.removeprefix(EX) for term in terms)


def write(target, confidences, predicates="pq", subjects=None, graphs=(), **options):
    """subjects: those of the run's subject class."""
    statements = [kbsparql.Statement(*triple(text), value, "why") for text, value in confidences.items()]
    origin = Origin("f00d", None, {}, ("file:///data.ttl",), frozenset(EX + name for name in graphs))
    shares = dict.fromkeys(triple(predicates), 0.1)
    run = Run(
        statements,
        shares,
        origin,
        RunOptions(**options),
        subjects and NamedNode(EX + subjects),
        target=target,
    )
    seen = writing.Seen(lambda _: True, lambda term: subjects is None or short([term]) in subjects)
    with open_target(target, []) as opened:
        return writing.write(run, opened, seen)


def many(confidence):
    return {("a", "p", f"o{number}"): confidence for number in range(500)}


CHANGES = {
    "materialize": lambda target: write(target, many(0.7), asserted=True),
    "undo": lambda target: kbsparql.undo(target, "latest"),
    "review": lambda target: kbsparql.review(target, accept=kbsparql.statements(target, "latest")),
    "prune": lambda target: kbsparql.runs(target, prune=True),
}
