"""The SPARQL 1.1 Protocol, as clients use it."""

import json
import subprocess
import sys
from urllib.parse import urlencode

import pyoxigraph as ox
import pytest
import rdflib
from graphs import EX, FILMS, ex, loaded
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from served import FORDS_FILM, ask, fetch, serving
from servers import program
from SPARQLWrapper import SPARQLExceptions, SPARQLWrapper

import kbsparql
from kbsparql.server import formats
from kbsparql.sparql.calls import ARGUMENTS

STAR_WARS = [(EX + "starWars",)]
CONSTRUCT = "CONSTRUCT { ex:ford ex:starredIn ?x } { BIND(kb:object(ex:ford, ex:starredIn) AS ?x) }"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
SD = "http://www.w3.org/ns/sparql-service-description#"


@pytest.fixture(scope="module")
def server(films):
    store = loaded(FILMS)
    store.extend(ox.Quad(ex("ford"), ex("note"), ox.Literal(name), ex(name)) for name in ("one", "two"))
    with serving(store, films, allowed_hosts="kb.example") as server:
        yield server


def test_get_and_both_posts(server):
    encoded = urlencode({"query": FORDS_FILM})
    assert fetch(f"{server.url}?{encoded}").result == STAR_WARS
    assert fetch(server.url, "POST", encoded, FORM).result == STAR_WARS
    assert ask(server.url, FORDS_FILM).result == STAR_WARS


def test_text_survives_each_way_even_in_a_long_url(server):
    text = "é+&%𝄞 " * 5000
    encoded = urlencode({"query": f'SELECT ("{text}" AS ?x) {{}}'})
    assert (
        fetch(f"{server.url}?{encoded}").result
        == fetch(server.url, "POST", encoded, FORM).result
        == [(text,)]
    )


def test_the_dataset_parameters_replace_from(server):
    def notes(where, **graphs):
        named = {f"{kind}-graph-uri": [EX + name for name in names] for kind, names in graphs.items()}
        return sorted(note for (note,) in ask(server.url, f"SELECT ?o {where}", **named).result)

    assert notes("{ ?s ex:note ?o }") == notes("{ ?s ex:note ?o }", default=["one", "two"]) == ["one", "two"]
    assert notes("FROM ex:one { ?s ex:note ?o }") == ["one"]
    assert notes("FROM ex:one { ?s ex:note ?o }", default=["two"]) == ["two"]
    assert notes("{ GRAPH ?g { ?s ex:note ?o } }", named=["two"]) == ["two"]
    assert notes("{ ?s ex:note ?o }", named=["two"]) == []


@pytest.mark.parametrize("media_type", formats.FOR_SOLUTIONS)
def test_solution_formats(server, media_type):
    reply = ask(server.url, FORDS_FILM, {"Accept": media_type})
    assert reply.headers.get_content_type() == media_type
    if media_type == "text/csv":
        assert reply.text == f"x\r\n{EX}starWars\r\n"
    else:
        format = ox.QueryResultsFormat.from_media_type(media_type)
        assert [row["x"] for row in ox.parse_query_results(reply.body, format)] == [ex("starWars")]


@pytest.mark.parametrize("media_type", formats.FOR_GRAPHS)
def test_graph_formats(server, media_type):
    reply = ask(server.url, CONSTRUCT, {"Accept": media_type})
    assert reply.headers.get_content_type() == media_type
    [quad] = ox.parse(reply.body, ox.RdfFormat.from_media_type(media_type))
    assert quad.object == ex("starWars")


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        ("*/*", "application/sparql-results+json"),
        ("text/csv;q=0.4, application/sparql-results+xml;q=0.9", "application/sparql-results+xml"),
        ("*/*, application/sparql-results+json;q=0", "application/sparql-results+xml"),
        ("*/*, TEXT/CSV", "text/csv"),
        ("text/turtle, text/csv;q=0.1", "text/csv"),
        ("text/html, nonsense, *; q=.2", "application/sparql-results+json"),
    ],
)
def test_negotiation(server, accept, chosen):
    assert ask(server.url, "ASK {}", {"Accept": accept}).headers.get_content_type() == chosen


def test_nothing_acceptable(server):
    assert ask(server.url, FORDS_FILM, {"Accept": "text/turtle"}).refuses(406, "text/csv")
    assert ask(server.url, CONSTRUCT, {"Accept": "text/csv"}).refuses(406, "text/turtle")


def test_what_xml_cannot_hold_is_refused(server):
    for query in 'SELECT ("a\\u0001" AS ?x) {}', "CONSTRUCT { ex:a ex:1 ex:b } {}":
        assert ask(server.url, query, {"Accept": "application/xml"}).refuses(406, "XML cannot hold")
        assert ask(server.url, query, {"Accept": "application/json"}).status == 200


def test_the_service_description_and_the_page_list_the_functions(server):
    described = list(ox.parse(fetch(server.url).body, ox.RdfFormat.TURTLE))

    def values(name):
        return {quad.object.value for quad in described if quad.predicate.value == SD + name}

    assert values("extensionFunction") == {f"urn:kbsparql:{name}" for name in ARGUMENTS}
    assert (values("endpoint"), values("supportedLanguage")) == ({server.url}, {SD + "SPARQL11Query"})
    page = fetch(server.address + "query")
    assert "kb:object(?s, ?p, ?rank)" in page.text and "default-src 'none'" in str(page.headers)


