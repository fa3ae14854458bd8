"""How servers are treated, and where secrets go. Every server here is one that the test starts."""

import base64
import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest
from endpoint_fixtures import *  # noqa: F403
from endpoints import chain, facts
from graphs import FILMS
from handmade import write
from holdings import current, quads
from proxy import Answer, proxy
from SPARQLWrapper import SPARQLWrapper

import kbsparql
from kbsparql import SourceError, WriteError
from kbsparql.store.endpoint import manners
from kbsparql.store.remote.url import Origin, parse_url

SECRET = "hunter2"
BASIC = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()


@pytest.fixture
def environment(monkeypatch):
    def given(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"KBSPARQL_{name}", value)

    return given


@pytest.fixture
def pauses(monkeypatch):
    """On a clock that only they advance."""
    made = []
    monkeypatch.setattr(manners, "time", SimpleNamespace(sleep=made.append, monotonic=lambda: sum(made)))
    monkeypatch.setattr(manners, "_turns", {})
    return made


def sent(between, header="Authorization"):
    return {request.headers[header] for request in between.seen}


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(oxigraph, pauses, as_date):
    stated = oxigraph.add(chain(3))
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    busy = Answer(429, headers={"Retry-After": later if as_date else "100"})
    with proxy(oxigraph.url, lambda request: request.number == 0 and busy) as between:
        assert facts(between.url) == stated
    assert pauses == [pytest.approx(75, abs=25)]


def test_a_very_long_pause_is_an_error(oxigraph, pauses):
    with (
        proxy(oxigraph.url, lambda _: Answer(503, headers={"Retry-After": "3600"})) as between,
        pytest.raises(SourceError, match="pause of 3,600 s"),
    ):
        facts(between.url)
    assert len(between.seen) == 1 and pauses == []


def test_requests_are_paced_except_on_loopback(oxigraph, pauses, environment):
    with proxy(oxigraph.url) as between:
        facts(between.url)
        assert pauses == [] and all(agent.startswith("kbsparql/") for agent in sent(between, "User-Agent"))
        environment(RATE="4")
        between.seen = []
        facts(between.url)
    assert sum(pauses) == (len(between.seen) - 1) / 4
    for _ in range(3):
        manners.wait_for_turn(Origin("https", "example.org", 443), None)  # sends nothing
    assert pauses[-3:] == pytest.approx([0, 0.2, 0.2])


def test_credentials_go_only_to_their_own_server(oxigraph, environment):
    with proxy(oxigraph.url) as one, proxy(oxigraph.url) as two, proxy(oxigraph.url) as three:
        environment(SERVER=one.origin, USER="me", PASSWORD=SECRET, SERVER_B=two.url, TOKEN_B="t0ken")
        facts([one.url, two.url, three.url])
    assert (sent(one), sent(two), sent(three)) == ({BASIC}, {"Bearer t0ken"}, {None})


def test_a_wrappers_secrets_do_not_go_to_another_update_url(oxigraph):
    with proxy(oxigraph.url) as queries, proxy(oxigraph.url) as updates:
        wrapper = SPARQLWrapper(queries.url, agent="mine")
        wrapper.setCredentials("me", SECRET)
        wrapper.addCustomHttpHeader("X-Key", SECRET)
        wrapper.addParameter("key", SECRET)
        assert kbsparql.runs(wrapper, prune=True, update_url=updates.url) == []
    assert (sent(queries), sent(queries, "X-Key"), sent(queries, "User-Agent")) == (
        {BASIC},
        {SECRET},
        {"mine"},
    )
    assert all(request.form["key"] == SECRET for request in queries.seen)
    assert sent(updates) == sent(updates, "X-Key") == {None} and "key" not in updates.seen[0].form


def test_digest_can_keep_the_password_off_the_wire_and_a_wrong_one_is_named(virtuoso, environment):
    with proxy(virtuoso.url) as between:
        environment(SERVER=between.origin, USER="kb", PASSWORD="pw", AUTH="digest")
        assert kbsparql.runs(between.url + "-auth") == []
        assert {value and value.split()[0] for value in sent(between)} == {None, "Digest"}
        environment(PASSWORD=SECRET, AUTH="")
        between.seen = []
        with pytest.raises(SourceError, match="refuses the credentials"):
            kbsparql.runs(between.url + "-auth")
    assert len(between.seen) == 3


