"""Superseding, undoing, pruning and reviewing: one contract for every kind of target."""

import random
from dataclasses import replace
from datetime import timedelta

import pyoxigraph as ox
import pytest
import rdflib
from graphs import ex
from handmade import short, triple, write
from holdings import asserted, contents, current, facts, new_target, quads, select

import kbsparql
from kbsparql.publish import writing
from kbsparql.store.opening import open_target
from kbsparql.store.source import Review, Source

WITH_GRAPHS = ["folder", "dataset", "out.trig"]
with_graphs = pytest.mark.parametrize("target", WITH_GRAPHS, indirect=True)
stores = pytest.mark.parametrize("target", ["folder", "dataset"], indirect=True)


@pytest.fixture(params=[*WITH_GRAPHS, "graph", "out.ttl"])
def target(request, tmp_path):
    return new_target(request.param, tmp_path)


def statuses(target, run):
    return {short(row[:3]): row.status for row in kbsparql.statements(target, run)}


def test_a_run_supersedes_within_its_scope_and_keeps_what_it_supersedes(target):
    first = write(target, {"apb": 0.9, "apc": 0.85, "aqb": 0.8})
    second = write(target, {"apb": 0.95}, "p")
    assert second.superseded == 2 and current(target) == {"apb": 0.95, "aqb": 0.8}
    kept = select(
        target, "SELECT ?o ?c ?by { [] kb:aboutObject ?o; kb:statedConfidence ?c; kb:supersededBy ?by }"
    )
    assert {(o, float(c.value), by) for o, c, by in kept} == {
        (ex("b"), 0.9, second.iri),
        (ex("c"), 0.85, second.iri),
    }
    assert statuses(target, first) == {"apb": "superseded", "apc": "superseded", "aqb": "open"}
    assert [row[:5] for row in kbsparql.runs(target)] == [
        (first.id, "partly superseded", 3, 1, 2),
        (second.id, "current", 1, 1, 0),
    ]
    assert facts(target) == set()


@pytest.mark.parametrize(
    "target", [*WITH_GRAPHS, "store", "graph", "o.nq.gz", "o.nt", "o.jsonld", "o.rdf", "o.n3"], indirect=True
)
def test_undo_returns_to_exactly_what_was_there(target):
    before = [contents(target)]
    for confidences in {"apb": 0.9, "aqc": 1 / 3}, {"apb": 0.95}, {}:
        write(target, confidences)
        before.append(contents(target))
    for expected in reversed(before[:-1]):
        kbsparql.undo(target, "latest")
        assert contents(target) == expected
    assert write(target, {"apb": 0.5}).superseded == 0


def test_an_earlier_run_is_refused_unless_its_scope_is_its_own(target):
    first, other = write(target, {"apb": 0.9}, "p"), write(target, {"aqb": 0.9}, "q")
    empty, last = write(target, {}, "p"), write(target, {"apb": 0.7}, "p")
    before = contents(target)
    for run in first, empty:
        with pytest.raises(kbsparql.WriteError, match=f"the later run {last.id} covers"):
            kbsparql.undo(target, run)
    assert contents(target) == before
    kbsparql.undo(target, other)
    assert current(target) == {"apb": 0.7}


def test_classes_that_share_a_subject_cannot_give_a_statement_two_confidences(target):
    first = write(target, {"apb": 0.9, "cpb": 0.9}, subjects="ac")
    second = write(target, {}, subjects="ab")
    assert current(target) == {"cpb": 0.9}
    with pytest.raises(kbsparql.WriteError, match="has superseded statements of it"):
        kbsparql.undo(target, first)
    write(target, {"apb": 0.7}, subjects="ad")
    with pytest.raises(kbsparql.WriteError, match="would come back"):
        kbsparql.undo(target, second)


def test_a_slow_clock_does_not_reorder_runs(target):
    first = write(target, {"apb": 0.9})
    late = replace(first, iri=ox.NamedNode("urn:kbsparql:run:0"), ended=first.ended - timedelta(hours=1))
    with open_target(target, []) as opened:
        writing.write(late, opened, writing.Seen(bool))
    assert kbsparql.undo(target, "latest").id == "0"


