import pytest
from graphs import DEMO, EX, loaded

from kbsparql.tasks import rules


def count(store, pattern):
    return len(list(store.query(f"SELECT DISTINCT ?s ?o {{ {pattern} FILTER(?s != ?o) }}")))


def test_the_rule_of_the_thesis_comes_first(films):
    best = films.rules("ex:starredIn")[0]
    assert best.path == f"<{EX}played>/<{EX}characterIn>"
    assert best.weight > 0 and best.exact
    assert (best.precision, best.recall, best.f1) == pytest.approx((84 / 88, 1, 168 / 172))


def test_figures_are_what_sparql_counts(demo):
    store, checked = loaded(DEMO), 0
    for rule in demo.rules():
        # A longer path can return to its start, and a recursive one can use the link itself.
        if rule.path.count("<") <= 2 and not rule.path.startswith(str(rule.predicate)):
            joined, stated = f"?s {rule.path} ?o .", f"?s {rule.predicate} ?o ."
            right = count(store, joined + stated)
            assert rule.precision == pytest.approx(right / count(store, joined))
            assert rule.recall == pytest.approx(right / count(store, stated))
            checked += 1
    assert checked > 10


def test_costly_rules_are_estimated(demo, monkeypatch):
    exact = demo.rules("rdf:type")
    monkeypatch.setattr(rules, "_PAIRS_PER_COUNT", -1)
    estimated = demo.rules("rdf:type")
    assert all(rule.exact for rule in exact) and not any(rule.exact for rule in estimated)
    assert [rule.recall for rule in estimated] == pytest.approx([rule.recall for rule in exact], abs=0.2)


def test_top_limits_the_rules_of_each_predicate(demo):
    everything = demo.rules("ex:borders", top=None)
    assert demo.rules("ex:borders", top=3) == everything[:3]
    assert len(everything) == next(
        row.rules for row in demo.info().predicates if "borders" in row.predicate.value
    )
