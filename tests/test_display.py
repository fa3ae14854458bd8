"""The HTML report, and results in a notebook."""

import pickle
import re
from html.parser import HTMLParser

import numpy as np
import pyoxigraph as ox
import pytest
from graphs import DEMO, EX, ex, loaded

import kbsparql
from kbsparql.display.rows import Rows
from kbsparql.model import reliability
from kbsparql.model.calibration import NEVER, Calibration
from kbsparql.model.sample import Sample

MARKUP = '<img src=x onerror="alert(1)">'
LABEL = ox.NamedNode("http://www.w3.org/2000/01/rdf-schema#label")
CURIE = "ex:MarieCurie", "ex:nationality", "ex:Poland"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(re.sub("<style>.*?</style>", "", html, flags=re.DOTALL))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(attributes)

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_file_with_quality_calibration_and_rules(cli, demo_file, tmp_path):
    assert cli("info", demo_file, "--html", tmp_path / "report.html").status == 0
    page = Page((tmp_path / "report.html").read_text())
    assert {("id", it) for it in ("quality", "calibration", "rules")} <= page.attributes
    assert (
        ("class", "ideal") in page.attributes and "beats the baseline" in page.text and "born in" in page.text
    )
    assert not {"script", "link", "img"} & set(page.tags)
    assert all(value.startswith("#") for name, value in page.attributes if name == "href")


def test_a_report_replaces_only_a_report(cli, films_file, tmp_path):
    for _ in range(2):
        assert cli("info", films_file, "--html", tmp_path / "report.html").status == 0
    before = films_file.read_bytes()
    assert cli("info", films_file, "--html", films_file).fails_with("not a report")
    assert films_file.read_bytes() == before


@pytest.mark.parametrize("true_share", [0.25, 0.75])
def test_the_calibration_plot_shows_what_the_held_out_links_imply(true_share, monkeypatch):
    """Of 400 unstated pairs at 0.75, so many are true. A fifth is missing, and half of the rest held out."""
    held = round(400 * true_share * 4 / 2)
    is_held_out = np.arange(held + 200) < held
    sample = Sample(None, None, is_held_out, np.where(is_held_out, 1, 2), None, None, held, 0.5)
    weights = np.full((1, 2, 1), NEVER)
    fitted = Calibration(None, None, None, weights, np.array([0.2]), None, np.zeros(1), 1.0)
    monkeypatch.setattr(Calibration, "confidence", lambda *_: np.full(len(is_held_out), 0.75))
    fitted.checked[:] = reliability.tallies(fitted, {0: sample})
    [found] = reliability.bins(fitted)
    assert found[:3] == pytest.approx((400, 0.75, true_share)) and found.low < true_share < found.high


def test_predictions_are_a_list_that_shows_labels_and_converts(demo):
    rows = demo.predict(*CURIE[:2], top=3)
    assert rows == list(rows) == pickle.loads(pickle.dumps(rows)) and rows.head(2) == rows[:2]
    assert "Marie Curie" in Page(rows._repr_html_()).text
    frame = rows.to_dataframe()
    assert frame.loc[0, ["object", "object_label"]].tolist() == [EX + "Poland", "Poland"]
    assert frame["confidence"].tolist() == [row.confidence for row in rows]
    assert list(demo.predict(*CURIE[:2], min_confidence=1).to_dataframe()) == list(
        kbsparql.Prediction._fields
    )


def test_a_long_list_shows_its_start():
    page = Page(Rows([(it,) for it in range(5000)], ["n"], None)._repr_html_())
    assert page.tags.count("tr") == 61 and "of 5,000 rows" in page.text


def test_an_explanation_is_a_picture_of_its_triples(demo):
    why = demo.explain(*CURIE)
    page = Page(why._repr_html_())
    assert "svg" in page.tags and "Warsaw" in page.text and "SELECT" in page.text
    assert len(why.to_dataframe()) == sum(len(path.triples) for path in why.paths)
    assert vars(pickle.loads(pickle.dumps(why))) == vars(why)


def test_a_querys_numbers_are_numbers_and_unbound_is_missing(demo):
    text = "SELECT ?c (COUNT(*) AS ?n) ?none { [] ex:inCountry ?c } GROUP BY ?c ?none ORDER BY DESC(?n)"
    frame = kbsparql.connect(DEMO, demo).query(text).to_dataframe()
    assert list(frame) == ["c", "c_label", "n", "none"] and frame["n"].dtype.kind == "i"
    assert frame["none"].isna().all()


def test_every_result_displays_and_its_markup_stays_text(demo):
    store = loaded(DEMO)
    for name in "Poland", "nationality":
        for quad in list(store.quads_for_pattern(ex(name), LABEL, None)):
            store.remove(quad)
        store.add(ox.Quad(ex(name), LABEL, ox.Literal(MARKUP)))
    kb = kbsparql.connect(store, demo)
    run = kb.materialize(predicates="ex:nationality")
    marked = [
        kb.predict(*CURIE[:2]),
        kb.explain(*CURIE),
        kb.rules(CURIE[1]),
        kb.info(),
        kb.evaluate([CURIE]),
        run,
    ]
    marked += [
        kb.score_rows([CURIE]),
        kb.query("SELECT * { ex:Poland ?p ?o }"),
        kb.query("DESCRIBE ex:Poland"),
    ]
    marked.append(kb.validate([("ex:Poland", "ex:nationality", "ex:MarieCurie")]))
    for result in [*marked, kb.similar("ex:Poland"), kb.runs(), kb.statements(run)]:
        page = Page(result._repr_html_())
        assert "img" not in page.tags and len(result.to_dataframe())
        assert MARKUP in page.text or not any(result is it for it in marked)


def test_a_trial_is_a_plot():
    trial = kbsparql.trial(DEMO, effort="quick")
    assert (
        Page(trial._repr_html_()).tags.count("circle") == sum(row.predictions > 0 for row in trial.bins) > 0
    )
