"""The review queue's back end, over HTTP."""

import csv
import io
import json
import re
import shutil
from pathlib import Path
from urllib.request import urlopen

import pyoxigraph
import pytest
import rdflib
from handmade import EX, triple, write
from served import ask, eventually, fetch, serving, update

import kbsparql
from kbsparql.errors import UsageError, WriteError
from kbsparql.server.keeper import Keeper
from kbsparql.server.workbench.links import why_link
from kbsparql.store.file_target import FileTarget
from kbsparql.store.held_file import HeldFile

FILMS = Path(__file__).parent.parent / "fixtures/star-wars.ttl"
GUESSES = {("dern", "starredIn", "starWars"): 0.9, "apb": 0.8, "aqc": 0.7, "bpc": 0.6}
JSON = {"Content-Type": "application/json"}
DERN = "ASK { <http://example.org/dern> <http://example.org/starredIn> <http://example.org/starWars> }"


def decide(server, id, decision, headers=None):
    body = json.dumps({"statement": id, "decision": decision})
    return fetch(server.address + "decisions", "POST", body, JSON | (headers or {}))


def rows(server, query="state=all"):
    reply = fetch(f"{server.address}review?{query}")
    assert reply.status == 200, reply.text
    return dict(re.findall(r'data-id="(\w+)" data-state="(\w+)"', reply.text))


def counts(markup):
    return dict(re.findall(r'data-count="(\w+)">([^<]*)', markup))


def ids_of(run):
    return [row.id for row in run.statements]


def films_in(kind, tmp_path):
    """The source, and the place for runs."""
    if kind == "rdflib":
        graph = rdflib.Graph().parse(FILMS)
        return graph, graph
    if "." in kind:
        return Path(shutil.copy(FILMS, tmp_path)), tmp_path / kind
    store = pyoxigraph.Store(tmp_path / "store" if kind == "folder" else None)
    store.load(path=FILMS)
    place = tmp_path / "store" if kind == "folder" else store
    return place, place


@pytest.mark.parametrize("kind", ["runs.trig", "runs.rdf", "folder", "object", "rdflib"])
def test_a_decision_is_stored_and_served_without_reading_anything_again(kind, films, tmp_path, monkeypatch):
    source, place = films_in(kind, tmp_path)
    first, second, *_ = ids_of(write(place, GUESSES))
    with serving(source, films, review=True if source is place else place) as server:
        looked, reread, follow = [], [], Keeper.follow
        monkeypatch.setattr(Keeper, "_publish", lambda *_: reread.append(1))
        monkeypatch.setattr(Keeper, "follow", lambda it: (follow(it), looked.append(it._data.is_current())))
        assert decide(server, first, "accepted").status == 200
        answer = json.loads(decide(server, second, "rejected").body)
        assert answer["state"] == "rejected"
        figures = {"open": "2", "accepted": "1", "rejected": "1", "precision": "0.50", "stated": "0.85"}
        assert counts(answer["tally"]) == figures
        [run] = kbsparql.runs(place)
        assert (run.open, run.precision, run.reviewed_confidence) == (2, 0.5, pytest.approx(0.85))
        assert ask(server.url, DERN).result is True

        assert json.loads(decide(server, first, "reopened").body)["state"] == "open"
        assert ask(server.url, DERN).result is False
        assert [(it.id, it.decision) for it in kbsparql.reviews(place)] == [(second, "rejected")]
        looked.clear()
        assert eventually(lambda: looked)[-1] and not reread
        assert update(server, "INSERT DATA { <a:a> <a:b> <a:c> }").refuses(403, "--allow-updates")
    assert source is place or source.read_bytes() == FILMS.read_bytes()


@pytest.fixture(scope="module")
def long_queue(films, tmp_path_factory):
    folder = tmp_path_factory.mktemp("queue")
    labels = ["=1+1", "+x", "-x", "@x", " =x", "x;=1+1", "é\n=1"]
    lines = (
        f"<{EX}s{n}> <{rdflib.RDFS.label}> {json.dumps(it)} ; a <{EX}C> ." for n, it in enumerate(labels)
    )
    (folder / "labels.ttl").write_text("\n".join(lines))
    run = write(folder / "runs.nq", {(f"s{n}", "pq"[n % 2], "o"): 1 - n / 200 for n in range(120)})
    with serving([FILMS, folder / "labels.ttl"], films, review=folder / "runs.nq") as server:
        yield server, ids_of(run), folder / "runs.nq"