def test_pruning_deletes_only_what_is_superseded(target, caplog):
    first = write(target, {"apb": 0.9})
    second, third = write(target, {"apb": 0.8, "aqb": 0.8}), write(target, {"apb": 0.7}, "p")
    assert [row.id for row in kbsparql.runs(target, prune=True)] == [second.id, third.id]
    assert current(target) == {"apb": 0.7, "aqb": 0.8} and first.id not in str(contents(target))
    assert statuses(target, second) == {"aqb": "open"}
    assert kbsparql.undo(target, third) == (third.id, 1, 0, 1) and "were pruned" in caplog.text
    assert current(target) == {"aqb": 0.8}


@with_graphs
def test_asserted_triples_follow_their_statements(target):
    start = contents(target)
    first = write(target, {"apb": 0.9, "apc": 0.9, "aqb": 0.9}, asserted=True)
    assert asserted(target) == {"apb", "apc", "aqb"} and facts(target) == set()
    after_first = contents(target)
    write(target, {"apb": 0.8}, "p")
    assert asserted(target) == {"aqb"}
    kbsparql.undo(target, "latest")
    assert contents(target) == after_first
    kbsparql.review(target, accept=triple("apb"), reject=triple("apc"))
    assert asserted(target) == {"aqb"} and facts(target) == {"apb"}
    kbsparql.review(target, reopen=[triple("apb"), triple("apc")])
    assert contents(target) == after_first
    kbsparql.undo(target, first)
    assert contents(target) == start


@pytest.mark.parametrize("target", ["folder", "out.trig", "out.nt"], indirect=True)
def test_rdf_12_statements_come_back_as_they_were(target):
    write(target, {"apb": 0.9}, reification="rdf12")
    before = contents(target)
    assert current(target) == {"apb": 0.9} and not select(target, "SELECT ?it { ?it a rdf:Statement }")
    write(target, {"apb": 0.8})
    assert current(target) == {"apb": 0.8} and not select(target, "SELECT ?it { ?it rdf:reifies [] }")
    kbsparql.undo(target, "latest")
    assert contents(target) == before and facts(target) == set()


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        *[(kind, {"reification": "rdf12"}, "RDF 1.2") for kind in ("dataset", "o.jsonld", "o.rdf")],
        *[(kind, {"asserted": True}, "no named graphs") for kind in ("graph", "o.ttl")],
    ],
    indirect=["target"],
)
def test_what_a_target_cannot_hold_is_refused(target, options, cause):
    before = contents(target)
    with pytest.raises(kbsparql.WriteError, match=cause):
        write(target, {"apb": 0.9}, **options)
    assert contents(target) == before


def test_reviews_outlast_their_run_and_can_be_changed(target):
    start = contents(target)
    first = write(target, {"apb": 0.9, "apc": 0.8})
    second = write(target, {"apb": 0.7, "apc": 0.6, "apd": 0.5})
    good, bad, _ = second.statements
    kbsparql.review(target, accept=good, reject=bad.id[:6])
    assert facts(target) == {"apb"} and current(target) == {"apd": 0.5}
    assert statuses(target, second) == {"apb": "accepted", "apc": "rejected", "apd": "open"}
    row = kbsparql.runs(target)[-1]
    assert (row.status, row.reviewed, row.precision) == ("current", 2, 0.5)
    assert (row.confidence, row.reviewed_confidence) == pytest.approx((0.6, 0.65))
    assert kbsparql.undo(target, second).restored == 0 and current(target) == {}
    kbsparql.undo(target, first)
    source = Source(target)
    assert {short(quad.triple) for quad in source.facts()} - {"apz"} == {"apb"}
    assert set(source.reviews) == {Review(*good[:3], True, 0.7), Review(*bad[:3], False, 0.6)}
    kbsparql.review(target, accept=bad.iri, reject=str(good.iri))
    assert facts(target) == {"apc"}
    kbsparql.review(target, reopen=kbsparql.reviews(target))
    assert contents(target) == start


