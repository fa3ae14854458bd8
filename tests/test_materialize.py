"""Writing predictions back."""

import json
import subprocess
import sys

import numpy as np
import pyoxigraph as ox
import pytest
import rdflib
from graphs import DEMO, DEMO_LEFT_OUT, EX, FILMS, ROOT, ex, loaded, random_triples, store_of, triples_of
from holdings import contents, quads, select

import kbsparql
from kbsparql.model import search
from kbsparql.tasks import missing

READ = (ROOT / "queries/read-predictions.rq").read_text()
CONFIDENCE = ox.NamedNode("urn:kbsparql:confidence")


def confidences(source):
    return sorted(float(quad.object.value) for quad in quads(source) if quad.predicate == CONFIDENCE)


@pytest.fixture(params=["store", "folder", "graph", "dataset"])
def store(request, tmp_path):
    if request.param == "folder":
        loaded(DEMO, folder=tmp_path / "store")
        return tmp_path / "store"
    if request.param == "store":
        return loaded(DEMO)
    graph = rdflib.Graph() if request.param == "graph" else rdflib.Dataset()
    graph.parse(DEMO)
    return graph


def test_a_store_gets_the_links_back_and_keeps_what_it_had(cli, demo_file, tmp_path):
    folder = tmp_path / "store"
    before = set(loaded(DEMO, folder=folder))
    outcome = cli("materialize", folder, "--model", demo_file)
    assert (outcome.status, outcome.out) == (0, "")
    after = ox.Store(str(folder))
    assert before < set(after)
    assert len({quad.graph_name for quad in set(after) - before} - {ox.DefaultGraph()}) == 1
    assert set(after.quads_for_pattern(None, None, None, ox.DefaultGraph())) == before
    rows = list(after.query(READ))
    right = {tuple(row)[:3] for row in rows} & triples_of(DEMO_LEFT_OUT)
    assert len(right) >= 15 and len(right) >= 0.85 * len(rows)
    for subject, _, object, confidence, evidence in rows:
        assert 0.8 <= float(confidence.value) <= 1 and confidence.datatype.value.endswith("#double")
        assert after.query(f"ASK {{ {subject} {evidence.value} {object} }}")


def test_a_second_run_supersedes_statements_in_its_scope_only(store, demo):
    before, kb = quads(store), kbsparql.connect(store, demo)
    first = kb.materialize()
    assert confidences(store) == sorted(statement.confidence for statement in first.statements)
    assert kb.materialize().statements == first.statements, "our own output was learned from"
    assert len(confidences(store)) == len(first.statements)
    borders = [statement for statement in first.statements if statement.predicate == ex("borders")]
    assert kb.materialize(1.0, predicates="ex:borders").superseded == len(borders) > 0
    assert len(confidences(store)) == len(first.statements) - len(borders)
    assert before < quads(store)


def test_a_dry_run_writes_nothing_and_tells_what_would_go(store, demo):
    kb = kbsparql.connect(store, demo)
    first = kb.materialize()
    before, dry = contents(store), kb.materialize(dry_run=True)
    assert dry.statements == first.statements and dry.superseded == len(first.statements) > 0
    assert contents(store) == before
    with pytest.raises(kbsparql.UsageError, match="not written"):
        kb.undo(dry)


def test_a_dry_run_checks_the_target_and_creates_nothing(cli, films_file, tmp_path):
    def dry_run(target, *options):
        return cli("materialize", FILMS, "--model", films_file, "--dry-run", "--into", target, *options)

    assert "would supersede 0" in dry_run(tmp_path).err and dry_run(tmp_path / "out.ttl").status == 0
    assert dry_run(tmp_path / "out.ttl", "--assert").fails_with("no named graphs")
    assert dry_run(tmp_path / "no/out.trig").fails_with("does not exist")
    assert not any(tmp_path.iterdir())


def test_a_complete_graph_gets_few_links_or_none():
    whole = [DEMO, DEMO_LEFT_OUT]
    assert len(kbsparql.connect(whole, kbsparql.train(whole, effort="quick")).materialize().statements) <= 2


def test_random_links_get_no_confidence():
    store = store_of(random_triples(0, entities=300, links=1500)[::2])
    assert kbsparql.connect(store, kbsparql.train(store, effort="quick")).materialize(0.5).statements == []


