"""Candidates that carry an extractor's confidence, and telling true triples from false ones."""

import numpy as np
import pyoxigraph as ox
import pytest
from graphs import DEMO, DEMO_LEFT_OUT, EX, triples_of
from scipy import special

import kbsparql
from kbsparql.tasks import classify


def with_false_ones(true, model):
    """Those have another object of the predicate."""
    snapshot = model._state().snapshot
    stated = {snapshot.names.triple_terms(*row) for row in snapshot.links.tolist()}
    random, false = np.random.default_rng(0), []
    for subject, predicate, _ in true * 3:
        objects = sorted({o for _, p, o in stated if p == predicate}, key=str)
        false.append((subject, predicate, objects[random.integers(len(objects))]))
    return true, sorted(set(false) - stated - set(true), key=str)


@pytest.fixture(scope="module")
def labelled(demo):
    return with_false_ones(sorted(triples_of(DEMO_LEFT_OUT), key=str), demo)


def test_the_two_together_beat_each_alone():
    """On links that are missing at random. Those of demo-left-out.ttl nearly all follow from a rule."""
    whole = sorted(triples_of(DEMO) | triples_of(DEMO_LEFT_OUT), key=str)
    hidden = [it for it in whole[::10] if it[1].value.startswith(EX)]
    store = ox.Store()
    store.extend(ox.Quad(*it) for it in set(whole) - set(hidden))
    model = kbsparql.train(store, effort="quick")
    known = [it for it in hidden if model.names.has_entity(it[0]) and model.names.has_entity(it[2])]
    true, false = with_false_ones(known, model)
    triples, is_true = (true + false) * 5, np.tile(np.arange(len(true + false)) < len(true), 5)
    noise = np.random.default_rng(0).standard_normal(len(triples))
    extracted = special.expit(1.5 * (noise + 1.5 * (is_true - 0.5)) + np.log(len(true) / len(false)))
    combined = model.score([(*triple, value) for triple, value in zip(triples, extracted, strict=True)])
    errors = [np.mean((values - is_true) ** 2) for values in (combined, extracted, model.score(triples))]
    assert errors[0] < min(errors[1:])
    assert model.score([(*triples[0], extracted[0])])[0] == combined[0]


def test_a_table_with_confidences_gets_all_three(cli, films_file, tmp_path):
    table = tmp_path / "extracted.csv"
    rows = (
        "ex:ford,ex:starredIn,ex:starWars,0.4",
        "ex:ford,ex:starredIn,ex:casablanca,0.4",
        "Who,ex:played,ex:ford,0.7",
    )
    table.write_text("\n".join(["subject,predicate,object,confidence", *rows]))
    outcome = cli("score", films_file, table, "--format", "json")
    right, wrong, unknown = outcome.records()
    assert right["combined_confidence"] > right["extractor_confidence"] == 0.4 > wrong["combined_confidence"]
    assert right["confidence"] == kbsparql.load(films_file).score([rows[0].split(",")[:3]])[0]
    assert (unknown["confidence"], unknown["combined_confidence"]) == (None, 0.7) and "line 4" in outcome.err


def test_the_models_own_confidence_is_no_second_opinion(cli, films, films_file, tmp_path):
    table = tmp_path / "predicted.csv"
    table.write_text(cli("predict", films_file, "--subject", "ex:ford", "--format", "csv").out)
    assert films.score(table).tolist() == [row.confidence for row in films.predict("ex:ford")]


@pytest.mark.parametrize("extra", [[(1.5,)], [("high",)], [(0.5,), ()]])
def test_bad_confidences_are_refused(films, extra):
    with pytest.raises(kbsparql.UsageError, match="confidence"):
        films.score([("ex:ford", "ex:starredIn", "ex:starWars", *value) for value in extra])


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_matches_its_definition(seed):
    random = np.random.default_rng(seed)
    score, is_true = random.integers(8, size=40), random.random(40) < 0.4
    expected = np.mean([is_true[score >= own].mean() for own in score[is_true]])
    assert classify.average_precision(score, is_true) == pytest.approx(expected)


def test_thresholds_come_from_the_validation_rows_alone():
    is_true, predicate = np.arange(80) % 2 == 0, np.arange(80) // 40
    rows = classify.Labelled(predicate, np.where(is_true, 0.5, 0.05) / 1000.0**predicate, is_true)
    assert classify.are_right(rows, rows).all() and classify.are_right(rows, None).all()
    assert classify.are_right(rows._replace(confidence=rows.confidence / 100), rows).mean() == 0.5


def test_evaluate_reports_accuracy_and_area(demo, labelled):
    true, false = labelled
    result = demo.evaluate(
        true[::2], negatives=false[::2], valid=true[1::2], valid_negatives=false[1::2]
    ).overall
    is_true = np.arange(len(true[::2] + false[::2])) < len(true[::2])
    assert result.negatives == len(false[::2]) and result.accuracy > 0.85
    assert result.auc_pr == classify.average_precision(demo.score(true[::2] + false[::2]), is_true)
    with pytest.raises(kbsparql.UsageError, match="both true and false"):
        demo.evaluate(true, negatives=true[:1])
    with pytest.raises(kbsparql.UsageError, match="go together"):
        demo.evaluate(true, negatives=false, valid=true)
