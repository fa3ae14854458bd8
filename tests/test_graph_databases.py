"""Property graphs over Bolt, against ArcadeDB."""

import asyncio
import datetime
import ipaddress
import logging
import re
import shlex
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pyoxigraph as ox
import pytest
from arcade import PASSWORD, USER, db, films_graph, server  # noqa: F401
from bolt_relay import relay
from graphs import ROOT
from servers import free_port

import kbsparql
from kbsparql import terms
from kbsparql.errors import SourceError, UsageError, WriteError
from kbsparql.publish import writing
from kbsparql.publish.runs import Origin, Run
from kbsparql.store.bolt import facts
from kbsparql.store.bolt.keys import name_of
from kbsparql.store.opening import open_kept
from kbsparql.store.source import Source
from kbsparql.tasks.statement import Statement

# ruff: noqa: F811

ODD = {
    "quotes": "a\"b'c",
    "backticks": "`a``b`) DETACH DELETE n //",
    "braces": "{a: $name}",
    "backslashes": "a\\b\\\\",
    "escape": "a\\u0060b",
    "newline": "a\nb\r\tc",
    "scripts": "日本語 עברית 🎬 e\u0301",
    "ours": "urn:kbsparql:run:1",
}


def named(base):
    return lambda name: ox.NamedNode(terms.iri_of_name(str(name), base))


node, label, link, attribute = map(
    named, ("urn:kbsparql:id:", terms.NODE_LABEL, terms.RELATIONSHIP_TYPE, terms.NODE_PROPERTY)
)
TYPE = ox.NamedNode(terms.TYPE)


def read(url):
    return {tuple(quad.triple) for quad in Source(url).facts()}


def write(url, *triples, before_commit=lambda: None):
    """A run of these statements, without a model."""
    statements = [Statement(*triple, 0.9, "why") for triple in triples]
    run = Run(statements, {triple[1]: 0.1 for triple in triples}, Origin("f", None, {}, (), in_place=True))

    def is_in_class(_):
        before_commit()
        return True

    with open_kept(url, to_write=True) as target:
        return writing.write(run, target, writing.Seen(lambda _: True, is_in_class))


def predicted(db):
    rows = db.run("MATCH (a)-[r:KBSPARQL_PREDICTED]->(b) RETURN a.id, r.type, b.id")
    return sorted(map(tuple, rows))


def through(port):
    return f"bolt://{USER}:{PASSWORD}@127.0.0.1:{port}/films"


@pytest.fixture
def people(db):
    nodes = {number: (["Person"], {"id": number, "age": number}) for number in range(4)}
    db.load(nodes, [(0, "KNOWS", 1)])
    return db


def knows(a, b):
    return node(a), link("KNOWS"), node(b)


@pytest.fixture
def movies(db):
    db.load(*films_graph())
    return db


@pytest.fixture(scope="module")
def model(server):
    server.clear()
    server.load(*films_graph())
    return kbsparql.train(server.url(), effort="quick")


def test_the_server_listens_only_on_loopback(server):
    sockets = [it for it in psutil.Process(server.pid).net_connections() if it.status == "LISTEN"]
    addresses = [ipaddress.ip_address(it.laddr.ip.removeprefix("::ffff:")) for it in sockets]
    assert server.port in [it.laddr.port for it in sockets]
    assert all(address.is_loopback for address in addresses)


