"""P-values: their promise, and that every way to ask gives the same one."""

import numpy as np
import pyoxigraph as ox
import pytest
from graphs import DEMO, DEMO_LEFT_OUT, RDF_TYPE, ex, loaded, triples_of
from scipy import optimize

import kbsparql
from kbsparql.model import suspicion
from kbsparql.model.reference import Reference
from kbsparql.tasks import validate
from kbsparql.tasks.validate import Checker, Standard


def triple(*names):
    return ox.Triple(*map(ex, names))


BORN_IN_A_PERSON = triple("PaulCezanne", "bornIn", "FernandoPessoa")


@pytest.fixture
def checker(demo):
    return Checker(demo._state())


@pytest.fixture(scope="module")
def left_out():
    return sorted((ox.Triple(*it) for it in triples_of(DEMO_LEFT_OUT)), key=str)


def test_the_loss_has_the_gradient_that_it_gives():
    random = np.random.default_rng(0)
    given = random.normal(size=(50, 4)).astype(np.float32), (random.random(50) < 0.5).astype(np.float32)
    given += (suspicion.Manner(2.0, 0.3),)
    start = random.normal(0, 0.3, 4 * 17 + 16)
    slopes = optimize.approx_fprime(start, lambda it: suspicion.loss(it, *given)[0], 1e-3)
    np.testing.assert_allclose(suspicion.loss(start, *given)[1], slopes, atol=0.05)


def test_a_suspicion_learns_what_no_sum_of_signs_can():
    random = np.random.default_rng(0)
    signs = random.normal([5, -3], [1, 2], (2000, 2)).astype(np.float32)
    is_wrong = (signs[:, 0] > 5) != (signs[:, 1] > -3)
    fitted = suspicion.fit(signs, is_wrong, suspicion.Manner(1.0, 1.0), random)
    assert np.mean((fitted.of(signs) > 0) == is_wrong) > 0.95


def test_p_values_hold_for_all_links_and_for_each_common_predicate():
    random, sizes, flagged = np.random.default_rng(0), [3000, 2000, *[20] * 50], []

    def draw():
        predicates = np.repeat(np.arange(len(sizes)), sizes)
        return predicates, random.gumbel(size=(len(predicates), 2)) + (predicates % 3)[:, None]

    for _ in range(10):
        reference, (predicates, scores) = Reference(*draw()), draw()
        flagged.append(
            np.concatenate([reference.p_values(p, scores[predicates == p]) for p in range(52)]) <= 0.02
        )
    assert 0.017 < np.mean(flagged) < 0.022
    assert all(0.01 < np.array(flagged)[:, predicates == p].mean() < 0.025 for p in (0, 1))


def test_an_audit_flags_about_alpha_of_a_clean_graph_and_passes(checker):
    found = checker.audit(Standard(0.05, top=3))
    assert 0.03 < found.doubtful / found.judged <= 0.05
    assert found.passed and len(found.findings) == 3
    assert [it.p_value for it in found.findings] == sorted(it.p_value for it in found.findings)
    assert not checker.audit(Standard(0.05, each=True, top=0)).passed


def test_a_gross_error_fails_a_change_and_comes_first(checker, left_out):
    assert checker.check(left_out, (), Standard()).passed
    found = checker.check([*left_out, BORN_IN_A_PERSON], (), Standard())
    assert not found.passed and found.findings[0].triple == BORN_IN_A_PERSON
    assert "Fernando Pessoa does not fit" in found.findings[0].reason
    excepted = checker.check([*left_out, BORN_IN_A_PERSON], (), Standard(exceptions=[BORN_IN_A_PERSON]))
    assert excepted.passed and excepted.excepted == 1


def test_a_change_fails_if_too_much_of_it_is_doubtful(checker):
    born = sorted((it for it in triples_of(DEMO) if it[1] == ex("nationality")), key=str)
    moved = [ox.Triple(*it[:2], other[2]) for it, other in zip(born, born[::-1], strict=True)]
    found = checker.check(moved, [ox.Triple(*it) for it in born], Standard(0.05))
    assert found.doubtful > found.judged / 2 and all(it.fails for it in found.findings)
    assert [validate._are_too_many(count, 100, 0.01) for count in (0, 13, 14)] == [False, False, True]


