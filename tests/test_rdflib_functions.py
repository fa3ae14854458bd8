"""The kb: functions in rdflib's own engine."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import rdflib
from graphs import EX, FILMS
from rdflib.plugins.sparql import prepareQuery

import kbsparql
from kbsparql.sparql.functions import Functions

NS = rdflib.Namespace(EX)
PREFIX = f"PREFIX : <{EX}> PREFIX kb: <urn:kbsparql:> "
FORD = "kb:object(:ford, :starredIn)"
EITHER = f"COALESCE({FORD}, kb:object(:Oslo, :inCountry))"


@pytest.fixture
def graph(films):
    with films.register_functions():
        yield rdflib.Graph().parse(FILMS)


def value(graph, expression):
    [row] = graph.query(f"{PREFIX} SELECT ?row ?x {{ VALUES ?row {{ 1 }} BIND({expression} AS ?x) }}")
    return row.x


def test_they_work_in_every_form_of_query(graph, films):
    fact, where = (NS.ford, NS.starredIn, NS.starWars), f"WHERE {{ BIND({FORD} AS ?o) }}"
    confidence = value(graph, "kb:confidence(:ford, :starredIn, :starWars)")
    assert confidence.datatype == rdflib.XSD.double
    assert confidence.value == pytest.approx(films.score([fact])[0], rel=1e-6)
    assert value(graph, "kb:subject(:starredIn, :starWars, 2 - 1)") == NS.ford
    assert value(graph, "kb:predicate(:ford, :starWars)") == NS.starredIn
    assert graph.query(f"{PREFIX} ASK {{ FILTER({FORD} = :starWars) }}").askAnswer
    assert list(graph.query(f"{PREFIX} CONSTRUCT {{ :ford :starredIn ?o }} {where}")) == [fact]
    graph.update(f"{PREFIX} INSERT {{ :ford :starredIn ?o }} {where}")
    assert fact in graph


@pytest.mark.parametrize("subject", ["?none", "1/0", ":nobody", "'ford'", "kb:object(:nobody, :played)"])
def test_an_unbound_or_unknown_argument_gives_no_value(graph, subject):
    assert value(graph, f"kb:object({subject}, :starredIn)") is None


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("ASK { FILTER(kb:confidence()) }", "was given 0"),
        ("ASK { ?s :none ?o FILTER(kb:confidence(?s, ?o)) }", "was given 2"),
        ("ASK { FILTER(kb:object(:ford, :starredIn, '1') || true) }", "integer from 1 up"),
        ("SELECT (COALESCE(kb:object(:ford, :starredIn, 0), 1) AS ?x) {}", "integer from 1 up"),
        ("SELECT (COUNT(kb:object(:ford, :starredIn, 0)) AS ?x) {}", "integer from 1 up"),
        ("SELECT * { ?s :none ?o } ORDER BY kb:confidense(?s)", "no function kb:confidense"),
        ("ASK { ?s :none ?o FILTER NOT EXISTS { FILTER(kb:no(?s)) } }", "no function kb:no"),
        ("ASK { ?s :none ?o OPTIONAL { ?s ?p ?x FILTER(STR(kb:no(?s))) } }", "no function kb:no"),
        ("SELECT (SUM(kb:no(?s)) AS ?n) { ?s :none ?o }", "no function kb:no"),
    ],
)
def test_mistakes_are_raised(graph, query, message):
    prepared = prepareQuery(PREFIX + query)
    for _ in range(2):
        with pytest.raises(kbsparql.QueryError, match=message):
            list(graph.query(prepared))
    assert value(graph, FORD) == NS.starWars


def test_a_failing_operation_of_an_update_writes_nothing(graph):
    before = set(graph)
    for call, message in ("kb:object(:ford, :starredIn, ?k)", "from 1 up"), ("kb:objet(?k)", "no function"):
        with pytest.raises(kbsparql.QueryError, match=message):
            graph.update(f"{PREFIX} INSERT {{ :a :p ?k }} WHERE {{ VALUES ?k {{ 1 0 }} BIND({call} AS ?o) }}")
    assert set(graph) == before


def test_any_failure_is_raised_even_one_that_rdflib_would_swallow(graph, monkeypatch):
    def broken(functions):
        functions.failure = TypeError("deep inside")
        return {iri: lambda *_: None for iri in by_iri(functions)}

    by_iri = Functions.by_iri
    monkeypatch.setattr(Functions, "by_iri", broken)
    with pytest.raises(TypeError, match="deep inside"):
        value(graph, f"{FORD} = :starWars")


def test_the_latest_model_answers_until_it_is_closed(films, demo):
    graph = rdflib.Dataset()
    first = films.register_functions()
    with demo.register_functions():
        assert value(graph, EITHER) == NS.Norway
    assert value(graph, EITHER) == NS.starWars
    with demo.register_functions():
        first.close()
        assert value(graph, EITHER) == NS.Norway
        unread = graph.query(f"{PREFIX} SELECT ({FORD} AS ?x) {{}}")
    with pytest.raises(kbsparql.QueryError, match="No model is registered"):
        list(unread)


def test_registrations_may_be_closed_in_any_order(graph, demo):
    for registration in [demo.register_functions(), demo.register_functions()]:
        registration.close()
    assert value(graph, EITHER) == NS.starWars


def test_a_thread_can_have_a_model_of_its_own(graph, demo):
    # rdflib can share neither its parser nor a prepared query between threads.
    queries = [prepareQuery(f"{PREFIX} SELECT ({EITHER} AS ?x) {{}}") for _ in range(2)]
    both = threading.Barrier(2, timeout=30)

    def ask(query):
        both.wait()
        [row] = graph.query(query)
        both.wait()
        return row.x

    with ThreadPoolExecutor(1) as other, demo.register_functions(this_thread=True):
        theirs = other.submit(ask, queries[0])
        assert (ask(queries[1]), theirs.result()) == (NS.Norway, NS.starWars)


def test_a_blank_node_comes_back_as_the_graph_has_it(films):
    film, graph = rdflib.BNode("Star Wars/1977"), rdflib.Graph()
    for triple in rdflib.Graph().parse(FILMS):
        graph.add(tuple(film if term == NS.starWars else term for term in triple))
    with kbsparql.connect(graph, films).register_functions():
        assert value(graph, FORD) == film
        assert value(graph, f"kb:subject(:starredIn, {FORD})") == NS.ford