def test_unbound_results_are_counted_in_headers_and_the_log(server, caplog):
    reply = ask(
        server.url, "SELECT (kb:object(?s, ex:starredIn) AS ?x) { VALUES ?s { ex:ford ex:no ex:nix } }"
    )
    assert reply.result == [*STAR_WARS, (None,), (None,)]
    assert reply.headers["Kbsparql-Unbound"] == "2"
    assert reply.headers["Kbsparql-Unbound-Reasons"].startswith("2 kb:object: the subject is not an entity")
    assert "2 call(s) had no value" in caplog.text
    assert ask(server.url, FORDS_FILM).headers["Kbsparql-Unbound"] == "0"


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT *\n{ ?s ?p }", "line 2"),
        ("", "syntax error"),
        ("ASK { FILTER(kb:confidense(1)) }", "no function kb:confidense"),
        ("SELECT (kb:object(ex:ford, ex:starredIn, ?k) AS ?x) { VALUES ?k { 1 2 0 } }", "from 1 up"),
        ("DELETE WHERE { ?s ?p ?o }", "Send it as `update`"),
    ],
)
def test_a_bad_query_is_400_even_if_it_fails_at_its_last_row(server, query, words):
    assert ask(server.url, query).refuses(400, words)


def test_bad_requests(server):
    assert fetch(server.url + "?query=ASK{}&query=ASK{}").refuses(400, "exactly one")
    assert fetch(server.url, "POST", "", FORM).refuses(400, "exactly one")
    assert fetch(server.url + "?query=%FF").refuses(400, "UTF-8")
    assert fetch(server.url + "?query=ASK{}&default-graph-uri=no").refuses(400, "full IRI")
    assert fetch(server.url + "?update=DROP+ALL").refuses(405, "POST")
    assert fetch(server.url, "POST", "ASK {}", {"Content-Type": "text/plain"}).refuses(415, "sparql-query")
    assert fetch(server.url, "PUT").status == 405 and fetch(server.address + "nothing").status == 404
    assert ask(server.url, "DROP ALL", kind="update").refuses(403, "--allow-updates")


def test_large_requests_with_and_without_a_length(server):
    assert ask(server.url, "ASK {}" + " " * 2_000_000).refuses(413, "1 MB")
    assert fetch(server.url, "POST", iter([b"x" * 100_000] * 20), FORM).refuses(413, "1 MB")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Host": "localhost:1@evil.example"},
        {"Host": "evil.example", "Origin": "http://evil.example", "X-Forwarded-Host": "localhost"},
    ],
    ids=str,
)
def test_other_origins_and_hosts_are_refused(server, headers):
    for url in server.url, server.predictions_url:
        assert fetch(url + "?query=ASK{}", headers=headers).status == 403


def test_its_own_origin_and_names_pass(server):
    for host in "localhost:8000", "[::1]:8000", "KB.example":
        own = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert ask(server.url, "ASK {}", own).result is True
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert fetch(server.address, headers=link).status == 200
    assert fetch(server.address, headers=link | {"Sec-Fetch-Dest": "iframe"}).status == 403
    assert server.address.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_sparqlwrapper(server, method):
    def converted(query, format):
        client = SPARQLWrapper(server.url, returnFormat=format)
        client.setMethod(method)
        client.setQuery(query)
        return client.queryAndConvert()

    assert converted(FORDS_FILM, "json")["results"]["bindings"][0]["x"]["value"] == EX + "starWars"
    assert converted(FORDS_FILM, "xml").getElementsByTagName("uri")[0].firstChild.data == EX + "starWars"
    assert len(converted(CONSTRUCT, "xml")) == len(converted(CONSTRUCT, "json-ld")) == 1
    with pytest.raises(SPARQLExceptions.QueryBadFormed, match="syntax error"):
        converted("SELECT", "json")


@pytest.mark.parametrize("method", ["GET", "POST", "POST_FORM"])
def test_rdflibs_sparql_store(server, method):
    graph = rdflib.Graph(SPARQLStore(server.url, method=method))
    assert [(str(row.x),) for row in graph.query(FORDS_FILM)] == STAR_WARS
    assert len(graph.query(CONSTRUCT)) == 1
    assert graph.value(rdflib.URIRef(EX + "ford"), rdflib.RDFS.label).value == "Harrison Ford"


def test_an_rdflib_dataset_sees_the_default_graph(server):
    assert rdflib.Dataset(SPARQLStore(server.url)).query("ASK { ex:ford ?p ?o }").askAnswer is True


def test_curl(server):
    command = [
        program("curl"),
        "-sf",
        "--noproxy",
        "*",
        server.url,
        "--data-urlencode",
        f"query={FORDS_FILM}",
    ]
    assert (
        json.loads(subprocess.check_output(command))["results"]["bindings"][0]["x"]["value"]
        == EX + "starWars"
    )


def test_mistakes_at_the_start(server, cli, films_file):
    def start(*options):
        return cli("serve", FILMS, "--model", films_file, "--port", 0, *options)

    assert start("--port", server.address.split(":")[2].strip("/")).fails_with("Cannot listen", "in use")
    assert start("--allow-updates").fails_with("never rewrites a file")
    assert start("--time-limit", "nan").fails_with("time limit")
    assert start("--predicate", "ex:nothing").fails_with("ex:nothing")
    with pytest.raises(kbsparql.UsageError, match="port"):
        kbsparql.serve(FILMS, films_file, port=70_000)


def test_help_loads_nothing_heavy():
    code = "import sys; from kbsparql.cli.main import run; run(['serve', '--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "--allow-updates" in words and not {"numba", "rdflib", "uvicorn"} & set(words)
