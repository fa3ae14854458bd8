"""The guard on the update endpoint, and what an update costs."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from graphs import DEMO, EX, loaded
from guarded import MISCORRECTION, OLD, PREFIX, RIGHT, WRONG, demo_in, quad, spelt
from holdings import quads
from served import ask, eventually, fetch, serving, update

from kbsparql.server.keeper import Keeper
from kbsparql.store.oxigraph import OxigraphStore
from kbsparql.store.rdflib_graph import RdflibGraph
from kbsparql.store.source import Source

OSLO = "SELECT (kb:object(ex:Oslo, ex:inCountry) AS ?x) {}"
NORWAY = [(EX + "Norway",)]


def guarding(source, model, guard):
    return serving(source, model, allow_updates=True, guard=guard)


def test_a_rejection_has_the_findings_and_stores_nothing(demo, caplog):
    store = loaded(DEMO)
    before = set(store)
    with guarding(store, demo, "reject") as server:
        assert update(server, MISCORRECTION).refuses(422, "Paris | in country | euro (p = ")
        headers = {"Authorization": f"Bearer {server.token}", "Accept": "application/json"}
        reply = ask(server.url, MISCORRECTION, headers, "update")
        [finding] = json.loads(reply.body)["findings"]
        assert (reply.status, finding["object"], finding["fails"]) == (422, EX + "Euro", True)
        assert set(store) == before and ask(server.url, f"ASK {{ {OLD} }}").result is True
        reply = update(server, f"INSERT DATA {{ {RIGHT} . ex:Oslo ex:twin ex:Riga }}")
    told = [reply.headers["Kbsparql-" + name] for name in ("Guard", "Judged", "Unjudged-Reasons")]
    assert (reply.status, told) == (204, ["stored", "1", "1 the model does not know the predicate"])
    assert RIGHT in store and "nothing was stored" in caplog.text


def test_a_warning_is_in_the_reply_and_the_log(demo, caplog):
    with guarding(store := loaded(DEMO), demo, "warn") as server:
        reply = update(server, MISCORRECTION)
    assert (reply.status, reply.headers["Kbsparql-Guard"]) == (200, "warned") and WRONG in store
    assert "but were stored" in reply.text and reply.text in caplog.text


def test_the_quarantine_is_listed_and_settled(demo, tmp_path):
    before = set(loaded(DEMO, folder=(folder := tmp_path / "store")))
    with guarding(folder, demo, "quarantine") as server:
        url, form = server.address + "quarantine", {"Content-Type": "application/x-www-form-urlencoded"}
        allowed = form | {"Authorization": f"Bearer {server.token}"}
        for verb, expected in ("drop", before | {RIGHT}), ("release", before - {OLD} | {RIGHT, WRONG}):
            reply = update(server, MISCORRECTION)
            assert (reply.status, reply.headers["Kbsparql-Guard"]) == (200, "quarantined")
            assert ask(server.url, "SELECT ?o { ex:Paris ex:inCountry ?o }").result == [(EX + "France",)]
            [entry] = json.loads(fetch(url).body)
            assert (entry["object"], entry["replaces"]) == (EX + "Euro", [str(OLD)])
            assert fetch(url, "POST", f"{verb}={entry['id']}", form).refuses(401, "token")
            assert fetch(url, "POST", f"{verb}={entry['id']}", allowed).status == 204
            assert quads(folder) == expected
        assert fetch(url, "POST", f"drop={entry['id']}", allowed).refuses(400, "no entry")
        assert ask(server.url, f"ASK {{ {WRONG} }}").result is True


def test_options_that_do_not_go_together(cli, demo_file):
    assert cli("serve", DEMO, "--model", demo_file, "--guard", "warn").fails_with("--allow-updates")
    assert cli("serve", DEMO, "--model", demo_file, "--alpha", 0.1).fails_with("--guard")


@pytest.mark.parametrize("kind", ["folder", "store", "graph"])
def test_updates_read_nothing_and_the_model_reads_once_for_all(demo, kind, tmp_path, monkeypatch):
    passes = Counter()

    def count(owner, name):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *it, **named: passes.update([name]) or method(*it, **named))

    source = tmp_path / "store" if kind == "folder" else demo_in(kind)
    if kind == "folder":
        loaded(DEMO, folder=source)
    monkeypatch.setattr(Keeper, "follow", lambda _: None)  # its looks come by the clock, not by the update
    for counted in (Source, "quads"), (OxigraphStore, "version"), (RdflibGraph, "version"):
        count(*counted)
    with guarding(source, demo, "quarantine") as server:
        assert ask(server.url, OSLO).result == NORWAY and passes["quads"]
        passes.clear()
        for text in MISCORRECTION, f"DELETE DATA {{ {RIGHT} }}", f"INSERT DATA {{ {RIGHT} . ex:a ex:n 01 }}":
            assert update(server, text).status in (200, 204)
        assert ask(server.url, f"ASK {{ {RIGHT} }}").result is True and not passes
        with ThreadPoolExecutor(3) as pool:
            assert all(it.result != NORWAY for it in pool.map(ask, [server.url] * 3, [OSLO] * 3))
        assert passes["quads"] == 1


@pytest.mark.parametrize("kind", ["store", "graph"])
def test_an_update_builds_on_what_others_wrote(demo, kind, monkeypatch):
    source, other = demo_in(kind), quad("Riga inCountry Latvia")
    monkeypatch.setattr(Keeper, "follow", lambda _: None)
    with serving(source, demo, allow_updates=True) as server:
        source.add(RIGHT if kind == "store" else spelt(RIGHT))
        assert update(server, f"DELETE DATA {{ {RIGHT} }}").status == 204 and RIGHT not in quads(source)
        source.add(other if kind == "store" else spelt(other))
        assert update(server, f"INSERT DATA {{ {RIGHT} }}").status == 204
        assert update(server, PREFIX + "DELETE WHERE { ex:Riga ex:inCountry ?o }").status == 204
        assert quads(source) & {RIGHT, other} == {RIGHT}


def test_functions_answer_while_updates_keep_coming(demo):
    done, stored = threading.Event(), []

    def keep_updating():
        while not done.is_set():
            stored.append(update(server, f"INSERT DATA {{ ex:a ex:n {len(stored)} }}").status)

    with serving(loaded(DEMO), demo, allow_updates=True) as server, ThreadPoolExecutor(1) as pool:
        writer = pool.submit(keep_updating)
        try:
            eventually(lambda: stored or writer.done())
            for verb in "INSERT", "DELETE":
                assert update(server, f"{verb} DATA {{ {RIGHT} }}").status == 204
                assert (ask(server.url, OSLO).result == NORWAY) == (verb == "DELETE")
        finally:
            done.set()
        writer.result()
    assert set(stored) == {204}