def test_filters_and_pages(long_queue):
    server, ids, _ = long_queue
    assert list(rows(server)) == ids[:50]
    assert list(rows(server, f"state=all&predicate={EX}q&min=0.89&max=0.96")) == ids[9:23:2]
    assert decide(server, ids[3], "rejected").status == 200
    assert rows(server, "state=rejected") == {ids[3]: "rejected"}
    assert list(rows(server, "start=50")) == ids[50:100]  # though a row has left the first page
    assert list(rows(server, "start=100")) == ids[100:]
    assert counts(fetch(f"{server.address}review?predicate={EX}p").text)["rejected"] == "0"
    assert "Nothing fits" in fetch(server.address + "review?max=0.1").text


def test_no_exported_cell_is_a_formula(long_queue):
    server, ids, _ = long_queue
    text = fetch(server.address + "review.csv?state=all").body.decode("utf-8-sig")
    table = list(csv.DictReader(io.StringIO(text)))
    assert [row["id"] for row in table] == ids
    assert [row["subject_label"] for row in table[:4]] == ["'=1+1", "'+x", "'-x", "'@x"]
    assert not [it for row in table for it in row.values() if it.lstrip().startswith(tuple("=+-@"))]
    assert '"x;=1+1"' in text


def test_bad_requests_change_nothing(long_queue):
    server, ids, place = long_queue
    before, url = place.read_bytes(), server.address + "decisions"
    for query, words in ("min=nan", "0 to 1"), ("start=-1", "whole number"), ("state=x", "state"):
        assert fetch(f"{server.address}review?{query}").refuses(400, words)
    assert fetch(server.address + "review?run=gone").refuses(404, "no run gone")
    assert decide(server, "0" * 32, "accepted").refuses(404, "no statement")
    assert decide(server, ids[0], "maybe").refuses(400, "`decision`")
    assert decide(server, ids[0], "reopened").refuses(400, "no review to take back")
    assert fetch(url, "POST", "[" * 9999, JSON).refuses(400, "`statement`")
    assert decide(server, ids[0], "accepted", {"Content-Type": "text/plain"}).refuses(415, "json")
    assert decide(server, ids[0], "accepted", {"Origin": "null"}).refuses(403, "other origins")
    assert decide(server, ids[0], "accepted", {"X-Forwarded-For": "192.0.2.1"}).refuses(403, "proxy")
    assert place.read_bytes() == before


def test_the_queue_follows_the_commands_and_loses_none_of_their_work(films, tmp_path):
    place = tmp_path / "runs.trig"
    first, second, *_ = ids_of(earlier := write(place, GUESSES))
    with serving([FILMS, place], films, review=str(place)) as server:
        kbsparql.review(place, reject=second)
        assert decide(server, first, "accepted").status == 200
        assert {it.id for it in kbsparql.reviews(place)} == {first, second}
        eventually(lambda: rows(server)[second] == "rejected")
        [new] = ids_of(write(place, {"xpy": 0.5}))
        eventually(lambda: rows(server) == {new: "open"})
        assert list(rows(server, f"run={earlier.id}&state=all").values())[1:3] == ["rejected", "superseded"]


def test_the_model_and_predictions_see_decisions(films, tmp_path):
    place = tmp_path / "runs.trig"
    best = kbsparql.connect(FILMS, films).materialize(into=place).statements[0]
    predicted = f"ASK {{ {best.subject} {best.predicate} {best.object} }}"
    with serving(FILMS, films, review=place, jobs=1) as server:
        assert ask(server.predictions_url, predicted).result is True
        assert decide(server, best.id, "rejected").status == 200
        assert ask(server.predictions_url, predicted).result is False