def test_the_manual(movies, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/graph-databases.md").read_text(encoding="utf-8")
    before, outputs = movies.contents(), []
    for language, code in re.findall(r"^```(console|cypher)\n(.*?)^```", page, re.S | re.M):
        if language == "cypher":
            assert ["Harrison Ford", "Star Wars"] in [row[:2] for row in movies.run(code)]
            continue
        for line in re.split(r"\n(?=\S)", code.strip()):
            outcome = cli(*shlex.split(line.replace("localhost:7687", f"127.0.0.1:{movies.port}"))[1:])
            assert outcome.status == 0, outcome.err
            outputs.append(outcome.out)
    assert "Star Wars" in outputs[1] and "Star Wars" in outputs[3] and "Roy Scheider" in outputs[4]
    assert movies.contents() == before


# Reading


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_labels_relationships_and_values_become_triples(db, scheme, caplog):
    from neo4j.time import Duration

    caplog.set_level(logging.INFO)
    values = {
        "text": ("x", ['"x"']),
        "list": ([1, 2], ["1", "2"]),
        "float": (0.5, ['"0.5"^^xsd:double']),
        "flag": (True, ["true"]),
        "day": (datetime.date(2020, 1, 2), ['"2020-01-02"^^xsd:date']),
        "moment": (datetime.datetime(2020, 1, 2, 3, 4), ['"2020-01-02T03:04:00.000000000"^^xsd:dateTime']),
        "span": (Duration(days=2), ['"P2D"^^xsd:duration']),
        "embedding": ([0.5] * 17, []),
        "bytes": (b"ab", []),
    }
    properties = {name: value for name, (value, _) in values.items()}
    nodes = {"a": (["A", "B"], {"id": 7, **properties}), "b": ([], {"id": "http://example.org/b"})}
    db.load(nodes, [("a", "R", "b")] * 2)
    literals = {
        (node(7), attribute(name), terms.literal_of(re.sub("xsd:(.*)", rf"<{terms.XSD}\1>", text)))
        for name, (_, texts) in values.items()
        for text in texts
    }
    assert read(db.url(scheme=scheme)) == literals | {
        (node(7), TYPE, label("A")),
        (node(7), TYPE, label("B")),
        (node(7), link("R"), ox.NamedNode("http://example.org/b")),
    }
    assert "not read: bytes, embedding" in caplog.text


def test_one_name_in_every_role_gives_four_terms(db):
    db.load({1: (["Same"], {"id": "Same", "Same": "Same"})}, [])
    db.load({1: ([], {"id": 1}), 2: ([], {"id": 2})}, [(1, "same", 2)])
    db.run("MATCH (n {id: 1}) SET n.same = 1")
    found = {term for triple in read(db.url()) for term in triple if isinstance(term, ox.NamedNode)}
    assert sorted(name_of(term).lower() for term in found).count("same") == 5


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([(["A"], {"id": 1}), (["B"], {"id": 1})], r"same id: 1 .*\?key=A:id&key=B:id"),
        ([(["A"], {"id": 1}), (["A"], {"id": "1"})], "same id: .*'1'"),
        ([([], {"id": "\u00e9"}), ([], {"id": "e\u0301"})], "same id"),
        ([(["A"], {"name": "x"})], r"\(:A\) has no key.*\?key=name"),
        ([([], {"id": 1.5})], "has no key.*Give every node one"),
    ],
    ids=["labels", "types", "accents", "missing", "float"],
)
def test_a_bad_key_is_named(db, nodes, words):
    db.load(dict(enumerate(nodes)), [])
    with pytest.raises(SourceError, match=words):
        read(db.url(key=None))


def test_keys_by_label_keep_nodes_apart_and_are_remembered(db):
    db.load({1: (["A"], {"n": 1}), 2: (["B"], {"n": 1}), 3: ([], {"t": "x"})}, [(1, "R", 3)])
    url = db.url("A:n&key=B:n&key=t")
    before = read(url)
    assert (node("A:1"), link("R"), node("x")) in before
    write(url, triple := (node("A:1"), link("R"), node("B:1")))
    assert db.run("MATCH (a)-[:KBSPARQL_PREDICTED]->(b) RETURN labels(a), labels(b)") == [[["A"], ["B"]]]
    kbsparql.review(db.url(key=None), accept=[triple])
    assert read(db.url(key=None)) == read(url + "&key=more") == before | {triple}
    with pytest.raises(SourceError, match=r"name the nodes by \?key=A:n&key=B:n&key=t"):
        read(db.url("n"))


@pytest.mark.parametrize(
    ("limit", "words"), [(3, "3 nodes or relationships"), (8, "8 relationships, labels")]
)
def test_the_size_limit(people, monkeypatch, limit, words):
    monkeypatch.setenv("KBSPARQL_MAX_TRIPLES", str(limit))
    with pytest.raises(SourceError, match=words):
        read(people.url())


def test_a_missing_row_is_an_error(people):
    def without_link(data):
        return re.sub(rb"\x00.\xb1\x71\x92[^\x00]*KNOWS[^\x00]*\x00\x00", b"", data, flags=re.S)

    with relay(people.port, on_reply=without_link) as port, pytest.raises(SourceError, match="sent 4 and 0"):
        read(through(port))