def test_files_go_to_standard_output_with_iris_that_depend_on_the_triple_alone(cli, demo_file):
    def statements(*options):
        written = ox.parse(cli("materialize", DEMO, "--model", demo_file, *options).out, ox.RdfFormat.TRIG)
        return {quad.subject for quad in written if quad.predicate == CONFIDENCE}

    assert set() < statements("--predicate", "ex:borders") < statements()


@pytest.mark.parametrize("name", ["out.trig", "out.nq.gz", "out.ttl", "out.jsonld", "out.rdf", "folder"])
def test_into_a_file_or_a_new_store(demo, tmp_path, name):
    target, kb = tmp_path / name, kbsparql.connect(DEMO, demo)
    if name == "folder":
        target.mkdir()
    for _ in range(2):
        run = kb.materialize(into=target)
    assert confidences(target) == sorted(statement.confidence for statement in run.statements) != []
    assert kbsparql.connect([DEMO, target], demo).materialize().statements == run.statements


@pytest.mark.parametrize(
    "text", ["<a:a> <a:b> <a:c> .", "not RDF", "# my notes", '<urn:kbsparql:statement:1> <a:note> "ok" .']
)
def test_a_foreign_file_is_never_overwritten(cli, films_file, tmp_path, text):
    target = tmp_path / "mine.ttl"
    target.write_text(text)
    assert cli("materialize", FILMS, "--model", films_file, "--into", target).fails_with("not overwritten")
    assert target.read_text() == text


def test_an_input_file_is_never_rewritten(cli, films_file, tmp_path):
    target = tmp_path / "out.trig"
    assert cli("materialize", FILMS, "--model", films_file, "--into", target).status == 0
    assert cli("materialize", FILMS, target, "--model", films_file, "--into", target).fails_with(
        "is a source"
    )


def test_a_locked_store_is_reported_before_training(cli, tmp_path):
    holder = loaded(FILMS, folder=tmp_path / "store")
    outcome = cli("materialize", tmp_path / "store")
    assert outcome.fails_with("open for writing elsewhere") and "trained" not in outcome.err
    assert len(holder) == len(triples_of(FILMS))


def test_links_about_blank_nodes_are_left_out_and_counted(cli, tmp_path):
    path = tmp_path / "films.ttl"
    path.write_text(FILMS.read_text().replace("ex:dern", "_:dern"))
    outcome = cli("materialize", path)
    assert "trained first" in outcome.err and "1 confident link(s) were left out" in outcome.err
    assert "kb:blankNodeCount 1 " in outcome.out and "rdf:subject" in outcome.out and "_:" not in outcome.out


def test_a_run_on_other_data_leaves_earlier_statements(store, demo):
    first = kbsparql.connect(store, demo).materialize()
    other = store_of([("Atlantis", "borders", "Lemuria")])
    second = kbsparql.connect(other, demo).materialize(into=store)
    assert second.superseded == 0 and len(confidences(store)) == len(first.statements) + len(
        second.statements
    )


def test_a_run_on_one_graph_leaves_the_statements_of_another(demo):
    store = ox.Store()
    for graph, files in ("a", [DEMO]), ("b", [DEMO, DEMO_LEFT_OUT]):
        for path in files:
            store.load(path=path, to_graph=ex(graph))
    first = kbsparql.connect(store, demo, graphs=ex("a")).materialize()
    second = kbsparql.connect(store, demo, graphs=ex("b")).materialize()
    assert len(confidences(store)) == len({s[:3] for s in first.statements + second.statements}) > 20
    assert kbsparql.connect(store, demo, graphs=ex("a")).materialize().superseded == len(first.statements)
    assert len(kbsparql.connect(store, demo).materialize().statements) == len(confidences(store)) < 5


def test_what_a_curator_added_to_a_statement_outlasts_it(demo):
    store = loaded(DEMO)
    kb = kbsparql.connect(store, demo)
    run = kb.materialize()
    statement = next(store.quads_for_pattern(None, CONFIDENCE, None)).subject
    notes = [
        ox.Quad(statement, ox.NamedNode(predicate), ex("Rejected"), run.iri)
        for predicate in (kbsparql.terms.TYPE, kbsparql.terms.PROV + "wasInvalidatedBy", EX + "note")
    ]
    store.extend(notes)
    assert kb.materialize().superseded == len(run.statements)
    assert all(note in store for note in notes)