def test_a_finding_says_what_to_expect_with_triples_of_the_graph(checker):
    right, wrong = (
        triple("PaulCezanne", "nationality", "France"),
        triple("PaulCezanne", "nationality", "Peru"),
    )
    (found,) = checker.check([wrong], [right], Standard(0.05)).findings
    assert found.expected[0] == right.object
    assert {tuple(it) for path in found.evidence for it in path.triples} < triples_of(DEMO) and found.evidence
    (found,) = checker.check(
        [ox.Triple(right.object, right.predicate, right.subject)], [right], Standard()
    ).findings
    assert "swapped" in found.reason


def test_beside_a_stated_only_value_that_one_is_expected(checker):
    (found,) = checker.check([triple("Lisbon", "inCountry", "Peru")], (), Standard(0.05)).findings
    assert found.expected == [ex("Portugal")]


def test_a_gross_error_about_a_new_entity_fails(checker):
    change = [triple("Cusco", RDF_TYPE, "City"), triple("Cusco", "inCountry", "FernandoPessoa")]
    assert checker.check(change, (), Standard()).findings[0][:5:4] == (ex("Cusco"), True)


def test_a_corrected_value_is_no_second_value(checker):
    wrong, right = (triple("PaulCezanne", "bornIn", place) for place in ("AixEnProvence", "Paris"))
    (second,) = checker.p_values([right])
    checker.apply([right], [wrong])
    assert checker.p_values([right])[0] > 2 * second


def test_every_way_to_ask_gives_one_number(demo_file, checker, left_out):
    asked = [*left_out[:5], BORN_IN_A_PERSON, triple("PaulCezanne", "nationality", "France")]
    wanted = checker.p_values(asked)
    as_changes = [checker.check([it], (), Standard(0.999)).findings[0].p_value for it in asked]
    query = "SELECT (kb:pValue({}, {}, {}) AS ?p) {{}}"
    kb = kbsparql.connect(DEMO, demo_file)
    assert [float(kb.query(query.format(*it))[0]["p"].value) for it in asked] == wanted.tolist()
    assert as_changes == pytest.approx(wanted)
    assert checker.p_values(asked).tolist() == wanted.tolist()


def test_links_and_entities_that_came_after_training_stay_so(demo, left_out, tmp_path):
    store, new = loaded(DEMO), triple("someone", "bornIn", "Paris")
    store.extend(ox.Quad(*it) for it in (left_out[0], new))
    kbsparql.connect(store, demo).save(tmp_path / "later.kbm")
    state = kbsparql.connect(store, tmp_path / "later.kbm")._state()
    assert {ox.Triple(*state.names.triple_terms(*it)) for it in state.norms().unseen} == {left_out[0], new}
    assert state.norms().is_new[state.names.entity(new.subject)]
    assert not state.norms().is_new[state.names.entity(new.object)]


def test_what_cannot_be_judged_is_counted_by_reason(checker):
    change = [
        triple("PaulCezanne", "admires", "Paris"),
        ox.Triple(ex("PaulCezanne"), ex("said"), ox.Literal("no")),
        triple("nobody", "bornIn", "nowhere"),
        triple("Town", RDF_TYPE, "http://www.w3.org/2002/07/owl#Class"),
        triple("someone", "bornIn", "Paris"),
    ]
    found = checker.check(change, (), Standard())
    assert (found.judged, list(found.unjudged.values()), found.passed) == (1, [1, 1, 1, 1], True)
    assert np.isnan(checker.p_values(change)).tolist() == [True] * 4 + [False]
    assert checker.check([], (), Standard()).judged == 0


@pytest.mark.parametrize("links", [19, 30])
def test_a_tiny_graph_saves_and_says_what_it_cannot_judge(links, tmp_path):
    store = ox.Store()
    store.extend(ox.Quad(ex(f"e{at}"), ex("next"), ex(f"e{at + 1}")) for at in range(links))
    store.add(ox.Quad(ex("e0"), ex("once"), ex("e2")))
    kbsparql.train(store, effort="quick").save(tmp_path / "tiny.kbm")
    checker = Checker(kbsparql.load(tmp_path / "tiny.kbm")._state())
    assert np.isnan(checker.p_values([triple("e1", "once", "e0")])).all()
    assert checker.audit(Standard()).passed
