"""Writing predictions back."""

import resource
import subprocess
import sys

import pyoxigraph as ox
import pytest
import rdflib
from graphs import DEMO, DEMO_LEFT_OUT, EX, FILMS, ROOT, ex, loaded, random_triples, store_of, triples_of

import kbsparql
from kbsparql.store.opening import open_store

READ = (ROOT / "queries/read-predictions.rq").read_text()
CONFIDENCE = ox.NamedNode("urn:kbsparql:confidence")


def quads(source):
    return set(open_store(source).quads())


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


def test_a_store_gets_the_links_back_and_keeps_what_it_had(cli, tmp_path):
    folder = tmp_path / "store"
    before = set(loaded(DEMO, folder=folder))
    outcome = cli("materialize", folder)
    assert (outcome.status, outcome.out) == (0, "") and "trained first" in outcome.err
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


def test_a_second_run_replaces_statements_in_its_scope_only(store, demo):
    before, kb = quads(store), kbsparql.connect(store, demo)
    first = kb.materialize()
    assert confidences(store) == sorted(statement.confidence for statement in first.statements)
    assert kb.materialize().statements == first.statements, "our own output was learned from"
    assert len(confidences(store)) == len(first.statements)
    borders = [statement for statement in first.statements if statement.predicate == ex("borders")]
    assert kb.materialize(1.0, predicates="ex:borders").replaced == len(borders) > 0
    assert len(confidences(store)) == len(first.statements) - len(borders)
    assert before < quads(store)


def test_a_dry_run_writes_nothing(store, demo):
    before = quads(store)
    assert kbsparql.connect(store, demo).materialize(dry_run=True).statements
    assert quads(store) == before


def test_a_complete_graph_gets_few_links_or_none():
    assert len(kbsparql.connect([DEMO, DEMO_LEFT_OUT]).materialize().statements) <= 2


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


def test_a_failed_write_leaves_the_file_as_it_was(demo, demo_file, tmp_path):
    target = tmp_path / "out.nq"
    kbsparql.connect(DEMO, demo).materialize(into=target)
    before = target.read_bytes()
    done = subprocess.run(
        [sys.executable, "-m", "kbsparql", "materialize", DEMO, "--model", demo_file, "--into", target],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and f"Cannot write {target}" in done.stderr
    assert target.read_bytes() == before and list(tmp_path.iterdir()) == [target]


def test_a_failed_write_leaves_an_rdflib_graph_as_it_was(demo):
    class Failing(rdflib.Graph):
        allowed = None

        def add(self, triple):
            if self.allowed is not None:
                self.allowed -= 1
                if self.allowed == 0:
                    raise OSError("disk full")
            return super().add(triple)

    graph = Failing().parse(DEMO)
    kb = kbsparql.connect(graph, demo)
    kb.materialize()
    before, graph.allowed = set(graph), 20
    with pytest.raises(kbsparql.WriteError, match="disk full"):
        kb.materialize()
    assert set(graph) == before


def test_links_about_blank_nodes_are_left_out_and_counted(films, tmp_path):
    path = tmp_path / "films.ttl"
    path.write_text(FILMS.read_text().replace("ex:dern", "_:dern"))
    run = kbsparql.connect(path).materialize()
    assert run.about_blank_nodes == 1
    assert run.statements and all(statement.subject.value.startswith(EX) for statement in run.statements)


def test_a_run_on_other_data_leaves_earlier_statements(store, demo):
    first = kbsparql.connect(store, demo).materialize()
    other = store_of([("Atlantis", "borders", "Lemuria")])
    second = kbsparql.connect(other, demo).materialize(into=store)
    assert second.replaced == 0 and len(confidences(store)) == len(first.statements) + len(second.statements)


def test_a_run_on_one_graph_leaves_the_statements_of_another(demo):
    store = ox.Store()
    for graph, files in ("a", [DEMO]), ("b", [DEMO, DEMO_LEFT_OUT]):
        for path in files:
            store.load(path=path, to_graph=ex(graph))
    first = kbsparql.connect(store, demo, graphs=ex("a")).materialize()
    second = kbsparql.connect(store, demo, graphs=ex("b")).materialize()
    assert len(confidences(store)) == len({s[:3] for s in first.statements + second.statements}) > 20
    assert kbsparql.connect(store, demo, graphs=ex("a")).materialize().replaced == len(first.statements)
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
    assert kb.materialize().replaced == len(run.statements)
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
