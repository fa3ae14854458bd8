"""SERVICE and LOAD are refused. What Oxigraph really fetches from a listener is the judge."""

import http.server
import random
import sys
import threading
from contextlib import suppress

import pyoxigraph as ox
import pytest
from graphs import FILMS, loaded
from served import ask, serving, update

from kbsparql.errors import QueryError
from kbsparql.server import outreach
from kbsparql.server.refusal import Refusal
from kbsparql.store.draft import change_of
from kbsparql.store.operations import operations_of
from kbsparql.store.union import Union


class Counting(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls += 1
        self.send_error(404)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def listener():
    with http.server.HTTPServer(("127.0.0.1", 0), Counting) as listener:
        listener.calls, listener.url = 0, f"http://127.0.0.1:{listener.server_port}/"
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        yield listener
        listener.shutdown()


@pytest.fixture(scope="module")
def server(films):
    with serving(loaded(FILMS), films, allow_updates=True) as server:
        yield server


def filled(text, listener):
    return f"PREFIX : <{listener.url}> " + text.replace("URL", f"<{listener.url}>")


def unguarded(text, listener, kind="query"):
    """Whether Oxigraph alone parses it, and whether it then calls the listener."""
    before, store = listener.calls, ox.Store()
    store.update("INSERT DATA { <a:s> <a:p> 1, true, <a:o> }")
    try:
        with suppress(OSError, RuntimeError):
            bool(getattr(store, kind)(text))
    except SyntaxError:
        return False, False
    return True, listener.calls > before


@pytest.mark.parametrize(
    "query",
    [
        "ASK { SERVICE URL { ?s ?p ?o } }",
        "ASK{sErViCe#comment\nURL{?s?p?o}}",
        "ASK { # comment\rSERVICE URL { ?s ?p ?o } }",
        "ASK { SERVICESILENTURL{ ?s ?p ?o } }",
        "ASK { SERVICE:x{ ?s ?p ?o } }",
        "ASK { ?s ?p 1SERVICE URL { ?a ?b ?c } }",
        "ASK { ?s ?p trueSERVICE:x { ?a ?b ?c } }",
        "ASK { FILTER(1<2)SERVICE:x#>\n{ ?s ?p ?o } }",
        "ASK { FILTER(0<1||'>'='')SERVICE URL { ?s ?p ?o } FILTER('a'='a') }",
        "ASK { BIND(:a\\#b AS ?x) SERVICE URL { ?s ?p ?o } }",
        "ASK { FILTER NOT EXISTS { SERVICE SILENT URL { ?s ?p ?o } } }",
        "PREFIX service: URL ASK { SERVICE service: { ?s ?p ?o } }",
    ],
)
def test_service_is_refused(server, listener, query):
    text = filled(query, listener)
    assert unguarded(text, listener) == (True, True)
    before = listener.calls
    for url in server.url, server.predictions_url:
        assert ask(url, text).refuses(403, "SERVICE is refused")
    assert listener.calls == before


@pytest.mark.parametrize(
    "text",
    [
        "LOAD URL",
        "load#comment\nsilent URL into graph <a:g>",
        "LOADSILENTURL",
        "LOAD:x",
        "INSERT DATA { <a:s> <a:p> 'service' };LOADURL",
        "INSERT { ?s ?p ?o } WHERE { SERVICE URL { ?s ?p ?o } }",
        "DELETE { ?s ?p ?o } WHERE { ?s ?p 1SERVICESILENT:x { ?a ?b ?c } }",
    ],
)
def test_updates_fetch_nothing(server, listener, text):
    assert unguarded(filled(text, listener), listener, "update") == (True, True)
    before = listener.calls
    refusal = (400, "needs a space") if text in ("LOADSILENTURL", "LOAD:x") else (403, "is refused")
    assert update(server, filled(text, listener)).refuses(*refusal)
    assert listener.calls == before and ask(server.url, "ASK { <a:s> ?p ?o }").result is False


def test_escaped_keywords_are_errors(server, listener):
    before = listener.calls
    assert ask(server.url, filled(r"ASK { \u0053ERVI\U00000043E URL { ?s ?p ?o } }", listener)).status in (
        400,
        403,
    )
    assert update(server, filled(r"\u004cOAD URL", listener)).status in (400, 403)
    assert listener.calls == before


def test_nesting_is_refused_before_the_search_for_service_parses_it(server):
    assert ask(server.url, "ASK " + "{" * 20_000 + "}" * 20_000 + " # service").refuses(400, "nest deeper")


def test_the_words_stay_usable(server):
    query = r"""PREFIX service: <a:service/> PREFIX SERVICE: <a:load/> # SERVICE <a:> {}
        SELECT ?service ?Service $load {
          VALUES (?service ?Service $load) {
            (service:service SERVICE:LOAD "SERVICE <a:> {}") (<a:SERVICE> '\u0073ervice' "x"@en-service)
          } }"""
    rows = [("a:service/service", "a:load/LOAD", "SERVICE <a:> {}"), ("a:SERVICE", "service", "x")]
    assert ask(server.url, query).result == rows
    assert update(server, "INSERT DATA { ex:load ex:service 'LOAD <a:>' }").status == 204
    assert ask(server.url, "SELECT ?service { ?service ?p }").refuses(400, "syntax error")


PIECES = [
    *("?s ?p ?o", "?s ?p 1", "?s ?p true", "?s ?p :", "?s ?p ?", "?s ?p 'a'@en", "?service ?p ?o", ".", ";"),
    *("FILTER(1<2)", "FILTER(0<1||'>'='')", "BIND(:a\\#b AS ?x)", "#", "#>", "\n", "\r", "'", '"', "'''"),
    *("FILTER('SERVICE'!='\\'')", "OPTIONAL{?s :service <a:service>}", "<", ">", "{}", "\\", "\\u0022"),
]


def fuzzed_pattern(rng):
    word = "".join(rng.choice([letter, letter.upper()]) for letter in "service")
    call = [word, rng.choice(["", "SILENT"]), rng.choice(["URL", ":x"]), "{?a ?b ?c}"]
    parts = [*rng.choices(PIECES, k=rng.randrange(3)), *call, *rng.choices(PIECES, k=rng.randrange(2))]
    return "{" + "".join(part + rng.choice(["", "", " ", "#>\n"]) for part in parts) + "\n}"


def test_fuzzed_queries_are_refused_if_they_fetch_and_pass_if_they_cannot(listener):
    rng, fetched, passed = random.Random(0), 0, 0
    for _ in range(3000):
        text = filled("ASK" + fuzzed_pattern(rng), listener)
        is_valid, fetches = unguarded(text, listener)
        before = listener.calls
        try:
            outreach.check_query(text, {})
        except Refusal, QueryError:
            assert fetches or not is_valid or has_block(text, listener), text
        else:
            assert not fetches, text
            passed += 1
        assert listener.calls == before
        fetched += fetches
    assert fetched > 300 and passed > 20


def has_block(text, listener):
    """An empty match before a SERVICE spares the call. Only a comment or a string may hold a broken block."""
    return not unguarded(text.replace("{?a ?b ?c}", "{?a ?b ?c ?d}"), listener)[0]


def test_fuzzed_updates_fetch_nothing(listener):
    rng, refused, before = random.Random(1), 0, listener.calls
    union = Union(ox.Store(), frozenset(), is_copy=True)
    for _ in range(1500):
        load = rng.choice(["", "", ";LOAD URL", ";loadSILENT:x", "#\r;Load#\nURL", "PREFIX a:;LOAD URL"])
        text = filled("INSERT {} WHERE" + rng.choice(["{}", fuzzed_pattern(rng)]) + load, listener)
        try:
            outreach.check_update(operations := operations_of(text, {}))
            change_of(operations, union, {})
        except (Refusal, QueryError) as error:
            refused += isinstance(error, Refusal)
    assert listener.calls == before and refused > 300


@pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")
def test_without_the_guard_a_worker_still_opens_no_socket(films, listener, monkeypatch):
    monkeypatch.setattr(outreach, "check_query", lambda *_: None)
    before = listener.calls
    with serving(FILMS, films) as server:
        reply = ask(server.url, filled("ASK { SERVICE URL { ?s ?p ?o } }", listener))
    assert reply.refuses(400, "Permission denied") and listener.calls == before
