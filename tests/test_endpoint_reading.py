"""Reading an endpoint whole gives the complete graph or a clear error."""

import gzip
import random
import stat
import time

import pyoxigraph as ox
import pytest
import servers
from endpoint_fixtures import *  # noqa: F403
from endpoints import DATA, EX, ROW_CAP, Real, chain, facts, parsed
from graphs import FILMS
from handmade import write
from proxy import HANG_UP, Answer, proxy
from SPARQLWrapper import SPARQLWrapper

import kbsparql
from kbsparql import SourceError
from kbsparql.store.endpoint import iri_rows, results
from kbsparql.store.endpoint.address import address_of
from kbsparql.store.endpoint.client import Client
from kbsparql.store.source import Source


def isomorphic(quads):
    dataset = ox.Dataset(ox.Quad(*quad.triple) for quad in quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


@pytest.fixture
def with_blank_nodes(tmp_path):
    path = tmp_path / "blank.ttl"
    path.write_text("".join(f"<{EX}s{n}> <{EX}p> [ <{EX}q> {n} ] .\n" for n in range(ROW_CAP + 20)))
    return path


def test_every_graph_is_read_past_the_row_cap_and_without_system_graphs(server):
    many = {quad for n in range(ROW_CAP + 5) for quad in chain(1, f"p{n}")}
    stated = server.add(chain(1250) | many | parsed(":other { :s0 :p :s1, 'x'@en, 2, true }"))
    assert facts(server.url) == stated


def test_blank_nodes_keep_their_identity_across_pages(server, with_blank_nodes):
    server.load(with_blank_nodes)
    assert isomorphic(facts(server.url)) == isomorphic(facts(with_blank_nodes))


def test_a_model_of_an_endpoint_is_that_of_the_file(server, films, cli, films_file):
    server.load(FILMS)
    asked = EX + "ford", EX + "starredIn"
    assert kbsparql.connect(server.url, films).predict(*asked) == films.predict(*asked)
    count = ("--query", "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }", "--format", "json")
    assert cli("query", server.url, *count).records() == cli("query", FILMS, *count).records()
    assert len(cli("score", films_file, server.url, "--format", "json").records()) > 100


def test_numbers_come_with_all_their_digits(server):
    numbers = [
        0.1 + 0.2,
        1 / 3,
        1e-300,
        0.5,
        -123456.78901234567,
        *(random.Random(n).random() for n in range(50)),
    ]
    server.add({ox.Quad(DATA, DATA, ox.Literal(number), DATA) for number in numbers})
    assert {float(quad.object.value) for quad in facts(server.url)} == set(numbers)


def test_virtuosos_two_kinds_of_string_are_one_term(virtuoso):
    string = "<http://www.w3.org/2001/XMLSchema#string>"
    triples = " ".join(f'<{EX}s> <{EX}p> "{n}", "{n}"^^{string} .' for n in range(ROW_CAP))
    virtuoso.update(f"INSERT DATA {{ GRAPH {DATA} {{ {triples} }} }}")
    assert {quad.object for quad in facts(virtuoso.url)} == {ox.Literal(str(n)) for n in range(ROW_CAP)}


def test_graphs_narrow_the_facts_but_not_the_reviews(server):
    one, other = server.add(chain(3)), server.add(parsed(":other { :a :p :z }"))
    run = write(server.writable(), {"apb": 0.9, "apc": 0.8}, asserted=True)
    kbsparql.review(server.writable(), reject=run.statements[0])
    assert facts(server.url) == one | other
    wrapper = SPARQLWrapper(server.url, defaultGraph=DATA.value)
    for source in (
        Source(server.url, [DATA]),
        Source(wrapper),
        Source(f"{server.url}?default-graph-uri={DATA.value}"),
    ):
        assert set(source.facts()) == one and source.graphs == {DATA.value}
        assert [review.object.value for review in source.reviews] == [EX + "b"]
        assert run.iri in {quad.graph_name for quad, _ in source.quads()}


def test_a_missing_graph_is_an_error(server):
    server.add(chain(3))
    for source in (
        Source(server.url, [EX + "no"]),
        Source([SPARQLWrapper(server.url, defaultGraph=EX + "no"), FILMS]),
    ):
        with pytest.raises(SourceError, match=f"no graph <{EX}no>"):
            list(source.facts())


def test_a_default_graph_of_its_own_is_read_beside_the_named_ones(oxigraph):
    default = oxigraph.add(parsed(":s0 :p :s1, <<( :a :b 'c'@en--ltr )>> ."))
    named = oxigraph.add(chain(3))
    assert facts(oxigraph.url) == default | named
    assert facts(oxigraph.url, graphs=["default"]) == default


def test_a_default_graph_that_is_the_union_shows_no_predictions(tmp_path):
    with servers.oxigraph(tmp_path, "--union-default-graph") as url:
        stated = Real(url).add(chain(3) | parsed(":other { :s0 :p :s1 . :a :p :z }"))
        run = write(url, {"apb": 0.9}, asserted=True)
        assert facts(url) == stated
        assert facts(url, graphs=["default"]) == {ox.Quad(*quad.triple) for quad in stated}
        kbsparql.review(url, accept=run.statements)
        assert facts(url) - stated == parsed(":other { :a :p :b }")


def test_an_endpoint_over_the_limit_is_refused_before_any_page(server, monkeypatch, cli):
    stated = server.add(chain(30))
    monkeypatch.setenv("KBSPARQL_MAX_TRIPLES", "30")
    assert facts(server.url) == stated
    monkeypatch.setenv("KBSPARQL_MAX_TRIPLES", "29")
    with proxy(server.url) as between:
        assert cli("trial", between.url).fails_with("more than 29 triples", "--graph")
    assert not any(request.is_page for request in between.seen)


def test_the_version_notices_counts_and_runs(server):
    source = Source(server.url)
    versions = [source.version()]
    assert source.version() == versions[0]
    server.add(chain(2))
    versions.append(source.version())
    with proxy(server.url) as elsewhere:
        for _ in range(2):
            write(server.writable(elsewhere.url), {"apb": 0.9})
            versions.append(source.version())
            kbsparql.undo(server.writable(elsewhere.url), "latest")
    assert len(set(versions)) == 4


def test_select_keeps_repeated_rows_past_the_cap_and_counts_its_traffic(virtuoso):
    virtuoso.add({quad for n in range(3) for quad in chain(ROW_CAP, f"p{n}")})
    with proxy(virtuoso.url, lambda request: sizes.append(len(request.forward().body))) as between:
        client, sizes = Client(address_of(between.url)), []
        rows = client.select(f"SELECT ?s {{ GRAPH {DATA} {{ ?s ?p ?o }} }}")
    assert sorted(term.value for (term,) in rows) == sorted([f"{EX}s{n}" for n in range(ROW_CAP)] * 3)
    assert (client.requests, client.bytes) == (len(sizes), sum(sizes))


@pytest.mark.parametrize(
    "format", [ox.QueryResultsFormat.JSON, ox.QueryResultsFormat.XML], ids=["json", "xml"]
)
@pytest.mark.parametrize(
    ("row", "is_plain"),
    [
        ("(<a:é> <a:b>)", True),
        ("(UNDEF <a:b>)", True),
        ("(UNDEF UNDEF)", None),
        ("(<a:&> <a:b>)", None),
        ("(<a:b> '{}')", False),
    ],
    ids=["iris", "unbound", "empty", "escaped", "literal"],
)
def test_the_short_cut_for_iris_agrees_with_the_parser(format, row, is_plain):
    query = f"SELECT ?a ?b {{ VALUES (?a ?b) {{ (<a:x> UNDEF) {row} (<a:y> <a:z>) }} }}"
    body = ox.Store().query(query).serialize(format=format)
    assert results.parse(body, "e") == (["a", "b"], list(map(tuple, ox.parse_query_results(body, format))))
    assert is_plain in (None, bool(iri_rows.in_json(body) or iri_rows.in_xml(body)))


def _cut(request, **headers):
    answer = request.forward()
    return Answer(200, answer.body[:-20], answer.headers | {"Content-Length": len(answer.body)} | headers)


def _with_header(request, name, value):
    answer = request.forward().with_rows(lambda rows: rows[:1])
    answer.headers[name] = value
    return answer


def _drip(start):
    yield start
    for _ in range(100):
        time.sleep(0.05)
        yield b"x"


FAULTS = {
    "short body": (_cut, "broke off"),
    "short body without a length": (lambda it: _cut(it, **{"Content-Length": None}), "cut short"),
    "hang-up": (lambda _: HANG_UP, "broke off"),
    "429": (lambda _: Answer(429, headers={"Retry-After": "0"}), "429"),
    "503": (lambda _: Answer(503), "503"),
    "web page": (lambda _: Answer(200, b"<html>Sign in</html>", {"Content-Type": "text/html"}), "a web page"),
    "tsv": (lambda _: Answer(200, b'"s"\n', {"Content-Type": "text/tab-separated-values"}), "tab-separated"),
    "partial": (lambda it: _with_header(it, "X-SQL-State", "S1TAT"), "partial result"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(oxigraph, fault):
    stated, (answer, cause) = oxigraph.add(chain(20)), FAULTS[fault]
    with proxy(oxigraph.url, lambda request: request.number % 2 and answer(request)) as between:
        assert facts(between.url) == stated
        between.seen.clear()
        between.rule = lambda request: request.is_page and answer(request)
        with pytest.raises(SourceError, match=cause):
            facts(between.url)
    assert sum(request.is_page for request in between.seen) == 5


def test_virtuosos_xml_is_not_taken_cut_short(virtuoso):
    virtuoso.add(chain(20))
    with proxy(virtuoso.url, lambda it: it.is_page and _cut(it, **{"Content-Length": None})) as between:
        with pytest.raises(SourceError, match="cut short"):
            facts(between.url)
        assert between.seen[-1].forward().body.lstrip().startswith(b"<")


@pytest.mark.parametrize(
    "start", [b"", b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["status", "head", "body"]
)
def test_a_dripping_reply_runs_out_of_time(oxigraph, monkeypatch, start):
    monkeypatch.setenv("KBSPARQL_TIMEOUT", "0.2")
    monkeypatch.setenv("KBSPARQL_RETRIES", "0")
    with (
        proxy(oxigraph.url, lambda _: Answer(body=_drip(start), raw=True)) as between,
        pytest.raises(SourceError, match=r"no whole answer within 0\.2 s"),
    ):
        facts(between.url)


def _shuffled(request):
    """As a server that has no order across pages, and a cap of 10."""
    if request.is_page:
        request.body = request.body.split(b"+OFFSET")[0]
        request.headers.replace_header("Content-Length", str(len(request.body)))
        shuffle = random.Random(request.number).sample
        return request.forward().with_rows(lambda rows: shuffle(rows, len(rows))[:10])


def _zipped(request):
    answer = request.forward()
    return Answer(200, gzip.compress(answer.body), answer.headers | {"Content-Encoding": "gzip"})


@pytest.mark.parametrize(
    "rule",
    [lambda request: request.forward().with_rows(lambda rows: rows[:3]), _shuffled, _zipped],
    ids=["silent cap", "no order", "gzip"],
)
def test_the_graph_is_complete_behind(server, rule):
    stated = server.add({quad for n in range(5) for quad in chain(8, f"p{n}")})
    with proxy(server.url, rule) as between:
        assert facts(between.url) == stated


@pytest.mark.parametrize(
    "change",
    [lambda rows: rows[1:], lambda rows: rows[:1] * len(rows), lambda _: []],
    ids=["lost", "same", "none"],
)
def test_rows_that_never_add_up_are_an_error(oxigraph, change):
    oxigraph.add(chain(20))
    with (
        proxy(
            oxigraph.url, lambda request: request.is_page and request.forward().with_rows(change)
        ) as between,
        pytest.raises(SourceError, match=r"own count|in place of others"),
    ):
        facts(between.url)


@pytest.mark.parametrize("predicate", ["p", "new"])
def test_data_that_changes_during_the_read_is_an_error(oxigraph, predicate):
    oxigraph.add(chain(20))

    def rule(request):
        if request.is_page:
            oxigraph.add(parsed(f":data {{ :late :{predicate} :comer }}"))

    with proxy(oxigraph.url, rule) as between, pytest.raises(SourceError, match="changed during the read"):
        facts(between.url)


def test_an_edit_that_keeps_the_count_hides_no_other_triple(virtuoso):
    stated = virtuoso.add(chain(ROW_CAP + 50))
    gone, new = [], parsed(":data { :zlate :p :zcomer }")

    def rule(request):
        if request.is_page and not gone:
            answer = request.forward()
            gone.append(
                next(quad for quad in stated if answer.body.count(f"{quad.subject.value}<".encode()) == 2)
            )
            virtuoso.update(f"DELETE DATA {{ GRAPH {DATA} {{ {gone[0].triple} }} }}")
            virtuoso.add(new)
            return answer

    with proxy(virtuoso.url, rule) as between:
        assert facts(between.url) in (stated, stated - set(gone) | new)


def _relabelling(cap):
    def relabelled(rows):
        labels = {}
        for term in (term for row in rows for term in row.values() if term["type"] == "bnode"):
            term["value"] = labels.setdefault(term["value"], f"b{len(labels)}")
        return rows[:cap]

    def rule(request):
        answer = request.forward().with_rows(relabelled)
        del answer.headers["Server"]
        return answer

    return rule


def test_blank_nodes_that_are_labelled_anew_come_in_one_reply_or_not_at_all(oxigraph, with_blank_nodes):
    oxigraph.load(with_blank_nodes)
    oxigraph.add(chain(5, "r"))
    with proxy(oxigraph.url, _relabelling(1000)) as between:
        assert isomorphic(facts(between.url)) == isomorphic(facts(oxigraph.url))
        between.rule = _relabelling(ROW_CAP)
        with pytest.raises(SourceError, match="labels blank nodes anew"):
            facts(between.url)


@pytest.mark.parametrize("edit", [None, "'other'", "'é'@de"], ids=["unchanged", "text", "language"])
def test_an_interrupted_download_resumes_and_is_never_stale(server, tmp_path, edit):
    values = parsed(":data { :s :a 'é'@en, 'b', 3 . :s :b 1 }")
    stated = server.add(chain(250, "a") | chain(1001, "b") | values)
    with proxy(server.url, lambda it: it.is_page and f"<{EX}b>" in it.query and HANG_UP) as between:
        url = between.url.replace("//", "//me:hunter2@") + "?key=hunter3"
        with pytest.raises(SourceError, match="broke off"):
            facts(url)
        done = {request.query for request in between.seen[:-5] if request.is_page}
        folder = tmp_path / "cache/kbsparql/downloads"
        kept = [path for path in folder.rglob("*") if path.is_file()]
        assert len(kept) == len(done) > 0 and stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert not any(b"hunter" in bytes(path) + path.read_bytes() for path in kept)
        if edit:
            server.update(f"DELETE DATA {{ GRAPH {DATA} {{ <{EX}s> <{EX}a> 'é'@en }} }}")
            stated = stated - parsed(":data { :s :a 'é'@en }") | server.add(
                parsed(f":data {{ :s :a {edit} }}")
            )
        between.rule, between.seen = lambda _: None, []
        assert facts(url) == stated
    assert done.isdisjoint(request.query for request in between.seen) == (edit is None)
    assert list(folder.iterdir()) == []