def test_why_waits_for_the_model_only_for_the_link_that_was_accepted(films, tmp_path, monkeypatch):
    place, readings, read = tmp_path / "runs.trig", [], Keeper.update_model
    monkeypatch.setattr(Keeper, "update_model", lambda keeper: readings.append(read(keeper)))
    first, second = kbsparql.connect(FILMS, films).materialize(0.1, into=place).statements[:2]
    with serving(FILMS, films, review=place, jobs=1) as server:

        def why(row):
            with urlopen(server.address + why_link(*row[:3])) as response:
                return response.read().decode()

        assert decide(server, first.id, "accepted").status == 200
        assert "Not in the graph" in why(second) and not readings
        assert "A stated fact" in why(first) and readings


def test_taking_back_leaves_a_fact_that_the_source_states(films, tmp_path):
    (own := tmp_path / "own.nt").write_text(" ".join(map(str, triple(next(iter(GUESSES))))) + " .")
    first, *_ = ids_of(write(place := tmp_path / "runs.trig", GUESSES))
    kbsparql.review(place, accept=first)
    with serving([FILMS, own], films, review=place) as server:
        assert decide(server, first, "reopened").status == 200
        assert ask(server.url, DERN).result is True


def test_decisions_need_a_token_of_their_own_where_others_can_reach_the_server(films, tmp_path):
    store, _ = films_in("object", tmp_path)
    first, *_ = ids_of(write(store, GUESSES))
    with serving(store, films, review=True, allowed_hosts="kb.example", allow_updates=True) as server:
        own = {"Authorization": f"Bearer {server.review_token}"}
        assert decide(server, first, "accepted").refuses(401, "token for reviews")
        assert ask(server.url, "CLEAR ALL", own, kind="update").status == 401
        assert not kbsparql.reviews(store)
        assert decide(server, first, "accepted", own).status == 200
        assert update(server, "DROP GRAPH <urn:kbsparql:reviews>").status == 204
        assert rows(server)[first] == "open"


def test_without_review_the_page_says_what_to_do(films, tmp_path):
    with serving(FILMS, films) as server:
        assert "--review predictions.trig" in fetch(server.address + "review").text
    first, *_ = ids_of(write(place := tmp_path / "runs.trig", GUESSES))
    with serving([FILMS, place], films) as server:
        page = fetch(server.address + "review").text
        assert first in page and "--review FILE" in page and "data-decision" not in page
        assert decide(server, first, "accepted").refuses(403, "--review")


def test_a_place_that_cannot_keep_decisions_fails_at_the_start(cli, films, films_file, tmp_path):
    start = "serve", FILMS, "--model", films_file, "--port", 0
    assert cli(*start, "--review").fails_with("Say where decisions are kept")
    assert cli(*start, "--review", tmp_path / "none.trig").fails_with("There is no file", "--into")
    assert cli(*start, "--review", FILMS).fails_with("other than kbsparql's output")
    write(place := tmp_path / "runs.trig", GUESSES)
    with pytest.raises(UsageError, match="kept in the source"):
        serving(pyoxigraph.Store(), films, review=place, allow_updates=True)


@pytest.mark.parametrize("name", ["runs.trig", "runs.ttl", "runs.nq.gz", "runs.jsonld"])
def test_a_held_file_changes_as_any_other_does(name, tmp_path):
    write(path := tmp_path / name, {("a", "p", f"o{n}"): 0.5 for n in range(300)})
    held = HeldFile(path)
    quads = list(FileTarget(path, True)._all())
    node, confidence = quads[-1].subject, pyoxigraph.NamedNode("urn:kbsparql:confidence")
    new = pyoxigraph.Quad(node, confidence, pyoxigraph.Literal("@prefix x"), quads[-1].graph_name)
    assert not list(held.having(confidence, new.object))
    held.change(quads[::7], [new, quads[0], quads[1]])
    wanted = set(quads) - set(quads[7::7]) | {new}
    found = list(FileTarget(path, True)._all())
    assert set(found) == wanted and len(found) == len(wanted)
    assert list(held.having(confidence, new.object)) == [new]

    path.touch()
    with pytest.raises(WriteError, match="Another program"):
        held.change([new], [])
    assert new in held.about([node])