@pytest.mark.parametrize(("name", "comment"), [("out.trig", "# checked"), ("out.rdf", "<!-- checked -->")])
def test_our_file_with_a_comment_is_not_overwritten(demo, tmp_path, name, comment):
    target, kb = tmp_path / name, kbsparql.connect(DEMO, demo)
    kb.materialize(into=target)
    target.write_text(target.read_text() + comment)
    with pytest.raises(kbsparql.WriteError, match="not overwritten"):
        kb.materialize(into=target)
    assert target.read_text().endswith(comment)


def test_a_failed_run_creates_no_store(cli, films_file, tmp_path):
    outcome = cli("materialize", FILMS, "--model", films_file, "--into", tmp_path, "--predicate", "nope")
    assert outcome.fails_with("nope") and not any(tmp_path.iterdir())


both = pytest.mark.parametrize("store", ["folder", "dataset"], indirect=True)


@both
def test_provenance(store, demo, demo_file, films, tmp_path):
    odd = tmp_path / 'a "}\\u0022 #.kbm'
    odd.write_bytes(demo_file.read_bytes())
    kb = kbsparql.connect(store, odd)
    kb.materialize()
    run = kb.materialize(0.85, predicates="ex:borders", limit=3)
    [row] = select(
        store,
        f"""SELECT ?file ?print ?training ?version ?source ?share ?least ?limit {{ GRAPH {run.iri} {{
            {run.iri} a prov:Activity ; prov:startedAtTime ?start ; prov:endedAtTime ?end ;
              kb:minConfidence ?least ; kb:limit ?limit ; prov:wasAssociatedWith/kb:version ?version ;
              prov:used [ kb:fileName ?file ; kb:fingerprint ?print ; kb:trainingOptions ?training ] ;
              prov:used/kb:location ?source ;
              kb:searched [ kb:forPredicate <{EX}borders> ; kb:missingShare ?share ]
            FILTER(?start < ?end) }} }}""",
    )
    file, fingerprint, training, version, source, *numbers = (term.value for term in row)
    share = next(row.missing_share for row in demo.info().predicates if row.predicate == ex("borders"))
    assert list(map(float, numbers)) == [share, 0.85, 3]
    assert (file, json.loads(training)["effort"], version[0].isdigit()) == (odd.name, "normal", True)
    assert source == ("the rdflib graph" if isinstance(store, rdflib.Graph) else store.as_uri())
    assert fingerprint == kbsparql.connect(DEMO, demo).materialize(1.0).origin.fingerprint
    assert fingerprint != kbsparql.connect(FILMS, films).materialize(1.0).origin.fingerprint


@both
def test_limits_keep_the_best_and_do_not_narrow_the_scope(store, demo, monkeypatch):
    kb = kbsparql.connect(store, demo)
    every = kb.materialize(0.05).statements
    firsts = [s for at, s in enumerate(every) if s.subject not in [other.subject for other in every[:at]]]
    assert kb.materialize(0.05, per_subject=1).statements == firsts != every
    explained, explain = [], missing.main_evidence
    monkeypatch.setattr(
        missing, "main_evidence", lambda *given: explained.extend(given[2]) or explain(*given)
    )
    run = kb.materialize(0.05, per_subject=1, limit=5)
    assert run.statements == firsts[:5] and run.superseded == len(firsts)
    assert len(confidences(store)) == len(explained) == 5


@pytest.mark.parametrize(("per_subject", "total"), [(2, None), (None, 30), (1, 10)])
def test_limits_hold_little_more_than_they_keep(monkeypatch, per_subject, total):
    random = np.random.default_rng(0)
    parts = [search.Found(random.integers(0, 20, (50, 3), np.int32), random.random(50)) for _ in range(100)]
    rows = sorted(((c, *t) for part in parts for t, c in zip(*part, strict=True)), reverse=True)
    best = [row for s in range(20) for row in [row for row in rows if row[1] == s][:per_subject]]
    held, ranked = [], search.Found.ranked
    monkeypatch.setattr(search.Found, "ranked", lambda parts: held.append(len(parts)) or ranked(parts))
    found = search.limited(iter(parts), per_subject, total)
    assert found.confidence.tolist() == sorted((row[0] for row in best), reverse=True)[:total]
    assert max(held) <= 3