@pytest.mark.parametrize(
    ("instead", "words"), [(None, "connection failed"), (b"", "no reply within 1 s")], ids=["cut", "silent"]
)
def test_a_broken_read_is_an_error(people, monkeypatch, instead, words):
    monkeypatch.setenv("KBSPARQL_TIMEOUT", "1")
    with (
        relay(people.port, lambda data: instead if b"type(r), elementId(b)" in data else data) as port,
        pytest.raises(SourceError, match=words),
    ):
        read(through(port))


def test_it_reads_inside_an_event_loop(people):
    async def inside():
        return read(people.url())

    assert knows(0, 1) in asyncio.run(inside())


def test_terms_are_typed_and_shown_as_in_cypher(model, cli, tmp_path):
    model.save(path := tmp_path / "m.kbm")
    asked = "predict", path, "--subject", "ford", "--top", 1, "--format", "json", "--predicate"
    for predicate in "STARRED_IN", ":STARRED_IN":
        (row,) = cli(*asked, predicate, "--object-class", "Film").records()
        assert (row["subject"], row["predicate"], row["object"]) == ("ford", "STARRED_IN", "starWars")


# Writing


def test_a_run_changes_no_fact_and_undo_leaves_no_trace(model, movies):
    before, stated = movies.contents(), read(movies.url())
    kb = kbsparql.connect(movies.url(), model)
    assert kb.materialize(0.1, predicates="STARRED_IN").written_to is None
    assert kb.materialize(0.1, into=movies.url(), dry_run=True).statements and movies.contents() == before

    first = kb.materialize(0.1, predicates="STARRED_IN", into=movies.url())
    assert ("ford", "STARRED_IN", "starWars") in predicted(movies) and len(predicted(movies)) == 4
    assert read(movies.url()) == stated
    assert len(kb.query("SELECT * { GRAPH ?run { ?it kb:confidence ?c } }")) == 4
    assert not kb.query("ASK { ?it kb:confidence ?c }")
    between = movies.contents()
    second = kb.materialize(0.1, predicates="STARRED_IN", into=movies.url(), limit=1)
    assert (second.superseded, len(predicted(movies))) == (4, 1)
    assert [run.status for run in kb.runs()] == ["superseded", "current"]
    assert movies.run("MATCH (n) RETURN count(n)") == [[len(films_graph()[0]) + 1]]
    assert kb.undo(second).restored == 4 and movies.contents() == between
    assert kb.undo(first).removed == 4 and movies.contents() == before


def test_labels_and_values_are_predicted_and_written(db, cli):
    nodes = {team: ([], {"id": team}) for team in ("red", "blue")}
    for number in range(80):
        kind, colour = ("Odd", "red") if number % 2 else ("Even", "blue")
        nodes[number] = [kind] if number > 1 else [], {"id": number, "shirt": None if number == 3 else colour}
    db.load(nodes, [(number, "IN", "red" if number % 2 else "blue") for number in range(80)])
    trained = kbsparql.train(db.url(), effort="quick", missing_share=0.2)
    kbsparql.connect(db.url(), trained).materialize(0.3, into=db.url())
    assert [1, "Odd"] in db.run("MATCH (n)-[r:KBSPARQL_PREDICTED_LABEL]->(n) RETURN n.id, r.label")
    assert [3, "red"] in db.run("MATCH (n)-[r:KBSPARQL_PREDICTED_VALUE]->(n) RETURN n.id, r.value")
    rows = cli("runs", db.url(), "latest", "--format", "json").records()
    assert ("3", "shirt", '"red"') in [(row["subject"], row["predicate"], row["object"]) for row in rows]


def test_a_connection_sees_reviews_and_new_relationships(model, movies):
    kb = kbsparql.connect(movies.url(), model)
    run = kb.materialize(0.1, predicates="STARRED_IN", into=movies.url())
    kb.review(accept=run.statements[0], reject=run.statements[1])
    subject, _, object = map(name_of, run.statements[2][:3])
    movies.run("MATCH (a {id: $a}), (b {id: $b}) CREATE (a)-[:STARRED_IN]->(b)", a=subject, b=object)
    again = {it[:3] for it in kb.materialize(0.1, predicates="STARRED_IN").statements}
    assert again & {it[:3] for it in run.statements} == {run.statements[3][:3]}


