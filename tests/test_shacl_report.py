"""The sh:ValidationReport, and the user's shapes in it."""

import subprocess
import sys
from dataclasses import replace
from importlib.resources import files

import pyoxigraph as ox
import pyshacl
import pytest
import rdflib
from graphs import DEMO, ex
from rdflib import RDF, RDFS, SH
from shacl_graphs import DEMO_SHAPES, EX, KB, PREFIXES, for_cities, on_country, parsed

import kbsparql
from kbsparql.shacl.report import turtle
from kbsparql.shacl.shapes import run_shapes
from kbsparql.store.source import Source
from kbsparql.tasks.findings import Validation
from kbsparql.tasks.statement import Statement
from kbsparql.tasks.validate import Checker, Standard

WRONG = ox.Triple(ex("Lisbon"), ex("inCountry"), ex("FernandoPessoa"))
MISSING = Statement(ex("Portugal"), ex("borders"), ex("Spain"), 0.9, f"^{ex('borders')}")
NOTHING = Validation(0.01, 0, {}, 0, 0, [])

# Section 3.6 of the SHACL Recommendation. The W3C's own shapes cover only shapes graphs.
WELL_FORMED = """
[] sh:targetClass sh:ValidationReport ;
    sh:property [ sh:path sh:conforms ; sh:minCount 1 ; sh:maxCount 1 ; sh:in ( true false ) ] ,
                [ sh:path sh:result ; sh:class sh:ValidationResult ] ;
    sh:xone ( [ sh:path sh:conforms ; sh:hasValue true ] [ sh:path sh:result ; sh:minCount 1 ] ) .
[] sh:targetClass sh:ValidationResult ;
    sh:property [ sh:path sh:focusNode ; sh:minCount 1 ; sh:maxCount 1 ] ,
                [ sh:path sh:resultSeverity ; sh:minCount 1 ; sh:maxCount 1 ; sh:nodeKind sh:IRI ] ,
                [ sh:path sh:sourceConstraintComponent ; sh:minCount 1 ; sh:maxCount 1 ] ,
                [ sh:path sh:resultPath ; sh:maxCount 1 ] , [ sh:path sh:value ; sh:maxCount 1 ] ,
                [ sh:path sh:sourceShape ; sh:maxCount 1 ] ,
                [ sh:path sh:resultMessage ; sh:nodeKind sh:Literal ] .
"""


def read(text):
    graph = rdflib.Graph().parse(data=text)
    conforms, _, faults = pyshacl.validate(graph, shacl_graph=parsed(WELL_FORMED))
    assert conforms, faults
    [root] = graph.subjects(RDF.type, SH.ValidationReport)
    return graph, graph.resource(root)


@pytest.fixture(scope="module")
def validation(demo):
    unknown = ox.Triple(ex("Lisbon"), ex("twin"), ex("Lima"))
    return Checker(demo._state()).check([WRONG, unknown], [], Standard())


@pytest.fixture
def run(demo):
    def call(shapes, *more):
        quads = [*Source(DEMO).facts(), *(ox.Quad(*triple, ex("graph")) for triple in more)]
        return run_shapes(quads, shapes, demo._state(), demo.names)

    return call


def test_a_report_holds_findings_shapes_and_missing_values(demo, validation, run):
    graph, report = read(turtle(validation, demo.names, run(DEMO_SHAPES, WRONG), [MISSING]))
    counts = [report.value(KB[name]).value for name in ("passed", "judgedCount", "unjudgedCount")]
    assert counts == [False, 1, 1] and "predicate" in report.value(KB.unjudged / KB.reason)
    assert sorted(graph.objects(None, SH.resultSeverity)) == [SH.Info, *3 * [SH.Violation]]
    [finding], result = validation.findings, graph.value(None, KB.rank, rdflib.Literal(1))
    said = dict(graph.predicate_objects(result))
    assert [str(said[name]) for name in (SH.focusNode, SH.resultPath, SH.value)] == [it.value for it in WRONG]
    assert (said[KB.pValue].value, str(said[KB.expected])) == (finding.p_value, finding.expected[0].value)
    assert set(map(str, graph.objects(result, KB.evidence))) == {it.path for it in finding.evidence} != set()
    missing = graph.value(None, SH.resultSeverity, SH.Info)
    assert (graph.value(missing, KB.expected), graph.value(missing, SH.value)) == (EX.Spain, None)

    w3c = rdflib.Graph().parse(data=(files("pyshacl") / "assets/shacl.ttl").read_text(encoding="utf-8"))
    used = {term for triple in graph for term in triple if isinstance(term, rdflib.URIRef)}
    assert all((term, RDFS.isDefinedBy, None) in w3c for term in used if term.startswith(str(SH)))


