"""Runs, reviews and updates on real servers: whole, or not counted."""

import copy
import itertools
import re
import shlex
import urllib.request

import pyoxigraph as ox
import pytest
from endpoint_fixtures import *  # noqa: F403
from endpoints import DATA, EX, facts, parsed
from graphs import FILMS, ROOT
from handmade import short, write
from holdings import asserted, current, quads
from proxy import HANG_UP, Answer, proxy
from SPARQLWrapper import DIGEST, SPARQLWrapper

import kbsparql
from kbsparql import KbsparqlError, WriteError
from kbsparql.store import vocabulary as kb
from kbsparql.store.endpoint import journal, writer
from kbsparql.store.endpoint.store import Endpoint

FACT = parsed(":data { :a :p :z }")
AWKWARD = [
    *("say \"hi\" 'there'", "{ } } DROP ALL ; #", "back\\slash\\", r"\u0041 \\u0041 \U00000041 \user"),
    *(
        "line\nbreak\r\nand\rreturn\t",
        " 日本語 ελληνικά é 😀 ",
        "<a> &amp; %20 + $1 ??",
        "\x00\x01\x7f\u2028",
        "",
    ),
]


def test_runs_supersede_are_reviewed_and_are_undone_to_exactly_what_was_there(server):
    target, confidences = server.writable(), {"apb": 0.1 + 0.2, "apc": 1 / 3, "aqb": 0.9999999999999999}
    server.add(FACT)
    before = [(quads(target), server.graphs())]
    first = write(target, confidences, asserted=True)
    before.append((quads(target), server.graphs()))
    assert current(target) == confidences and asserted(target) == set(confidences) and facts(target) == FACT
    assert {short(row[:3]): row.confidence for row in kbsparql.statements(target, first)} == confidences
    write(target, {"apb": 0.95}, "p")
    assert [run.status for run in kbsparql.runs(target)] == ["partly superseded", "current"]
    kbsparql.review(target, accept=first.statements[2], into_graph=DATA)
    assert facts(target) == FACT | parsed(":data { :a :q :b }")
    kbsparql.review(target, reopen=first.statements[2])
    for expected in reversed(before):
        kbsparql.undo(target, "latest")
        assert (quads(target), server.graphs()) == expected


def test_a_run_larger_than_a_request_and_than_the_row_cap(virtuoso, monkeypatch):
    monkeypatch.setattr(journal, "_PART_SIZE", 2000)
    confidences = {("a", "p", f"o{number}"): 1 / (number + 1) for number in range(160)}
    write(virtuoso.writable(), confidences)
    assert [row.confidence for row in kbsparql.statements(virtuoso.url, "latest")] == list(
        confidences.values()
    )
    assert kbsparql.undo(virtuoso.writable(), "latest").removed == 160 and not virtuoso.graphs()


def test_awkward_terms_go_out_and_come_back(server):
    iris = [ox.NamedNode(EX + name) for name in ("é/日本😀", "it's(a)&b=%22%7B%5C#c", "SELECT")]
    values = [*iris, *map(ox.Literal, AWKWARD), *(ox.Literal(text, language="de") for text in AWKWARD)]
    given = [ox.Quad(iri, iri, value, iris[0]) for iri in iris for value in values]
    given += [ox.Quad(iris[0], DATA, iri, iri) for iri in iris]
    target = Endpoint(server.writable())
    target.change([], given)
    assert facts(server.url) == set(target.about(iris)) == set(given)
    target.change(given, [])
    assert facts(server.url) == set()


def test_an_accepted_fact_goes_where_the_server_shows_it(server):
    server.add(FACT)
    run = write(server.writable(), {"apb": 0.9, "cpd": 0.8})
    kbsparql.review(server.writable(), accept=run.statements[0])
    assert facts(server.url) - FACT == parsed(":data { :a :p :b }" if server.virtuoso else ":a :p :b .")
    if server.virtuoso:
        with pytest.raises(WriteError, match=r"no default graph.*--into-graph"):
            kbsparql.review(server.writable(), accept=run.statements[1])


def test_an_update_changes_the_users_triples(server, films):
    server.add(parsed(":data { :a :p 0.30000000000000004e0, '02'^^xsd:int, true, 'x'@en ; :q :b }"))
    server.update(f'INSERT DATA {{ GRAPH {DATA} {{ <{EX}a> <{EX}p> "s"^^{ox.Literal("").datatype} }} }}')
    connection = kbsparql.connect(server.writable(), films)
    done = connection.update(
        f"DELETE {{ ?s ex:p ?o }} INSERT {{ GRAPH {DATA} {{ ?s ex:r 7 }} }} WHERE {{ ?s ex:p ?o }}"
    )
    assert len(done.removed) == 5 and facts(server.url) == parsed(":data { :a :q :b ; :r 7 }")
    assert len(connection.query("SELECT * { ?s ?p ?o }")) == 2
    with pytest.raises(WriteError, match="blank nodes"):
        connection.update(f"INSERT DATA {{ GRAPH {DATA} {{ ex:a ex:p [] }} }}")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("0.12345678901234567", "does not show"),
        ("'x'^^xsd:integer", "Invalid integer"),
        ("true", "does not show"),
    ],
)
def test_what_virtuoso_cannot_hold_is_taken_back(virtuoso, value, cause):
    stated = virtuoso.add(FACT | parsed(":data { :a :q 1 }"))  # which it cannot hold beside true
    with pytest.raises(WriteError, match=f"{cause}.*Nothing has changed"):
        Endpoint(virtuoso.writable()).change(list(FACT), list(parsed(f":data {{ :a :q :b, {value} }}")))
    assert facts(virtuoso.url) == stated and virtuoso.graphs() == {DATA}