@pytest.mark.parametrize("text", ODD.values(), ids=ODD)
def test_odd_text_goes_out_and_comes_back(db, text):
    other, kind, type, name = (f"{start}{text}" for start in "olrp")
    db.load({1: ([], {"id": text}), 2: ([kind], {"id": other, name: text})}, [(2, type, 1)])
    before, stated = db.contents(), read(db.url())
    triples = [
        (node(text), link(type), node(other)),
        (node(text), TYPE, label(kind)),
        (node(text), attribute(name), ox.Literal(text)),
    ]
    assert stated == {(node(other), p, node(text) if p == link(type) else o) for _, p, o in triples}
    assert [name_of(term) for term in triples[0]] == [text, type, other]

    run = write(db.url(), *triples)
    assert predicted(db) == [(text, type, other)]
    assert db.run("MATCH (n)-[r:KBSPARQL_PREDICTED_LABEL]->(n) RETURN n.id, r.label") == [[text, kind]]
    assert db.run("MATCH ()-[r:KBSPARQL_PREDICTED_VALUE]->() RETURN r.property, r.value") == [[name, text]]
    kbsparql.review(db.url(), accept=triples)
    assert read(db.url()) == stated | set(triples)
    kbsparql.review(db.url(), reopen=triples)
    kbsparql.undo(db.url(), run)
    assert db.contents() == before


def test_a_server_that_decodes_escapes_gets_such_a_name_as_a_parameter():
    decoding = SimpleNamespace(value=lambda query: ["A"])
    assert facts._spelt(decoding, "a\\u0060b") == "$($name)"
    assert facts._spelt(decoding, "a`b") == "`a``b`"


def test_accepted_values_join_lists_and_overwrite_nothing(people):
    people.run("MATCH (n {id: 0}) SET n.tags = ['a']")
    before = people.contents()
    tags = [(node(number), attribute("tags"), ox.Literal("b")) for number in (0, 1)]
    age = node(1), attribute("age"), ox.Literal(30)
    run = write(people.url(), *tags, age)
    written = people.contents()
    with pytest.raises(WriteError, match="age of 1 is 1, and accepting 30 would overwrite it"):
        kbsparql.review(people.url(), accept=[*tags, age])
    assert people.contents() == written
    kbsparql.review(people.url(), accept=tags)
    assert people.run("MATCH (n) WHERE n.id < 2 RETURN n.tags ORDER BY n.id") == [[["a", "b"]], [["b"]]]
    kbsparql.review(people.url(), reopen=tags)
    kbsparql.undo(people.url(), run)
    assert people.contents() == before


def test_taking_an_acceptance_back_spares_what_the_user_stated(people):
    triples = [knows(1, 2), knows(2, 3), (node(1), TYPE, label("Star"))]
    write(people.url(), *triples)
    people.run("MATCH (a {id: 1}), (b {id: 2}) CREATE (a)-[:KNOWS]->(b) SET a:Star")
    kbsparql.review(people.url(), accept=triples)
    people.run("MATCH (a {id: 2}), (b {id: 3}) CREATE (a)-[:KNOWS]->(b)")
    kbsparql.review(people.url(), reject=triples)
    assert set(triples) <= read(people.url())
    assert people.run("MATCH ()-[r:KNOWS]->() RETURN count(r)") == [[3]]


def test_runs_outlive_a_deleted_node(people, caplog):
    write(people.url(), knows(1, 2), knows(2, 3))
    write(people.url(), knows(0, 2), knows(0, 3))
    people.run("MATCH (n {id: 3}) DETACH DELETE n")
    assert kbsparql.undo(people.url(), "latest")[1:3] == (1, 2)
    assert predicted(people) == [(1, "KNOWS", 2)] and "lacks their nodes, such as 3" in caplog.text
    with pytest.raises(WriteError, match="no node with the key 3"):
        kbsparql.review(people.url(), accept=[knows(2, 3)])
    assert kbsparql.undo(people.url(), "latest").removed == 2
    assert people.run("MATCH (n) RETURN count(n)") == [[3]]


def test_prune(people):
    write(people.url(), knows(1, 2))
    write(people.url(), knows(0, 2))
    assert [run.status for run in kbsparql.runs(people.url(), prune=True)] == ["current"]
    assert people.run("MATCH ()-[r:KBSPARQL_PAGE]->() RETURN count(r)") == [[1]]