@pytest.mark.parametrize("status", [301, 302, 307])
def test_a_redirect_is_followed_on_the_same_server_only(oxigraph, environment, status):
    with proxy(oxigraph.url) as between, proxy(oxigraph.url) as other:
        environment(SERVER=between.origin, TOKEN=SECRET)
        between.rule = lambda it: it.path == "/old" and Answer(status, headers={"Location": "/sparql"})
        write(between.origin + "/old", {"apb": 0.9})
        assert current(oxigraph.url) == {"apb": 0.9} and sent(between) == {f"Bearer {SECRET}"}
        between.rule = lambda _: Answer(status, headers={"Location": "/sparql"})
        with pytest.raises(SourceError, match="in circles"):
            facts(between.url)
        between.rule = lambda _: Answer(status, headers={"Location": f"{other.url}?ticket=abcd"})
        with pytest.raises(WriteError, match=f"another server, {other.url}\\. "):
            write(between.url, {"apc": 0.9})
    assert other.seen == []


def test_only_the_step_up_to_tls_counts_as_the_same_server():
    plain, secure = (parse_url(f"{scheme}://Example.org/a").origin for scheme in ("http", "https"))
    assert plain.includes(secure) and not secure.includes(plain)
    assert not plain.includes(parse_url("https://example.org:8443").origin)


def test_an_error_that_repeats_the_request_shows_no_secret(oxigraph, cli):
    def echo(request):
        return Answer(400, f"Bad: {request.path} {request.headers['Authorization']} {SECRET}".encode())

    with proxy(oxigraph.url, echo) as between:
        url = between.url.replace("//", f"//me:{SECRET}@") + "?key=k3y%2Fword"
        outcome = cli("runs", url)
        with pytest.raises(SourceError) as caught:
            facts(url)
    assert outcome.fails_with(between.url, "400", "Bad")
    told = outcome.err + "".join(traceback.format_exception(caught.value))
    assert not any(secret in told for secret in (SECRET, BASIC[6:], "k3y"))


def test_no_secret_reaches_a_notice_a_model_or_provenance(oxigraph, cli, tmp_path):
    oxigraph.load(FILMS)
    model = tmp_path / "films.kbm"
    with proxy(oxigraph.url) as between:
        url = between.url.replace("//", f"//me:{SECRET}@") + f"?key={SECRET}"
        materialize = "materialize", url, "--model", model, "--into", url
        outcomes = [
            cli("train", url, "--output", model, "--effort", "quick", "--families", "paths"),
            cli("runs", url),
            cli("review", url, "--list"),
            cli(*materialize, "--dry-run"),
            cli(*materialize),
            cli("runs", url, "--format", "json"),
        ]
        run = kbsparql.connect(url, model).materialize(into=url)
    assert {outcome.status for outcome in outcomes} == {0} and sent(between) == {BASIC}
    assert {request.path for request in between.seen} == {f"/sparql?key={SECRET}"}
    assert SECRET not in f"{outcomes} {quads(oxigraph.url)} {run} {run.target!r}"
    assert between.url in outcomes[-1].out and SECRET.encode() not in model.read_bytes()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"TOKEN": SECRET}, "Set KBSPARQL_SERVER"),
        ({"SERVER": "example.org", "TOKEN": SECRET}, "KBSPARQL_SERVER must look like"),
        ({"SERVER": "https://example.org", "PASSWORD": SECRET}, "KBSPARQL_USER"),
        ({"SERVER": "https://example.org", "TOKEN": f"{SECRET}\n{SECRET}"}, "HTTP does not allow"),
        ({"TIMEOUT": "0"}, "KBSPARQL_TIMEOUT"),
        ({"RETRIES": "1.5"}, "KBSPARQL_RETRIES"),
    ],
    ids=["no server", "no scheme", "no user", "two lines", "timeout", "retries"],
)
def test_a_bad_environment_is_named(oxigraph, cli, environment, values, cause):
    environment(**values)
    outcome = cli("runs", oxigraph.url)
    assert outcome.fails_with(cause) and SECRET not in outcome.err


@pytest.mark.parametrize("password", [f"{SECRET}/x", f"{SECRET}#", f"[{SECRET}"])
def test_a_malformed_url_is_not_repeated(oxigraph, cli, password):
    outcome = cli("runs", oxigraph.url.replace("//", f"//me:{password}@"))
    assert outcome.fails_with("must look like") and SECRET not in outcome.err


def test_a_server_that_has_gone_or_a_wrong_path_is_named(oxigraph, cli):
    assert cli("runs", oxigraph.url + "x").fails_with("404", "Check the URL's path")
    with proxy(oxigraph.url) as between:
        pass
    assert cli("runs", between.url).fails_with(between.url, "refused")