@both
def test_a_subject_class_takes_in_subclasses_and_narrows_the_scope(store, demo):
    kb = kbsparql.connect(store, demo)
    every = kb.materialize(0.3).statements
    for name in "Person", "Place":
        members = {row[0] for row in kb.query(f"SELECT ?s {{ ?s a/rdfs:subClassOf* ex:{name} }}")}
        run = kb.materialize(0.3, subject_class=f"ex:{name}")
        assert [] != run.statements == [s for s in every if s.subject in members] != every
        assert run.superseded == len(run.statements) and len(confidences(store)) == len(every)
    assert not kb.query("ASK { ?s a ex:Place }")


def test_statements_about_an_entity_that_has_left_the_source_are_superseded(demo):
    store = loaded(DEMO)
    kb = kbsparql.connect(store, demo)
    first = kb.materialize()
    gone = first.statements[0].subject
    store.update(f"DELETE WHERE {{ {gone} ?p ?o }}; DELETE WHERE {{ ?s ?p {gone} }}")
    assert kb.materialize().superseded == len(first.statements)


@both
def test_a_reviewed_triple_is_not_proposed_again(store, demo):
    kb = kbsparql.connect(store, demo)
    good, bad, *_ = kb.materialize(asserted=True).statements
    kb.review(accept=good, reject=bad)
    assert kb.query(f"ASK {{ {good.subject} {good.predicate} {good.object} }}")
    kb.undo("latest")
    in_place, from_source, from_target = (
        kb.materialize(limit=5),
        kbsparql.connect(store, demo, graphs="default").materialize(limit=5, into=ox.Store()),
        kbsparql.connect(DEMO, demo).materialize(limit=5, into=store),
    )
    for run in in_place, from_source, from_target:
        assert len(run.statements) == 5 and not {good.id, bad.id} & {s.id for s in run.statements}


def test_the_commands_in_a_curators_order(cli, films_file, tmp_path):
    folder, as_json = tmp_path / "store", ("--format", "json")
    before = set(loaded(FILMS, folder=folder))
    arguments = "materialize", folder, "--model", films_file, "--min-confidence", 0.1, "--limit", 3
    first, second, _ = (line.split()[0] for line in cli(*arguments, "--dry-run").out.splitlines()[1:4])
    assert cli(*arguments, "--reification", "rdf12").status == 0
    assert "starred in" in cli("review", folder, "--accept", first, "--reject", second).out
    [run] = cli("runs", folder, *as_json).records()
    assert (run["statements"], run["open"], run["precision"]) == (3, 1, 0.5)
    rows = cli("runs", folder, run["id"], "--skip", 1, *as_json).records()
    assert [row["status"] for row in rows] == ["rejected", "open"]
    assert cli("undo", folder, "nope").fails_with("no run nope")
    assert cli("undo", folder, run["iri"], *as_json).records()[0]["removed"] == 3
    assert "precision 0.500" in cli("review", folder, "--list").err
    assert cli("review", folder).fails_with("--accept")
    assert cli("review", folder, "--reopen", first, "--reopen", second).status == 0
    assert contents(folder) == (before, set())


def test_looking_after_runs_creates_nothing_and_spares_a_users_file(cli, films, tmp_path):
    for path, cause in (tmp_path / "typo.trig", "no file"), (tmp_path, "not an Oxigraph store"):
        assert cli("runs", path).fails_with(cause) and cli("undo", path, "latest").fails_with(cause)
    assert not any(tmp_path.iterdir())
    mixed = tmp_path / "mixed.trig"
    mixed.write_text(FILMS.read_text() + kbsparql.connect(FILMS, films).materialize().trig())
    assert "current" in cli("runs", mixed).out and cli("undo", mixed, "latest").fails_with("not overwritten")


def test_looking_after_runs_does_not_load_numba(films, tmp_path):
    kbsparql.connect(FILMS, films).materialize(into=tmp_path)
    command = [sys.executable, "-X", "importtime", "-m", "kbsparql", "runs", tmp_path, "latest"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "jurassicPark" in done.stdout and "numba" not in done.stderr and "numpy" not in done.stderr