def test_a_run_of_another_source(people):
    with pytest.raises(WriteError, match="lacks the nodes of every prediction"):
        write(people.url(), knows(8, 9))
    write(people.url(), triple := (node(1), node("likes"), node(2)))
    assert predicted(people) == [(1, "likes", 2)]
    with pytest.raises(WriteError, match="Only a run that read the database"):
        kbsparql.review(people.url(), accept=[triple])


def test_an_interrupted_run_leaves_nothing(people):
    write(people.url(), knows(1, 2))
    before = people.contents()
    with (
        relay(people.port, lambda data: None if b"SET l += $head" in data else data) as port,
        pytest.raises(WriteError, match="connection failed"),
    ):
        write(through(port), knows(0, 2))
    assert people.contents() == before


def test_a_run_is_refused_if_another_came_between(people):
    write(people.url(), knows(1, 2))
    with pytest.raises(WriteError, match="another kbsparql wrote"):
        write(people.url(), knows(0, 2), before_commit=lambda: write(people.url(), knows(0, 3)))
    assert predicted(people) == [(0, "KNOWS", 3)]


def test_what_a_database_cannot_take_is_refused(model, movies):
    kb = kbsparql.connect(movies.url(), model)
    kb.materialize(0.1, into=movies.url())
    before = movies.contents()
    for update in "INSERT DATA { id:ford :PLAYED id:jaws }", "DELETE WHERE { GRAPH ?g { ?s ?p ?o } }":
        with pytest.raises(WriteError, match="with Cypher"):
            kb.update(update)
    with pytest.raises(WriteError, match="Cannot assert"):
        kb.materialize(into=movies.url(), asserted=True)
    assert movies.contents() == before


# Connecting


def test_credentials_reach_nothing_but_the_server(model, movies, cli, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    model.save(path := tmp_path / "m.kbm")
    sent = []
    with relay(movies.port, lambda data: sent.append(data) or data) as port:
        url = through(port)
        outcomes = [
            cli("runs", url),
            cli("materialize", url, "--model", path, "--min-confidence", 0.1, "--into", url),
            cli("runs", url, "--format", "json"),
        ]
    assert [outcome.status for outcome in outcomes] == [0, 0, 0]
    assert outcomes[2].records()[0]["sources"] == [f"bolt://127.0.0.1:{port}/films"]
    assert PASSWORD not in repr([outcomes, movies.contents(), caplog.text])
    assert PASSWORD.encode() not in path.read_bytes() and b"kbsparql/" in b"".join(sent)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("PASSWORD", "wrong-password", "refuses the credentials"),
        ("SERVER", "bolt://127.0.0.1:1", "wants credentials. Set KBSPARQL_SERVER=bolt://127.0.0.1:"),
        ("SERVER", "bolt+s://127.0.0.1:{port}", "wants credentials"),
        ("AUTH", "digest", "no Digest"),
    ],
    ids=["wrong", "other-server", "meant-for-tls", "digest"],
)
def test_credentials_that_do_not_fit(server, cli, monkeypatch, name, value, words):
    monkeypatch.setenv(f"KBSPARQL_{name}", value.format(port=server.port))
    outcome = cli("runs", server.url())
    assert outcome.fails_with(words) and "wrong-password" not in outcome.err


def test_an_unknown_database(server, cli):
    assert cli("runs", server.url().replace("films", "nope")).fails_with("Cannot read", "nope")


@pytest.mark.parametrize("scheme", ["bolt", "bolt+s", "neo4j+ssc"])
def test_no_server(cli, scheme):
    pytest.importorskip("neo4j")
    outcome = cli("runs", f"{scheme}://me:secret@127.0.0.1:{free_port()}")
    assert outcome.fails_with("connection failed") and "secret" not in outcome.err


@pytest.mark.parametrize("rest", ["/a/b", "/a?password=secret", "?key=", "?key=A:"])
def test_a_bad_url(rest):
    with pytest.raises(UsageError, match="only the database and its keys") as error:
        Source("bolt://127.0.0.1:1" + rest)
    assert "secret" not in str(error.value)


def test_without_the_driver(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "neo4j", None)
    assert cli("runs", "bolt://127.0.0.1:1").fails_with("pip install neo4j")


def test_the_driver_is_imported_only_for_a_database():
    code = "import sys, kbsparql.cli.main, kbsparql.store.source; sys.exit('neo4j' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
