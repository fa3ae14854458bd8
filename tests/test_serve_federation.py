"""Predictions as triple patterns, reached with SERVICE from real stores."""

import itertools
from urllib.parse import urlencode

import pytest
import rdflib
import servers
from graphs import DEMO, EX, FILMS, ROOT, ex, loaded, triples_of
from served import ask, eventually, fetch, serving

import kbsparql
from kbsparql.server import predictions

STATEMENTS = """SELECT ?s ?p ?o ?c ?e {
    ?it rdf:subject ?s ; rdf:predicate ?p ; rdf:object ?o ; kb:confidence ?c ; kb:evidence ?e }"""
PREFIXES = f"PREFIX ex: <{EX}>\nPREFIX rdf: <{rdflib.RDF}>\n"
JSON = {"Accept": "application/sparql-results+json", "Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def server(demo):
    with serving(DEMO, demo) as server:
        yield server


@pytest.fixture(scope="module")
def predicted(demo):
    return kbsparql.connect(DEMO, demo).materialize(0.5).statements


def posted(url, **parameters):
    return lambda text: fetch(url, "POST", urlencode({"query": text, **parameters}), JSON).result


@pytest.fixture(scope="module")
def virtuoso(tmp_path_factory):
    with servers.virtuoso(tmp_path_factory.mktemp("virtuoso")) as virtuoso:
        virtuoso.load(DEMO, "urn:demo")
        yield virtuoso


@pytest.fixture(scope="module", params=["oxigraph", "virtuoso", "virtuoso with a default graph", "rdflib"])
def caller(request, tmp_path_factory):
    """Runs a query in another store that holds the same data."""
    if request.param == "oxigraph":
        folder = tmp_path_factory.mktemp("oxigraph")
        loaded(DEMO, folder=folder / "store")
        with servers.oxigraph(folder) as url:
            yield posted(url)
    elif request.param == "rdflib":
        graph = rdflib.Graph().parse(DEMO)
        yield lambda text: [tuple(map(str, row)) for row in graph.query(text)]
    else:
        dataset = {} if request.param == "virtuoso" else {"default-graph-uri": "urn:demo"}
        yield posted(request.getfixturevalue("virtuoso").url, **dataset)


def example(name, server):
    text = (ROOT / "queries" / name).read_text()
    assert "<http://127.0.0.1:7879/predictions>" in text
    return text.replace("http://127.0.0.1:7879/", server.address)


def test_the_statements_example(caller, server, predicted, demo):
    rows = caller(example("federation.rq", server))
    expected = [it for it in predicted if it.predicate == ex("inCountry") and it.confidence >= 0.7]
    assert sorted((name, country, evidence) for name, country, _, evidence in rows) == sorted(
        (demo.label(it.subject), it.object.value, it.evidence) for it in expected
    )
    # Virtuoso prints six digits.
    assert [float(row[2]) for row in rows] == pytest.approx([it.confidence for it in expected], abs=1e-5)
    assert ("Oslo", EX + "Norway") in [row[:2] for row in rows]


def test_the_triples_example(caller, server, predicted, demo):
    expected = [
        (demo.label(it.subject), it.object.value) for it in predicted if it.predicate == ex("borders")
    ]
    assert sorted(caller(example("federation-triples.rq", server))) == sorted(expected) != []


@pytest.mark.parametrize(
    ("local", "holds"),
    [
        ("", lambda it: True),
        (
            "?o ex:onContinent ex:SouthAmerica .",
            lambda it: (it.object, ex("onContinent"), ex("SouthAmerica")),
        ),
    ],
    ids=["nothing bound", "object bound"],
)
def test_answers_do_not_depend_on_what_is_bound(caller, server, predicted, local, holds):
    pattern = "?it rdf:subject ?s ; rdf:predicate ?p ; rdf:object ?o"
    rows = caller(
        f"{PREFIXES}SELECT ?s ?p ?o {{ {local} SERVICE <{server.predictions_url}> {{ {pattern} }} }}"
    )
    facts = {True, *triples_of(DEMO)}
    expected = [tuple(term.value for term in it[:3]) for it in predicted if holds(it) in facts]
    assert sorted(rows) == sorted(expected) != []


def test_the_statements_agree_with_the_functions(server):
    rows = ask(server.predictions_url, STATEMENTS).result
    values = " ".join(f"(<{s}> <{p}> <{o}>)" for s, p, o, *_ in rows)
    calls = "(kb:confidence(?s, ?p, ?o) AS ?c) (kb:explain(?s, ?p, ?o) AS ?e)"
    computed = ask(server.url, f"SELECT ?s ?p ?o {calls} {{ VALUES (?s ?p ?o) {{ {values} }} }}").result
    assert len(rows) > 20
    for served, called in zip(sorted(rows), sorted(computed), strict=True):
        assert (float(served[3]), served[4]) == (pytest.approx(float(called[3])), called[4])


def test_the_set_is_every_unstated_triple_from_the_stated_confidence_up(films):
    stated = triples_of(FILMS)
    entities = {term for triple in stated for term in triple[::2] if films.names.has_entity(term)}
    missing = [(s, ex("starredIn"), o) for s, o in itertools.product(entities, repeat=2)]
    missing = [triple for triple in missing if triple not in stated]
    scores = films.score(missing)
    expected = {(s.value, o.value) for (s, _, o), score in zip(missing, scores, strict=True) if score >= 0.1}
    with serving(FILMS, films, min_confidence=0.1, predicates="ex:starredIn") as server:
        assert (
            set(ask(server.predictions_url, "SELECT ?s ?o { ?s ex:starredIn ?o }").result)
            == expected
            != set()
        )
        scope = "SELECT ?least ?p { kb:predictions kb:minConfidence ?least ; kb:forPredicate ?p }"
        assert ask(server.predictions_url, scope).result == [("0.1", EX + "starredIn")]


def test_a_rejected_statement_is_not_served(films):
    store = loaded(FILMS)
    kb = kbsparql.connect(store, films)
    run = kb.materialize(0.1, predicates="ex:starredIn")
    kb.review(reject=[run.statements[0]])
    with serving(store, films, min_confidence=0.1) as server:
        served = ask(server.predictions_url, "SELECT ?s { ?s ex:starredIn ?o }").result
    assert sorted(served) == sorted((it.subject.value,) for it in run.statements[1:])


def test_ordinary_queries_see_no_predictions(server, predicted):
    read = (ROOT / "queries/read-predictions.rq").read_text()
    assert len(ask(server.predictions_url, read).result) == len(predicted)
    everything = "SELECT (COUNT(*) AS ?n) { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"
    assert ask(server.url, everything).result == [(str(len(triples_of(DEMO))),)]


def test_an_unfinished_search_is_an_error_and_goes_on(films, tmp_path, monkeypatch):
    search, go = predictions.missing_links, tmp_path / "go"
    monkeypatch.setattr(
        predictions,
        "missing_links",
        lambda *given, **named: eventually(go.exists) and search(*given, **named),
    )
    with serving(FILMS, films, time_limit=0.3, min_confidence=0.1) as server:
        assert ask(server.predictions_url, STATEMENTS).refuses(503, "still being searched for")
        go.touch()
        assert eventually(lambda: b"starWars" in ask(server.predictions_url, STATEMENTS).body)