def test_nan_is_kept_from_virtuoso(virtuoso):
    with pytest.raises(WriteError, match="NaN"):
        Endpoint(virtuoso.writable()).change([], list(parsed(":data { :a :q 'NaN'^^xsd:double }")))
    assert not virtuoso.graphs()


def test_an_update_that_is_only_said_to_succeed_is_an_error(server):
    page = Answer(200, b"<html>Sign in</html>", {"Content-Type": "text/html"})
    with (
        proxy(server.url, lambda request: "update" in request.form and page) as between,
        pytest.raises(WriteError, match="not show"),
    ):
        write(server.writable(between.url), {"apb": 0.9})


def _nameless(request):
    """As a server that is not known to have transactions."""
    answer = request.forward()
    answer.headers.pop("Server", None)
    return answer


def _state(target):
    return [row[1:9] for row in kbsparql.runs(target)], current(target), facts(target), asserted(target)


CHANGES = {
    "materialize": lambda target, _: write(target, {"apb": 0.5, "ape": 0.6}, asserted=True),
    "undo": lambda target, run: kbsparql.undo(target, run),
    "review": lambda target, run: kbsparql.review(target, reject=run.statements[1]),
}


@pytest.mark.parametrize(
    ("server", "change", "rule", "among"),
    [
        pytest.param("oxigraph", "materialize", None, {"query", "update"}, id="oxigraph"),
        pytest.param("virtuoso", "materialize", None, {"query", "update"}, id="virtuoso"),
        pytest.param("virtuoso", "undo", None, {"update"}, id="virtuoso, undo"),
        pytest.param("virtuoso", "review", None, {"update"}, id="virtuoso, review"),
        pytest.param("oxigraph", "materialize", _nameless, {"update"}, id="unknown server"),
    ],
    indirect=["server"],
)
def test_a_cut_at_any_request_leaves_the_change_whole_or_uncounted(server, change, rule, among, monkeypatch):
    monkeypatch.setenv("KBSPARQL_RETRIES", "0")
    direct = server.writable()
    server.add(FACT)
    run = write(direct, {"apb": 0.9, "apc": 0.8}, asserted=True)
    kbsparql.review(direct, accept=run.statements[1], into_graph=DATA)
    before, graphs = quads(direct), server.graphs()

    def cutting(request):
        is_cut = sum(not among.isdisjoint(it.form) for it in between.seen) > cut
        return HANG_UP if is_cut else rule and rule(request)

    with proxy(server.url, cutting) as between:
        for cut in itertools.count():  # noqa: B007
            between.seen, message = [], ""
            try:
                CHANGES[change](server.writable(between.url), run)
            except KbsparqlError as error:
                message = str(error)
            if not any("update" in it.form and b"INSERT" in it.body for it in between.seen):
                continue
            if not message or quads(direct) != before:
                break
            Endpoint(direct).recover()
            assert (quads(direct), server.graphs()) == (before, graphs)
    assert cut > 3 and (not message or "whole or not at all" in message)
    Endpoint(direct).recover()
    local = ox.Store()
    local.extend(before)
    CHANGES[change](local, run)
    assert _state(direct) == _state(local) and kb.JOURNAL_GRAPH not in server.graphs()


def _interrupted(server, confidences):
    """After the run's last triple, which is when it looks most like a whole one."""
    is_cut = False

    def rule(request):
        nonlocal is_cut
        if is_cut:
            return HANG_UP
        answer, text = request.forward(), request.form.get("update", "")
        is_cut = answer.status == 200 and text.startswith("INSERT") and str(kb.RUN) in text
        return answer

    with proxy(server.url, rule) as between, pytest.raises(WriteError, match="unfinished") as caught:
        write(server.writable(between.url), confidences)
    return re.search(r"undo STORE (\S+)`", str(caught.value))[1]


