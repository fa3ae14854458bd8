"""Limits really end a query, and nothing outlives the server."""

import os
import re
import signal
import sys
from contextlib import ExitStack

import psutil
import pytest
from graphs import EX, FILMS, ex, loaded
from served import FORDS_FILM, RUNAWAY, ask, asking, eventually, is_gone, reply_on, runaways, serving, update
from servers import free_port, listening

from benchmarks import serving as benchmark
from kbsparql.errors import UsageError


def templates():
    this = psutil.Process()
    return [child for child in this.children() if not is_gone(child) and child.cmdline() == this.cmdline()]


def works(url):
    return ask(url, FORDS_FILM).result == [(EX + "starWars",)]


@pytest.mark.parametrize("limit", [0, float("inf"), "60", True])
def test_a_time_limit_is_a_positive_number(limit, films):
    with pytest.raises(UsageError, match="positive number of seconds"):
        serving(FILMS, films, time_limit=limit).close()


def test_the_time_limit_ends_a_query(films):
    with serving(FILMS, films, time_limit=0.5) as server:
        [template] = templates()
        assert ask(server.url, RUNAWAY).refuses(504, "time limit of 0.5 s")
        assert eventually(lambda: not template.children())
        assert eventually(lambda: ask(server.url, "ASK {}").status == 200)


def test_memory_limits_and_crashes_end_only_their_query(films):
    with serving(FILMS, films, memory_limit=100) as server:
        assert ask(server.url, benchmark.HUNGRY).refuses(507, "memory limit of 100 MB")
        assert works(server.url)
        assert ask(server.url, benchmark.DEEP).refuses(500, "crashed")
        assert works(server.url)
        rows = "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i } LIMIT 50000"
        assert ask(server.url, rows).refuses(507, "a quarter of the memory limit")


def test_unread_results_are_bounded(films):
    rows = "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i } LIMIT 40000"
    with serving(FILMS, films, memory_limit=100) as server:
        with ExitStack() as stack:
            unread = [stack.enter_context(asking(server.url, rows)).getresponse() for _ in range(5)]
            assert [response.status for response in unread] == [200, 200, 200, 200, 503]
            assert works(server.url) and unread[0].read().count(b'"i":') == 40000
            for response in unread:
                response.close()
        assert eventually(lambda: ask(server.url, rows).status == 200)


def test_quick_queries_pass_runaways_and_a_client_that_leaves_ends_its_own(films):
    with serving(FILMS, films, jobs=1, queue=0) as server:
        with asking(server.url, RUNAWAY):
            [worker] = eventually(runaways)
            second = ask(server.url, RUNAWAY)
            assert second.refuses(503, "too many long queries") and second.headers["Retry-After"]
            assert works(server.url) and not is_gone(worker)
        assert eventually(lambda: is_gone(worker))


def test_a_long_query_waits_for_its_turn_and_is_then_answered(films):
    digits = " ".join(f"VALUES ?{name} {{ 0 1 2 3 4 5 6 7 8 9 }}" for name in "abcdef")
    long = f"SELECT (COUNT(DISTINCT SHA512(SHA512(STR(?a + ?f)))) AS ?n) {{ {digits} }}"
    with serving(FILMS, films, jobs=1) as server, ExitStack() as runaway:
        [template] = templates()
        runaway.enter_context(asking(server.url, RUNAWAY))
        eventually(runaways)
        with asking(server.url, long) as waiting:
            eventually(lambda: len(template.children()) == 2)
            eventually(lambda: len(template.children()) == 1)
            runaway.close()
            assert reply_on(waiting).result == [("19",)]


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_forking_beside_other_threads_warns_of_nothing(films):
    with serving(loaded(FILMS), films, allow_updates=True) as server:
        assert update(server, "INSERT DATA { ex:new ex:is ex:kept }").status == 204
        assert ask(server.url, "ASK { ex:new ex:is ex:kept }").result and works(server.url)


def test_killed_processes_are_replaced(films):
    with serving(FILMS, films) as server:
        assert works(server.url)
        [template] = templates()
        [worker] = template.children()
        worker.kill()
        eventually(lambda: not worker.is_running())
        assert works(server.url)
        template.kill()
        eventually(lambda: not template.is_running())
        assert works(server.url)


def test_closing_answers_what_still_runs_and_leaves_no_process(films, monkeypatch):
    monkeypatch.setattr("kbsparql.server.running._SECONDS_TO_FINISH", 0.1)
    with serving(FILMS, films) as server, asking(server.url, RUNAWAY) as connection:
        [worker] = eventually(runaways)
        server.close()
        assert reply_on(connection).refuses(503, "stopping")
    assert eventually(lambda: is_gone(worker)) and not templates()


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)], ids=["TERM", "KILL"]
)
def test_the_command_tells_its_token_once_and_what_it_acknowledged_outlasts_it(
    films_file, tmp_path, ending, status
):
    loaded(FILMS, folder=tmp_path / "store")
    port, log = free_port(), tmp_path / "server.log"
    url = f"http://127.0.0.1:{port}/sparql"
    command = [sys.executable, "-m", "kbsparql", "serve", "store", "--model", films_file, "--port", port]
    environment = os.environ | {"KBSPARQL_UPDATE_TOKEN": ""}
    with listening(
        [*command, "--allow-updates", "--time-limit", 1000], [port], tmp_path, environment
    ) as process:
        token = eventually(lambda: re.search(r"token for updates is (\S+)\n", log.read_text()))[1]
        root, allowed = psutil.Process(process.pid), {"Authorization": f"Bearer {token}"}
        assert ask(url, "INSERT DATA { ex:new ex:is ex:kept }", allowed, "update").status == 204
        endless = f"DELETE DATA {{ ex:new ex:is ex:kept }}; INSERT {{ ex:a ex:b ?n }} WHERE {{ {RUNAWAY} }}"
        with asking(url, endless, allowed, "update"):
            eventually(lambda: runaways(root))
            descendants = root.children(recursive=True)
            process.send_signal(ending)
            assert process.wait() == status
            assert eventually(lambda: all(map(is_gone, descendants)))
    assert log.read_text().count(token) == 1 and "Traceback" not in log.read_text()
    store = loaded(folder=tmp_path / "store")
    assert len(store) == len(loaded(FILMS)) + 1 and any(store.quads_for_pattern(ex("new"), None, None))


def test_sixteen_clients_get_right_answers_or_clear_errors(films_file):
    report = benchmark.measure(FILMS, films_file, seconds=3, time_limit=1, memory_limit=50, trouble=0.1)
    assert report.wrong == []
    assert {"malformed", "endless", "hungry", "deeply nested"} < report.statuses.keys()
    assert any(statuses[200] for statuses in report.statuses.values())