def test_reopening_does_not_revive_a_confidence_that_is_out_of_date(target):
    write(target, {"apb": 0.9})
    kbsparql.review(target, reject=triple("apb"))
    write(target, {})
    kbsparql.review(target, reopen=triple("apb"))
    assert current(target) == {}
    kbsparql.undo(target, "latest")
    assert current(target) == {"apb": 0.9}


@stores
def test_taking_an_acceptance_back_leaves_a_fact_that_was_the_users(target):
    write(target, {"apz": 0.9})
    for decision in "accept", "accept", "reject", "reopen":
        kbsparql.review(target, **{decision: triple("apz")})
        assert ox.Quad(*triple("apz")) in quads(target)


@with_graphs
def test_an_accepted_fact_goes_where_the_run_read(target):
    write(target, {"apb": 0.9, "apc": 0.9}, graphs="g")
    kbsparql.review(target, accept=triple("apb"))
    kbsparql.review(target, accept=triple("apc"), into_graph=ex("h"))
    assert (facts(target, [ex("g")]), facts(target, [ex("h")])) == ({"apb"}, {"apc"})
    with pytest.raises(kbsparql.UsageError, match="one of yours"):
        kbsparql.review(target, accept=triple("apc"), into_graph="urn:kbsparql:asserted")


@pytest.mark.parametrize(
    ("decisions", "cause"),
    [
        ({"reject": "0" * 32}, "no statement 0000"),
        ({"reject": "ffff"}, "no statement ffff"),
        ({"reject": "Harrison Ford"}, "at least 4 characters"),
        ({"reject": triple("apb")}, "both accepted and rejected"),
        ({"reopen": triple("apc")}, "no review to take back"),
    ],
)
def test_one_bad_decision_stops_them_all(decisions, cause):
    store = ox.Store()
    write(store, {"apb": 0.9, "apc": 0.9})
    before = set(store)
    with pytest.raises(kbsparql.KbsparqlError, match=cause):
        kbsparql.review(store, accept=triple("apb"), **decisions)
    assert set(store) == before


def test_names_that_fit_several_are_refused():
    store = ox.Store()
    runs = [write(store, {("a", "p", f"o{n}"): 0.9 for n in range(count)}) for count in (1, 600)]
    starts = [statement.id[:4] for statement in runs[1].statements]
    with pytest.raises(kbsparql.UsageError, match="several statements"):
        kbsparql.review(store, accept=max(starts, key=starts.count))
    with pytest.raises(kbsparql.UsageError, match="several runs"):
        kbsparql.undo(store, runs[0].id[:4])
    assert kbsparql.undo(store, runs[1].id[-8:]).id == runs[1].id


