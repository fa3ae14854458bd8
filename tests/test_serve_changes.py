"""Updates, and following the data and the model file."""

import logging
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pyoxigraph as ox
import pytest
import rdflib
import servers
from graphs import EX, FILMS, ex, loaded
from rdflib.plugins.stores.sparqlstore import SPARQLUpdateStore
from served import FORDS_FILM, RUNAWAY, ask, eventually, fetch, is_gone, runaways, serving, update, updating
from SPARQLWrapper import SPARQLWrapper

import kbsparql

STAR_WARS = [(EX + "starWars",)]
FACT = ox.Quad(ex("ford"), ex("starredIn"), ex("starWars"))
INSERT_FORDS_FILM = (
    "INSERT { ex:ford ex:starredIn ?x } WHERE { BIND(kb:object(ex:ford, ex:starredIn) AS ?x) }"
)
CONFIDENCE = "SELECT (kb:confidence(ex:ford, ex:starredIn, ex:starWars) AS ?x) {}"


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr("kbsparql.server.service._SECONDS_BETWEEN_LOOKS", 0.05)


@pytest.fixture
def folder(tmp_path):
    loaded(FILMS, folder=tmp_path / "store")
    return tmp_path / "store"


@pytest.fixture
def server(folder, films):
    with serving(folder, films, allow_updates=True, min_confidence=0.1) as server:
        yield server


def stored(folder):
    return set(ox.Store.read_only(str(folder)))


def test_queries_functions_and_predictions_see_an_update_at_once(server, folder):
    def seen():
        is_stated, is_predicted = (
            ask(url, f"ASK {{ {FACT} }}").result for url in (server.url, server.predictions_url)
        )
        return is_stated, is_predicted, ask(server.url, FORDS_FILM).result == STAR_WARS

    assert seen() == (False, True, True)
    assert update(server, INSERT_FORDS_FILM).status == 204
    assert seen() == (True, False, False) and FACT in stored(folder)
    assert update(server, f"DELETE DATA {{ {FACT} }}").status == 204
    assert seen() == (False, True, True)


def test_updates_from_many_clients_take_turns(server):
    count = "DELETE { ex:c ex:n ?n } INSERT { ex:c ex:n ?m } WHERE { ex:c ex:n ?n BIND(?n + 1 AS ?m) }"
    update(server, "INSERT DATA { ex:c ex:n 0 }")
    with ThreadPoolExecutor(6) as pool:
        assert {reply.status for reply in pool.map(update, [server] * 6, [count] * 6)} == {204}
    assert ask(server.url, "SELECT ?n { ex:c ex:n ?n }").result == [("6",)]


def test_an_update_that_fails_or_is_abandoned_changes_nothing(server, folder):
    before, first = stored(folder), f"INSERT DATA {{ {FACT} }}; INSERT {{ ex:a ex:b ?n }} WHERE "
    assert update(server, first + "{ BIND(kb:object(ex:ford, ex:starredIn, 0) AS ?n) }").refuses(
        400, "from 1"
    )
    assert update(server, first + "{").refuses(400, "syntax error")
    assert update(server, "ASK {}").refuses(400, "Send it as `query`")
    with updating(server, f"{first} {{ {RUNAWAY} }}"):
        [worker] = eventually(runaways)
    eventually(lambda: is_gone(worker))
    assert update(server, "").status == 204
    assert stored(folder) == before and ask(server.url, f"ASK {{ {FACT} }}").result is False


def test_a_locked_store_refuses_the_update(server, folder):
    writer = ox.Store(str(folder))
    assert update(server, INSERT_FORDS_FILM).refuses(500, "open for writing elsewhere")
    assert FACT not in writer


def test_data_that_the_model_cannot_read_is_still_served(server):
    assert update(server, "DELETE WHERE { ?s ?p ?o }").status == 204
    assert ask(server.url, "ASK { ?s ?p ?o }").result is False
    assert ask(server.url, FORDS_FILM).refuses(409, "The model cannot work on the present data")


