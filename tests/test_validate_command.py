"""`validate`: what it takes as the change, what it counts, and how it reports."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pyoxigraph
import pytest
import rdflib
import yaml
from graphs import FILMS, ROOT
from pyoxigraph import BlankNode, NamedNode, Triple

import kbsparql
from kbsparql.api import connection

DEMO = ROOT / "fixtures/demo.ttl"
EX = "http://example.org/"
PREFIXES = f"""PREFIX ex: <{EX}> PREFIX rdfs: <{rdflib.RDFS}> PREFIX rdf: <{rdflib.RDF}>
PREFIX owl: <{rdflib.OWL}> PREFIX sh: <{rdflib.SH}>\n"""
TRUE = "ex:MarieCurie ex:nationality ex:Poland ."
WRONG = "ex:lem a ex:Writer ; ex:nationality ex:Poland . ex:Warsaw ex:bornIn ex:MarieCurie ."
WRONG_LINE = f"<{EX}Warsaw> <{EX}bornIn> <{EX}MarieCurie> ."
LITERAL, NEW_PREDICATE = "the value is a literal", "the model does not know the predicate"
HEADER = "# kbsparql baseline, format 1\n"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def validate(cli, demo_file):
    return lambda *options, source=DEMO: cli("validate", source, "--model", demo_file, "--jobs", 1, *options)


@pytest.fixture(scope="module")
def kb(demo):
    return kbsparql.connect(DEMO, demo, jobs=1)


def written(name, text):
    Path(name).write_text(PREFIXES * name.endswith(".ttl") + text, encoding="utf-8")
    return name


def demo_with(name, text, without=""):
    assert without in DEMO.read_text()
    return written(name, DEMO.read_text().replace(without, "") + text)


def failing(report):
    return [[report.label(term) for term in it.triple] for it in report.findings if it.fails]


def test_an_audit_accounts_for_every_triple(demo):
    source = demo_with("g.ttl", "ex:Poland ex:likes ex:Peru . [rdf:subject ex:Peru; rdf:object ex:Chile] .")
    report = kbsparql.validate(source, demo, jobs=1)
    assert report.passed and report.findings and report.unjudged[NEW_PREDICATE] == 1
    assert report.judged + sum(report.unjudged.values()) == len(rdflib.Graph().parse(source))
    strict = kbsparql.validate(source, demo, jobs=1, each=True, top=1)
    assert not strict.passed and len(failing(strict)) == report.doubtful


def test_a_change_has_the_p_value_that_sparql_gives(kb):
    [finding] = kb.validate([("ex:Poland", "ex:capital", "ex:MarieCurie")]).findings
    [row] = kb.query("SELECT (kb:pValue(ex:Poland, ex:capital, ex:MarieCurie) AS ?p) {}")
    assert finding.fails and finding.p_value == pytest.approx(float(row["p"].value))


def test_every_form_of_a_change_means_the_same(kb):
    ttl = written("c.ttl", WRONG + "ex:lem rdfs:label 'Lem' .")
    table = "ex:lem,a,Writer\nex:lem,nationality,Poland\nWarsaw,born in,Marie Curie\nex:lem,rdfs:label,Lem\n"
    store, graph = pyoxigraph.Store(), rdflib.Graph().parse(ttl)
    store.load(path=ttl)
    expected = kb.validate(ttl)
    assert (failing(expected), expected.judged) == ([["Warsaw", "born in", "Marie Curie"]], 3)
    assert expected.unjudged == {LITERAL: 1} and expected.label(NamedNode(EX + "lem")) == "Lem"
    rows = [line.split(",") for line in table.splitlines()]
    for change in written("c.csv", table), [ttl, "c.csv"], rows, store, list(store), graph, list(graph):
        assert kb.validate(change) == expected


def test_plain_ids_are_those_of_the_source():
    source = written("g.tsv", "".join(f"{i}\tin\t{i % 3 + 100}\n" for i in range(9)))
    assert kbsparql.validate(source, change=written("c.csv", "4,in,101\n")).unjudged == {}


def test_a_label_is_found_however_it_was_saved(kb):
    assert kb.validate([("Krako\u0301w", "in\u00a0country", "Poland")]) == kb.validate([])


def test_a_bad_row_is_named(validate):
    change = written("c.tsv", 'Poland\tborders\tPeru\n"x"@en\tborders\tPeru\n')
    assert validate("--change", change).fails_with("c.tsv, line 2")


def test_the_blank_nodes_of_a_document_are_its_own(demo):
    kb = kbsparql.connect(demo_with("g.ttl", "_:a ex:bornIn ex:Warsaw ."), demo, jobs=1)
    assert kb.validate(written("c.ttl", "_:a ex:bornIn ex:Warsaw .")).judged == 1
    assert (
        kb.validate([Triple(BlankNode("f0b0"), NamedNode(EX + "bornIn"), NamedNode(EX + "Warsaw"))]).judged
        == 0
    )


def test_nothing_is_trained_for_a_change_without_new_links(kb, cli, monkeypatch):
    kb.materialize(0.9, predicates="ex:nationality", into="ours.trig")
    monkeypatch.setattr(connection, "learn", None)
    for change in written("empty.ttl", ""), DEMO, "ours.trig":
        outcome = cli("validate", DEMO, "--change", change)
        assert (outcome.status, outcome.out) == (0, "Passed: nothing is new.\n")
    assert kbsparql.validate(DEMO, since=DEMO).passed
    no_links = "ex:Peru rdfs:label 'x' . ex:City rdfs:subClassOf [owl:onProperty ex:inCountry] ."
    report = kbsparql.validate(DEMO, change=written("c.ttl", no_links))
    assert report.passed and sorted(report.unjudged.values()) == [1, 2]


def test_a_corrected_value_is_no_second_value(demo):
    old = demo_with("old.ttl", "ex:Poland ex:capital ex:Lisbon .", without="ex:capital ex:Warsaw ;")
    corrected = kbsparql.validate(DEMO, demo, since=old, jobs=1, alpha=0.999)
    added = kbsparql.validate(old, demo, change=[("Poland", "capital", "Warsaw")], jobs=1, alpha=0.999)
    assert (corrected.judged, corrected.removed, added.removed) == (1, 1, 0)
    assert corrected.findings[0].p_value > added.findings[0].p_value


def test_since_learns_from_the_old_version(demo, cli, monkeypatch):
    learned = []
    monkeypatch.setattr(
        connection, "learn", lambda snapshot, *_, **__: learned.append(snapshot) or demo._learned()
    )
    outcome = cli("validate", demo_with("new.ttl", WRONG), "--since", DEMO, "--jobs", 1)
    assert outcome.status == 1 and "one is trained" in outcome.err
    assert [snapshot.names.has_entity("ex:lem") for snapshot in learned] == [False]


def test_a_model_that_was_trained_on_the_change_gets_a_warning(validate):
    old = demo_with("old.ttl", "", without="ex:capital ex:Warsaw ;")
    new = demo_with("new.ttl", TRUE)
    assert "trained on 1 of the change's 2 link(s)" in validate("--since", old, source=new).err
    assert "trained on" not in validate("--since", DEMO, source=new).err


def test_relative_iris_are_the_same_in_both_versions():
    new, old = (written(name, "<#a> <#knows> [<#knows> <b>] .") for name in ("new.ttl", "old.ttl"))
    report = kbsparql.validate(new, since=old)
    assert (report.judged, report.unjudged, report.removed) == (0, {}, 0)


def test_missing_values_are_about_the_change_and_do_not_fail(kb):
    change = written("c.ttl", "ex:olga a ex:Writer ; ex:bornIn ex:Warsaw ; ex:wroteIn ex:Polish .")
    report = kb.validate(change, missing=0.5)
    assert report.passed and not kb.validate(change).missing
    assert {(report.label(it.subject), report.label(it.object)) for it in report.missing} == {
        ("olga", "Poland")
    }
    assert len({it.subject for it in kb.validate(missing=True, top=0).missing}) > 5


def test_what_cannot_be_judged_does_not_pass(validate):
    assert validate(source=FILMS).fails_with("does not fit")
    assert validate("--change", written("c.ttl", "<a:Peru> <a:likes> <a:Chile> .")).fails_with(NEW_PREDICATE)
    new = validate("--change", written("c.ttl", "ex:Peru ex:likes ex:Chile ."))
    assert new.status == 0 and NEW_PREDICATE in new.out and "Passed" not in new.out
    assert validate("--change", "c.ttl", "--since", DEMO).fails_with("either")
    assert validate("--alpha", 1).fails_with("alpha")


def test_a_model_must_know_some_of_the_subjects(validate):
    ring = "".join(f"<a:{i}> ex:borders <a:{(i + 1) % 9}> ." for i in range(9))
    assert validate(source=written("g.ttl", ring)).fails_with("does not fit", "none of its 9")
    outcome = validate(source=written("g.ttl", ring + "ex:Peru ex:borders <a:0> ."))
    assert "Judged 10" in outcome.out and "only 1 of" in outcome.err
    assert "knows only" not in validate("--top", 0).err


def test_one_triple_is_not_taken_for_three_sources(kb):
    with pytest.raises(kbsparql.UsageError, match="single triple"):
        kb.validate(("Poland", "capital", "Warsaw"))


def test_every_format_has_the_verdict_and_the_counts(validate):
    label = r"=A1 <b> & ]]> \"x\" \u0001\u001b\uffff\n"
    change = written("c.ttl", f'{WRONG} ex:Warsaw rdfs:label "{label}" ; ex:likes ex:Peru .')
    shapes = written("s.ttl", "[] sh:targetNode ex:lem ; sh:property [sh:path ex:wroteIn ; sh:minCount 1] .")
    out = {}
    for format in "table", "json", "csv", "junit", "turtle":
        outcome = validate("--change", change, "--shapes", shapes, "--format", format)
        assert outcome.status == 1 and LITERAL in outcome.out and NEW_PREDICATE in outcome.out
        assert "wrote" in outcome.out and "Marie Curie" in outcome.out
        out[format] = outcome.out
    assert "\x1b" not in out["table"] and out["table"].splitlines()[-1].startswith("Failed: 1 triple")
    finding, shape, summary = map(json.loads, out["json"].splitlines())
    assert (finding["subject"], shape["focus"], summary["passed"]) == (EX + "Warsaw", EX + "lem", False)
    kinds = [row["kind"] for row in csv.DictReader(io.StringIO(out["csv"]))]
    assert kinds == ["finding", "shape", "unjudged", "unjudged", "summary"]
    [suite] = ElementTree.fromstring(out["junit"].encode())
    assert suite.get("failures") == suite.get("skipped") == "2" == str(len(suite.findall("*/failure")))
    assert suite[1].get("name").startswith('=A1 <b> & ]]> "x"')
    graph = rdflib.Graph().parse(data=out["turtle"])
    assert len(list(graph.subjects(rdflib.SH.resultSeverity, rdflib.SH.Violation))) == 2


def test_shapes_see_the_graph_as_it_will_be(kb):
    shapes = written(
        "s.ttl", "[] sh:targetNode ex:MarieCurie ; sh:property [sh:path ex:nationality ; sh:minCount 1] ."
    )
    assert not kb.validate([], shapes=shapes).passed
    assert kb.validate(written("c.ttl", TRUE), shapes=shapes).passed


def test_a_table_says_how_many_more_there_are(validate, kb):
    count = kb.validate(alpha=0.1, top=0).doubtful
    assert f"and {count - 20} more" in validate("--alpha", 0.1).out


def test_a_reader_that_stops_early_does_not_hide_a_failure(validate, monkeypatch):
    class Closed(io.StringIO):
        def write(self, _):
            raise BrokenPipeError

    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", Closed())
        assert validate("--change", written("c.ttl", WRONG)).status == 1


def test_a_baseline_keeps_what_people_wrote(validate):
    options = "--change", written("c.ttl", WRONG), "--baseline", "b.nt"
    assert validate(*options).fails_with("b.nt", "--update-baseline")
    last, first = ["# asked Ann", "<z:a> <z:b> <z:c> . # really"], ["<a:a> <a:b> 'x' .".replace("'", '"')]
    top = [HEADER.strip(), "# Ours.", ""]
    Path("b.nt").write_bytes("\r\n".join([*top, *last, *first, "# the end"]).encode())
    assert validate(*options).status == 1
    assert validate(*options, "--update-baseline").status == 0
    lines = [*top, *first, WRONG_LINE + " # Warsaw — born in — Marie Curie", *last, "# the end", ""]
    assert Path("b.nt").read_bytes().decode().split("\r\n") == lines
    outcome = validate(*options)
    assert outcome.status == 0 and "1 more that the baseline accepts" in outcome.out
    assert (
        "line 4 is stale" in outcome.err and "line 7 is stale" in outcome.err and "line 5" not in outcome.err
    )


def test_an_audit_tells_entries_that_are_no_longer_needed(kb):
    assert kb.validate(each=True, baseline="b.nt", update_baseline=True).passed
    with Path("b.nt").open("a") as file:
        file.write(f"<{EX}Warsaw> <{EX}inCountry> <{EX}Poland> .\n")
    report = kb.validate(each=True, baseline="b.nt")
    assert report.passed and report.excepted and [it.reason for it in report.stale] == ["it is not doubtful"]


def test_blank_nodes_are_accepted_only_by_hand(validate):
    change = written("c.ttl", "[] ex:bornIn ex:MarieCurie .")
    options = "--change", change, "--each", "--alpha", 0.2, "--baseline", "b.nt"
    line = WRONG_LINE.replace(f"<{EX}Warsaw>", "_:any")
    outcome = validate(*options, "--update-baseline")
    assert outcome.status == 1 and line in outcome.err and "_:" not in Path("b.nt").read_text()
    written("b.nt", HEADER + line)
    assert validate(*options).status == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (WRONG_LINE, "no baseline"),
        (HEADER.replace("1", "2"), "Upgrade"),
        (HEADER + "<<<<<<< HEAD", "line 2"),
        (HEADER + "_:b0 <a:b> <a:c> .", "_:any"),
    ],
)
def test_a_file_that_is_no_sound_baseline_is_left_alone(validate, text, words):
    assert validate("--baseline", written("b.nt", text), "--update-baseline").fails_with(words)
    assert Path("b.nt").read_text() == text


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True)


@pytest.fixture
def repository(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "PRE_COMMIT"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init")
    git("config", "user.name", "Ann")
    git("config", "user.email", "ann@example.org")
    Path("data").mkdir()
    demo_with("data/a.ttl", "<#me> ex:bornIn ex:Warsaw ; ex:nationality ex:Poland .")
    git("add", ".")


def test_versions_come_from_git(repository, demo, monkeypatch):
    def counts(pattern="data", **options):
        report = kbsparql.validate(pattern, demo, jobs=1, top=0, **options)
        return report.judged, report.removed, report.passed

    assert counts(staged=True)[0] > 900  # the first commit is audited
    written("data/b é.ttl", TRUE + "[] a ex:Writer ; ex:bornIn ex:Warsaw .")
    written("data/README.md", "No graph.")
    git("add", ".")
    git("commit", "-m", "First")
    git("mv", "data/b é.ttl", "data/0.ttl")
    written("data/c.ttl", WRONG)
    assert counts(staged=True) == (0, 0, True)
    assert counts(since_commit="HEAD") == (3, 0, False)
    git("add", ".")
    git("rm", "-f", "data/0.ttl")
    written("data/c.ttl", "")
    monkeypatch.chdir("data")
    assert counts("*.ttl", staged=True) == (3, 3, False)
    with pytest.raises(kbsparql.SourceError, match="matches"):
        counts("*.nt", staged=True)
    with pytest.raises(kbsparql.SourceError, match="no commit main~9"):
        counts(".", since_commit="main~9")


def test_the_hook_refuses_a_commit(repository, demo_file):
    git("commit", "-m", "First")
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    # As the manifest has it, but with the kbsparql under test in place of a new installation.
    hook |= {"language": "system", "entry": f"{sys.executable} -m {hook['entry']} --model {demo_file}"}
    written(".pre-commit-config.yaml", yaml.dump({"repos": [{"repo": "local", "hooks": [hook]}]}))
    written("data/c.ttl", WRONG)
    git("add", ".")
    places = {"PRE_COMMIT_HOME": str(Path(".git/pre-commit").resolve()), "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-m", "pre_commit", "run"], env=os.environ | places, capture_output=True, text=True
    )
    assert done.returncode == 1 and "Failed: 1 triple(s)" in done.stdout, done.stdout + done.stderr
