"""Everything in queries/, on Oxigraph and on rdflib's own engine."""

import pyoxigraph as ox
import pytest
import rdflib
from graphs import DEMO, DEMO_LEFT_OUT, ROOT, ex, loaded, triples_of
from holdings import quads

import kbsparql
from kbsparql import terms
from kbsparql.store.source import Source

QUERIES = ROOT / "queries"
NAMES = sorted(path.name for path in QUERIES.iterdir() if not path.name.startswith("federation"))
INSERT = (QUERIES / "insert-predictions.ru").read_text()
LEFT_OUT = triples_of(DEMO_LEFT_OUT)
CAPITALS = {triple for triple in LEFT_OUT if triple[1] == ex("inCountry")}


class Oxigraph:
    def __init__(self, model):
        self.model, self.store = model, loaded(DEMO)
        self.update = kbsparql.connect(self.store, model).update

    def ask(self, name):
        return list(map(tuple, kbsparql.connect(self.store, self.model).query((QUERIES / name).read_text())))


class Rdflib:
    def __init__(self, model):
        self.model, self.store = model, rdflib.Dataset()
        self.store.parse(DEMO)

    def update(self, text):
        with kbsparql.connect(self.store, self.model).register_functions():
            self.store.update(text)

    def ask(self, name):
        with kbsparql.connect(self.store, self.model).register_functions():
            return [
                tuple(map(terms.from_rdflib, row)) for row in self.store.query((QUERIES / name).read_text())
            ]


@pytest.fixture(params=[Oxigraph, Rdflib])
def engine(request, demo):
    return request.param(demo)


def confidence(engine):
    assert [label.value for label, _ in engine.ask("confidence.rq")][:1] == ["Poland"]


def top_three(engine):
    best = engine.model.predict(ex("Portugal"), ex("borders"), top=3)
    assert best[0].object == ex("Spain")
    assert [
        (int(k.value), it, label.value, float(c.value)) for k, it, label, c in engine.ask("top-three.rq")
    ] == [
        (k, row.object, engine.model.label(row.object), pytest.approx(row.confidence, rel=1e-5))
        for k, row in enumerate(best, 1)
    ]


def fill_gaps(engine):
    found = [(city.value, country.value) for city, country, _, _ in engine.ask("fill-gaps.rq")]
    assert sorted(found) == sorted((engine.model.label(s), engine.model.label(o)) for s, _, o in CAPITALS)


def construct_missing(engine):
    assert set() < set(engine.ask("construct-missing.rq")) <= LEFT_OUT


def doubtful_facts(engine):
    engine.update(f"INSERT {{ {ex('Lisbon')} {ex('inCountry')} {ex('Peru')} }} WHERE {{}}")
    rows = engine.ask("doubtful-facts.rq")
    assert rows[0][:2] == (ex("Lisbon"), ex("Peru")) and len(rows) < 5
    assert all(0 < float(p_value.value) <= 0.01 for _, _, p_value in rows)


def explain(engine):
    rows = engine.ask("explain.rq")
    assert len(rows) == 2
    for subject, _, object, _, evidence in rows:
        assert loaded(DEMO).query(f"ASK {{ {subject} {evidence.value} {object} }}")


def similar(engine):
    closest = engine.model.similar(ex("Sweden"), top=3)
    assert [(it, float(value.value)) for _, it, _, value in engine.ask("similar.rq")] == closest


def insert_predictions(engine):
    before = set(Source(engine.store).facts())
    engine.update(INSERT)
    once = quads(engine.store)
    engine.update(INSERT)
    assert quads(engine.store) == once and set(Source(engine.store).facts()) == before
    assert set() < {row[:3] for row in engine.ask("read-predictions.rq")} <= CAPITALS


def read_predictions(engine):
    run = kbsparql.connect(engine.store, engine.model).materialize(predicates=ex("inCountry"))
    found = {row[:3]: float(row[3].value) for row in engine.ask("read-predictions.rq")}
    assert found and found == {statement[:3]: statement.confidence for statement in run.statements}


@pytest.mark.parametrize("name", NAMES)
def test_the_answer_is_right(engine, name):
    assert f"(../queries/{name})" in (ROOT / "docs/sparql.md").read_text()
    globals()[name.partition(".")[0].replace("-", "_")](engine)


def test_runs_and_inserted_predictions_leave_each_other_alone(demo, caplog):
    store = loaded(DEMO)
    kb = kbsparql.connect(store, demo)
    inserted = kb.update(INSERT).added
    before = set(store)
    assert inserted and kb.runs() == []
    run = kb.materialize(0.5, predicates=ex("inCountry"))
    assert (
        [summary.open for summary in kb.runs()] == [len(kb.statements(run, top=99))] == [len(run.statements)]
    )
    kb.undo(run)
    assert set(store) == before and "incomplete" not in caplog.text
    merged = ox.Store()
    merged.extend(ox.Quad(*quad.triple) for quad in store)
    assert set(Source(merged).facts()) == set(loaded(DEMO))