def test_updates_need_the_token(folder, films, monkeypatch, caplog):
    monkeypatch.setenv("KBSPARQL_UPDATE_TOKEN", token := "a token of some length")
    caplog.set_level(logging.DEBUG)
    with serving(folder, films, allow_updates=True) as server:
        for shown in "", "Bearer", f"Bearer {token}x", f"Bearer {token[:-1]}", "Basic é", "Bearer é", token:
            reply = ask(server.url, INSERT_FORDS_FILM, {"Authorization": shown}, "update")
            assert reply.refuses(401, "token") and "Basic" in reply.headers["WWW-Authenticate"]
        allowed = {"Authorization": f"Bearer {token}", "Content-Type": "application/x-www-form-urlencoded"}
        form = urlencode({"update": INSERT_FORDS_FILM})
        assert fetch(server.url, "POST", form, allowed | {"Origin": "http://evil.example"}).status == 403
        assert fetch(server.predictions_url, "POST", form, allowed).refuses(403, "Updates go to /sparql")
        assert fetch(server.url, "POST", form + "&using-graph-uri=a:g", allowed).refuses(400, "USING")
        assert FACT not in stored(folder)
        assert fetch(server.url, "POST", form, allowed).status == 204
        assert token not in caplog.text + fetch(server.address).text + fetch(server.url).text
    monkeypatch.setenv("KBSPARQL_UPDATE_TOKEN", "short")
    with pytest.raises(kbsparql.UsageError, match="at least 16"):
        serving(folder, films, allow_updates=True)


def test_sparqlwrapper_and_rdflib_update(server):
    client = SPARQLWrapper(server.url)
    client.setCredentials("anyone", server.token)
    client.setMethod("POST")
    client.setQuery(INSERT_FORDS_FILM)
    client.query()
    assert ask(server.url, f"ASK {{ {FACT} }}").result is True

    graph = rdflib.Graph(SPARQLUpdateStore(server.url, server.url, auth=("me", server.token)), EX + "g")
    triple = rdflib.URIRef(EX + "a"), rdflib.URIRef(EX + "b"), rdflib.Literal("é")
    graph.add(triple)
    assert list(graph) == [triple]
    graph.remove(triple)
    assert len(graph) == 0


@pytest.mark.parametrize("kind", ["folder", "store", "rdflib"])
def test_it_follows_what_others_write(kind, folder, films):
    source = {"folder": folder, "store": loaded(FILMS), "rdflib": rdflib.Graph().parse(FILMS)}[kind]
    with serving(source, films) as server:
        assert ask(server.url, FORDS_FILM).result == STAR_WARS
        (ox.Store(str(folder)) if kind == "folder" else source).update(f"INSERT DATA {{ {FACT} }}")
        assert eventually(lambda: ask(server.url, FORDS_FILM).result != STAR_WARS)


def test_an_endpoint_is_a_source_like_any_other(folder, films):
    with servers.oxigraph(folder.parent) as url, serving(url, films, allow_updates=True) as server:
        assert update(server, INSERT_FORDS_FILM).status == 204
        assert ask(server.url, FORDS_FILM).result != STAR_WARS
        assert ask(url, f"ASK {{ {FACT} }}", {"Accept": "application/json"}).result is True
        assert ask(url, f"DELETE DATA {{ {FACT} }}", kind="update").status == 204
        assert eventually(lambda: ask(server.url, FORDS_FILM).result == STAR_WARS)


def test_it_follows_a_file_and_keeps_the_old_triples_while_that_is_broken(films, tmp_path, caplog):
    path = tmp_path / "<b>films.ttl"
    shutil.copy(FILMS, path)
    with serving(path, films) as server:
        path.write_text(FILMS.read_text() + "ex:ford ex:starredIn")
        assert eventually(lambda: ask(server.url, "ASK {}").headers["Kbsparql-Stale"]) == "data"
        assert ask(server.url, FORDS_FILM).result == STAR_WARS and "earlier data" in caplog.text
        assert "&lt;b&gt;films.ttl" in fetch(server.address).text
        path.write_text(f"{FILMS.read_text()}{FACT} .")
        eventually(lambda: ask(server.url, FORDS_FILM).result != STAR_WARS)
        assert "Kbsparql-Stale" not in ask(server.url, "ASK {}").headers


def test_a_new_model_file_is_taken_up_without_dropping_a_request(films, tmp_path, caplog):
    path, other = tmp_path / "films.kbm", kbsparql.train(FILMS, effort="quick", missing_share=0.5)
    old, new = (model.score([tuple(FACT.triple)])[0] for model in (films, other))
    films.save(path)
    seen, done = [], threading.Event()

    def keep_asking():
        while not done.wait(0.005):
            seen.append(float(ask(server.url, CONFIDENCE).result[0][0]))

    with serving(FILMS, path) as server, ThreadPoolExecutor(1) as pool:
        client = pool.submit(keep_asking)
        try:
            path.write_bytes(path.read_bytes()[:5000])
            assert eventually(lambda: ask(server.url, "ASK {}").headers["Kbsparql-Stale"]) == "model"
            assert "Still serving the earlier model" in caplog.text and "cut off" in caplog.text
            eventually(lambda: seen or client.done())
            other.save(path)
            eventually(lambda: client.done() or seen[-1] != seen[0])
        finally:
            done.set()
        client.result()
    assert list(dict.fromkeys(seen)) == pytest.approx([old, new])