def test_pages_stay_put_while_they_are_reviewed(target):
    run = write(target, {f"ap{name}": 0.5 + place // 2 / 10 for place, name in enumerate("bcdefgh")})
    whole, seen = kbsparql.statements(target, run), []
    for skip in 0, 3, 6:
        seen += kbsparql.review(target, reject=kbsparql.statements(target, run, top=3, skip=skip))
    assert [row.id for row in seen] == [row.id for row in whole] and whole[0].confidence == 0.8


def dumped(store, path):
    """Triples in the order least helpful to a reader: ours last."""
    format = ox.RdfFormat.from_extension(path.suffix[1:])
    found = sorted(quads(store), key=str)
    ox.serialize(found if format.supports_datasets else [quad.triple for quad in found], path, format)
    return path


@stores
@pytest.mark.parametrize("name", ["dump.nq", "dump.trig", "flat.ttl"])
def test_a_dump_is_not_learned_from_and_can_be_worked_on(target, tmp_path, name):
    write(target, {"ape": 0.9}, asserted=True)
    write(target, {"apb": 0.9, "apc": 0.8, "apd": 0.7}, asserted=True)
    kbsparql.review(target, accept=triple("apb"), reject=triple("apc"))
    dump = dumped(target, tmp_path / name)
    assert len(kbsparql.runs(dump)) == 2
    again = rdflib.Dataset() if isinstance(target, rdflib.Dataset) else tmp_path / "again"
    again.parse(dump) if isinstance(again, rdflib.Dataset) else ox.Store(str(again)).load(path=dump)
    for copy in dump, again:
        source = Source(copy)
        assert {short(quad.triple) for quad in source.facts()} == {"apz", "apb"} and len(source.reviews) == 2
    before = contents(again)
    assert write(again, {"apd": 0.6}).superseded == 1
    assert current(again) == {"apd": 0.6} and facts(again) == {"apb"}
    kbsparql.undo(again, "latest")
    assert contents(again) == before
    kbsparql.undo(again, "latest")
    assert current(again) == {"ape": 0.9} and facts(again) == {"apb"}
    kbsparql.undo(again, "latest")
    kbsparql.review(again, reopen=kbsparql.reviews(again))
    assert quads(again) == {ox.Quad(*triple("apz"))}


def test_a_users_notes_outlast_an_undo():
    store = ox.Store()
    run = write(store, {"apb": 0.9})
    notes = {
        ox.Quad(node, ex("note"), ox.Literal("hm"), run.iri) for node in (run.iri, run.statements[0].iri)
    }
    store.extend(notes)
    kbsparql.undo(store, run)
    assert set(store) == notes


def test_a_newer_format_is_left_alone():
    store = ox.Store()
    write(store, {"apb": 0.9})
    has = "GRAPH ?run { ?run <urn:kbsparql:format>"
    store.update(f"DELETE {{ {has} 1 }} }} INSERT {{ {has} 2 }} }} WHERE {{ {has} 1 }} }}")
    with pytest.raises(kbsparql.SourceError, match="Upgrade"):
        write(store, {})


@pytest.mark.parametrize(("kind", "seed"), [("folder", 0), ("dataset", 1), ("out.nq", 2), ("store", 3)])
def test_random_histories(tmp_path, kind, seed):
    """Against a model that keeps a copy of the statements as they stood before each run."""
    target, choose = new_target(kind, tmp_path), random.Random(seed)
    start, possible = contents(target), [s + p + o for s in "ab" for p in "pq" for o in "cd"]
    standing, decided, history = {}, {}, []
    for _ in range(12 if kind == "folder" else 50):
        step = choose.choice(["run", "run", "review", "review", "undo"]) if history else "run"
        if step == "run":
            predicates, subjects = choose.choice(["p", "q", "pq"]), choose.choice([None, "a", "b"])
            scope = [text for text in possible if text[1] in predicates and text[0] in (subjects or "ab")]
            found = {text: choose.random() for text in scope if choose.random() < 0.6}
            asserts = choose.random() < 0.5
            history.append((write(target, found, predicates, subjects, asserted=asserts), standing))
            standing = {text: value for text, value in standing.items() if text not in scope}
            standing |= {text: (confidence, asserts) for text, confidence in found.items()}
        elif step == "undo":
            run, standing = history.pop()
            kbsparql.undo(target, run)
        elif known := sorted({*standing, *decided}):
            text = choose.choice(known)
            decided[text] = choose.choice(["accept", "reject", "reopen"][: 2 + (text in decided)])
            kbsparql.review(target, **{decided[text]: triple(text)})
            decided = {text: decision for text, decision in decided.items() if decision != "reopen"}
        shown = {text: value for text, value in standing.items() if text not in decided}
        assert current(target) == {text: confidence for text, (confidence, _) in shown.items()}
        assert asserted(target) == {text for text, (_, asserts) in shown.items() if asserts}
        assert facts(target) == {text for text, decision in decided.items() if decision == "accept"}
    for run, _ in reversed(history):
        kbsparql.undo(target, run)
    assert len(kbsparql.reviews(target)) == len(decided)
    if decided:
        kbsparql.review(target, reopen=list(map(triple, decided)))
    assert contents(target) == start
