"""Facts that a graph states twice."""

import numpy as np
import pytest
from graphs import FILMS, RDF_TYPE, SUBCLASS, ex, nodes, snapshot_of, store_of

import kbsparql
from kbsparql.model.scope import to_predict

SAME_AS = "http://www.w3.org/2002/07/owl#sameAs"
WDT, P, PS = (f"http://www.wikidata.org/prop/{part}" for part in ("direct/", "", "statement/"))

FORMS = {
    "inverse": lambda s, o: [(o, "hasCitizen", s)],
    "duplicate": lambda s, o: [(s, "nationality", o)],
    "super-property": lambda s, o: [(s, "relatedTo", o), (s, "relatedTo", s + "-pet")],
    "statement node": lambda s, o: [(s, P + "P27", f"{s}-{o}"), (f"{s}-{o}", PS + "P27", o)],
    "copy": lambda s, o: [(s, SAME_AS, s + "-copy"), (s + "-copy", WDT + "P27", o)],
}


def people(count=400):
    """Four in five are citizens where they were born."""
    random = np.random.default_rng(0)
    town = random.integers(60, size=count)
    country = np.where(random.random(count) < 0.8, town % 20, random.integers(20, size=count))
    background = [(f"p{i}", WDT + "P19", f"t{town[i]}") for i in range(count)]
    background += [(f"t{i}", WDT + "P17", f"c{i % 20}") for i in range(60)]
    return background, [(f"p{i}", WDT + "P27", f"c{country[i]}") for i in range(count)]


def restated(facts, *forms):
    return facts + [triple for form in forms for s, _, o in facts for triple in FORMS[form](s, o)]


def restating(triples, fact):
    snapshot = snapshot_of(store_of(triples))
    rows = snapshot.restatements.of(snapshot.names.rows(nodes([fact])))[1]
    return {snapshot.names.triple_terms(*row) for row in snapshot.links[rows].tolist()}


@pytest.mark.parametrize("form", FORMS)
def test_each_kind_is_found_and_nothing_else(form):
    background, facts = people(60)
    subject, _, country = facts[0]
    expected = {t for t in FORMS[form](subject, country) if t[1] != SAME_AS and "-pet" not in t[2]}
    assert restating(background + restated(facts, form), facts[0]) == set(nodes(expected))


def test_a_type_is_restated_by_those_above_and_below_it():
    classes = [("Cat", SUBCLASS, "Mammal"), ("Mammal", SUBCLASS, "Animal")]
    typed = [("tom", RDF_TYPE, name) for name in ("Cat", "Mammal", "Animal", "Actor")]
    assert restating(classes + typed, typed[1]) == set(nodes([typed[0], typed[2]]))


def test_a_declaration_needs_no_examples():
    triples = [("a", "parentOf", "b"), ("b", "childOf", "a")]
    inverse = ("parentOf", "http://www.w3.org/2002/07/owl#inverseOf", "childOf")
    assert restating(triples, triples[0]) == set()
    assert restating([*triples, inverse], triples[0]) == set(nodes(triples[1:]))


def test_a_rule_through_a_named_thing_is_no_restatement():
    assert not len(snapshot_of(FILMS).restatements.predicates)


@pytest.fixture(scope="module", params=[("inverse",), ("statement node", "copy")], ids=" and ".join)
def world(request):
    """Forty facts are missing with all their restatements, and ten alone."""
    background, facts = people()
    whole, halves = facts[:40], facts[40:50]
    store = store_of(set(background + restated(facts[40:], *request.param)) - set(halves))
    return kbsparql.train(store, [WDT + "P27"], effort="quick"), nodes(whole), nodes(halves)


def test_the_rules_for_a_wholly_missing_fact_are_learned(world):
    model, whole, halves = world
    first = [model.predict(s, p, top=1)[0][:3] for s, p, _ in whole + halves]
    assert len(set(first) & set(whole)) >= 28 and set(halves) <= set(first)
    assert f"<{WDT}P19>/<{WDT}P17>" in [rule.path for rule in model.rules(top=6)]


def test_quality_is_reported_with_and_without_restatements(world):
    model, whole, halves = world
    (row,) = model.info().predicates
    result = model.evaluate(whole + halves).overall
    assert row.restated_by.startswith((f"^{ex('hasCitizen')}", f"<{P}P27>/<{PS}P27>"))
    assert row.restated_mrr > 0.9 > row.held_out_mrr
    assert row.held_out_mrr == pytest.approx(result.unrestated_mrr, abs=0.2)
    assert result.restated == len(halves) and result.unrestated_mrr < result.mrr


def test_a_predicate_with_nothing_but_its_inverse_is_called_so():
    pairs = np.random.default_rng(0).integers(300, size=(300, 2)).tolist()
    triples = {t for a, b in pairs for t in [(f"e{a}", "p", f"e{b}"), (f"e{b}", "q", f"e{a}")]}
    model = kbsparql.train(store_of(triples), effort="quick")
    assert {row.verdict for row in model.info().predicates} == {"only completes restatements"}


def test_confidences_hold_for_wholly_missing_facts():
    """No half of a pair is missing, so only whole facts show that there are gaps."""
    background, _ = people(1200)
    facts = [(s, WDT + "P27", f"c{int(town[1:]) % 20}") for s, _, town in background[:1200]]
    done = kbsparql.trial(
        store_of(background + restated(facts, "inverse")),
        restatements=True,
        predicates=WDT + "P27",
        effort="quick",
    )
    row = done.thresholds[1]
    assert done.restated == 0 and row.recovered > 0.8 and -0.05 < row.observed - row.stated < 0.2


def test_statement_nodes_are_evidence_and_not_predicted():
    background, facts = people(60)
    snapshot = snapshot_of(store_of(background + restated(facts, "statement node")))
    assert [snapshot.predicates.keys[p] for p in to_predict(snapshot, None)] == [
        WDT + p for p in ("P17", "P19", "P27")
    ]
