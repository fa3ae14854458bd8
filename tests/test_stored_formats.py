"""What an earlier version stored must open whole. Never write these fixtures again: add a folder."""

import shutil

import pytest
from graphs import FILMS, ROOT

import kbsparql

CONFIDENCES = {"Laura Dern": 0.97, "Rutger Hauer": 0.97, "Sigourney Weaver": 0.9502, "Harrison Ford": 0.3955}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "fixtures/format-1", tmp_path / "stored")


def test_a_model_gives_its_confidences_and_p_values(folder):
    kb = kbsparql.connect(FILMS, folder / "model.kbm")
    found = kbsparql.load(folder / "model.kbm").predict(predicate="ex:starredIn", top=4)
    assert {kb.label(row.subject): row.confidence for row in found} == pytest.approx(CONFIDENCES, abs=1e-3)
    [(p_value,)] = kb.query("SELECT (kb:pValue(ex:ford, ex:played, ex:hanSolo) AS ?p) {}")
    assert float(p_value.value) == pytest.approx(0.03, abs=0.006)


def test_statements_and_reviews_are_read_and_can_be_undone(folder):
    rows = kbsparql.statements(runs := folder / "runs.trig", "latest")
    assert [row.confidence for row in rows] == pytest.approx(list(CONFIDENCES.values()), abs=1e-3)
    assert [row.status for row in rows] == ["accepted", "rejected", "open", "open"]
    kbsparql.undo(runs, "latest")
    assert kbsparql.runs(runs) == []
    assert {row.id: row.decision for row in kbsparql.reviews(runs)} == {
        row.id: row.status for row in rows[:2]
    }


def test_a_baseline_still_accepts_its_triples(folder):
    report = kbsparql.validate(FILMS, folder / "model.kbm", alpha=0.02, baseline=folder / "baseline.nt")
    assert (report.excepted, report.stale) == (3, [])