def test_conformance_follows_shacl_and_the_verdict_stands_beside_it(demo, validation, run):
    def verdicts(*arguments):
        report = read(turtle(arguments[0], demo.names, *arguments[1:]))[1]
        return report.value(SH.conforms).value, report.value(KB.passed).value

    mild = replace(validation, findings=[validation.findings[0]._replace(fails=False)])
    assert verdicts(NOTHING, run(DEMO_SHAPES)) == (True, True)
    assert verdicts(mild) == verdicts(NOTHING, None, [MISSING]) == (False, True)
    assert verdicts(NOTHING, run(for_cities("sh:class ex:Country ; sh:severity sh:Warning"))) == (False, True)
    assert verdicts(NOTHING, run(DEMO_SHAPES, WRONG)) == verdicts(validation) == (False, False)


def test_text_stays_text(demo, validation):
    text = '""" . \\ \n <a> {$this}'
    finding = validation.findings[0]._replace(subject=ox.BlankNode(), object=ox.Literal(text), reason=text)
    graph = read(turtle(replace(validation, findings=[finding]), demo.names))[0]
    assert str(next(graph.objects(None, SH.value))) == text in next(graph.objects(None, SH.resultMessage))


def test_the_report_imports_no_shacl_engine():
    code = "import sys, kbsparql.shacl.report; sys.exit(bool({'rdflib', 'pyshacl'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_results_are_records(demo, run):
    shapes = parsed(
        "[] sh:targetNode ex:Lisbon ; sh:severity sh:Info ; sh:class ex:Country ; sh:message 'Odd' ; "
        + on_country("sh:hasValue ex:Peru", "( ex:inCountry ex:borders )")
        + " ."
    )
    report = run(shapes)
    path, node = report.results
    assert (path.focus, path.path, path.fails) == (ex("Lisbon"), f"{ex('inCountry')} / {ex('borders')}", True)
    assert (node.path, node.value, node.message, node.fails) == (None, ex("Lisbon"), "Odd", False)
    graph = read(turtle(NOTHING, demo.names, report))[0]
    assert list(graph.items(next(graph.objects(None, SH.resultPath)))) == [EX.inCountry, EX.borders]


def test_sparql_targets_and_functions_run(run):
    report = run(
        parsed("""[] sh:target [ a sh:SPARQLTarget ; sh:select "SELECT ?this { ?this a ex:City }" ] ;
            sh:sparql [ sh:select '''SELECT $this ?value { $this ex:inCountry ?value
                FILTER(kb:pValue($this, ex:inCountry, ?value) < 0.01) }''' ] ."""),
        WRONG,
    )
    assert (WRONG.subject, WRONG.object) in [(result.focus, result.value) for result in report.results]
    assert len(report.results) < 10


def test_imports_are_not_followed(run, tmp_path, caplog):
    (other := tmp_path / "other.ttl").write_text(
        PREFIXES + "[] sh:targetNode ex:Lima ; sh:class ex:Country ."
    )
    shapes = for_cities(f"sh:class ex:City . [] <{rdflib.OWL.imports}> <{other.as_uri()}>")
    assert run(shapes).conforms and "is not fetched" in caplog.text


@pytest.mark.parametrize(
    ("constraint", "words"),
    [
        ("sh:sparql [ sh:select 'SELECT $this FROM <{file}> {{ $this ?p ?o }}' ]", "has FROM"),
        (
            "sh:sparql [ sh:select 'SELECT $this {{ FILTER NOT EXISTS {{ SERVICE?x {{}} }} }}' ]",
            "has SERVICE",
        ),
        ("sh:rule [ a sh:SPARQLRule ; sh:construct 'CONSTRUCT {{}} FROM <{file}> {{}}' ]", "has FROM"),
        ("sh:js [ sh:jsFunctionName 'f' ]", "SHACL-JS"),
        ("sh:sparql [ sh:select 'SELECT $this {{ VALUES ?a {{ 1 }} }}' ]", "must not contain a VALUES"),
        ("sh:sparql [ sh:select 'SELECT $this {{ $this no:p ?o }}' ]", "malformed"),
        ("sh:sparql [ sh:select 'SELECT $this {{ FILTER(kb:pvalue($this)) }}' ]", "no function kb:pvalue"),
        ("sh:property [ sh:path ex:inCountry ; sh:minCount 'a' ]", "cannot be run"),
        ("sh:pattern '('", "cannot be run"),
    ],
)
def test_a_bad_shape_is_one_error(run, constraint, words, capfd):
    with pytest.raises(kbsparql.KbsparqlError, match=words):
        run(for_cities(constraint.format(file=DEMO.as_uri())))
    assert capfd.readouterr() == ("", "")


def test_a_bad_file_is_an_error(run, tmp_path):
    (broken := tmp_path / "broken.ttl").write_text("<a> <b>")
    faults = {broken: "line 1", tmp_path / "no.ttl": "no file", DEMO: "has a target", 5: "local RDF file"}
    for shapes, words in faults.items():
        with pytest.raises(kbsparql.KbsparqlError, match=words):
            run(shapes)