@pytest.mark.parametrize("then", ["latest", "id", "run"])
def test_the_next_run_or_undo_clears_an_interrupted_run_and_only_that(virtuoso, cli, then):
    target = virtuoso.writable()
    first = write(target, {"apb": 0.9, "aqc": 0.8})
    id = _interrupted(virtuoso, {"apd": 0.7})
    listed = cli("runs", virtuoso.url, "--format", "json")
    assert [row["id"] for row in listed.records()] == [first.id] and id in listed.err
    if then == "run":
        write(target, {"ape": 0.6}, "p")
        assert current(target) == {"ape": 0.6, "aqc": 0.8} and len(virtuoso.graphs()) == 2
    else:
        assert kbsparql.undo(target, id if then == "id" else then) == (id, 1, 2, 0)
        assert current(target) == {"apb": 0.9, "aqc": 0.8} and virtuoso.graphs() == {first.iri}


def test_a_change_that_is_still_being_made_is_left_alone(virtuoso, monkeypatch):
    _interrupted(virtuoso, {"apb": 0.7})
    (entry,) = journal.read(Endpoint(virtuoso.writable()).client)
    monkeypatch.setattr(writer, "sleep", lambda _: virtuoso.update(entry.step()))
    with pytest.raises(WriteError, match="another kbsparql is writing"):
        write(virtuoso.writable(), {"apc": 0.9})
    assert entry.run in virtuoso.graphs()


def test_a_writer_that_was_taken_for_gone_stops(virtuoso):
    def rule(request):
        if "<urn:kbsparql:statement:" in request.form.get("update", "") and not others:
            answer = request.forward()
            others.append(write(virtuoso.writable(), {"apc": 0.9}))
            return answer

    others = []
    with proxy(virtuoso.url, rule) as between, pytest.raises(WriteError, match="has taken this change back"):
        write(virtuoso.writable(between.url), {"apb": 0.7})
    assert current(virtuoso.url) == {"apc": 0.9} and virtuoso.graphs() == {others[0].iri}


def test_a_lost_answer_does_no_harm(server):
    def rule(request):
        text = request.form.get("update")
        if text and text not in answered and (answer := request.forward()):
            return answer if answer.status == 401 else answered.add(text) or HANG_UP

    answered = set()
    with proxy(server.url, rule) as between:
        run = write(server.writable(between.url), {"apb": 0.9})
    assert current(server.url) == {"apb": 0.9} and server.graphs() == {run.iri}


def test_a_server_is_written_to_only_when_named_and_allowed(virtuoso, cli, films_file, monkeypatch):
    virtuoso.load(FILMS)
    command = "materialize", virtuoso.url, "--model", films_file, "--min-confidence", 0.1
    into, update = ("--into", virtuoso.url), ("--update-url", virtuoso.url + "-auth")
    assert "rdf:Statement" in cli(*command).out
    assert cli(*command, *update).fails_with("--update-url")
    assert cli(*command, *into).fails_with("500", "--update-url")
    assert cli(*command, *into, *update).fails_with("wants credentials", "KBSPARQL_SERVER")
    assert cli(*command, *into, *update, "--dry-run").status == 0 and virtuoso.graphs() == {DATA}
    for name, value in ("SERVER", virtuoso.url), ("USER", "kb"), ("PASSWORD", "pw"):
        monkeypatch.setenv(f"KBSPARQL_{name}", value)
    assert cli(*command, *into, *update, "--reification", "rdf12").fails_with("RDF 1.2")
    assert "Wrote" in cli(*command, *into, *update).err
    row = cli("runs", virtuoso.url, "latest", "--format", "json").records()[0]
    assert "accepted" in cli("review", virtuoso.url, *update, "--accept", row["id"]).out
    assert cli("runs", virtuoso.url, *update, "--prune", "--format", "json").records()[0]["sources"] == [
        virtuoso.url
    ]
    assert cli("undo", virtuoso.url, "latest", *update).status == 0
    assert virtuoso.graphs() == {DATA, kb.REVIEWS_GRAPH}


def test_a_wrapper_is_used_and_left_as_it_was(virtuoso, films):
    virtuoso.load(FILMS)
    wrapper = SPARQLWrapper(virtuoso.url, virtuoso.url + "-auth", defaultGraph=DATA.value)
    wrapper.setCredentials("kb", "pw")
    wrapper.setHTTPAuth(DIGEST)
    before, opener = copy.deepcopy(vars(wrapper)), urllib.request._opener
    connection = kbsparql.connect(wrapper, films)
    run = connection.materialize(0.1, into=wrapper)
    assert connection.undo(run).removed == len(run.statements) > 0
    assert vars(wrapper) == before and urllib.request._opener is opener


def test_the_manuals_examples_run(oxigraph, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    oxigraph.load(FILMS)
    page = (ROOT / "docs/endpoints.md").read_text(encoding="utf-8")
    page = page.replace("http://localhost:7878", oxigraph.url.removesuffix("/sparql"))
    commands, python = re.findall(r"^```\w+ endpoint\n(.*?)^```", page, re.S | re.M)
    for line in commands.replace("\\\n", "").splitlines():
        assert cli(*shlex.split(line)[1:]).status == 0, line
    exec(python, {})
    assert [review.decision for review in kbsparql.reviews(oxigraph.url)] == ["accepted"]
