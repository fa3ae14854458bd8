"""kb:minPValue in the user's own pySHACL call, with and without kbsparql."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyoxigraph as ox
import pyshacl
import pytest
import rdflib
from click.testing import CliRunner
from graphs import DEMO, FILMS, ROOT, ex, loaded
from pyshacl.errors import ReportableRuntimeError
from rdflib import SH
from shacl_graphs import DEMO_SHAPES, EX, KB, demo_graph, for_cities, on_country, parsed

import kbsparql
from benchmarks import shapes as benchmark
from kbsparql import terms
from kbsparql.shacl.data_graph import difference
from kbsparql.shacl.judging import BatchChecker
from kbsparql.shacl.vocabulary import DECLARATION
from kbsparql.tasks.validate import Checker

WRONG = EX.Lisbon, EX.inCountry, EX.FernandoPessoa


def triple(*nodes):
    return ox.Triple(*map(terms.from_rdflib, nodes))


def validated(model, data, shapes, **options):
    """Whether it conforms, and the results of our component by focus node and value."""
    with model.register_shapes():
        conforms, report, _ = pyshacl.validate(data, shacl_graph=shapes, **options)
    ours = report.subjects(SH.sourceConstraintComponent, KB.PlausibilityConstraintComponent)
    results = [dict(report.predicate_objects(node)) for node in ours]
    return conforms, {(result[SH.focusNode], result[SH.value]): result for result in results}


@pytest.fixture
def batches(monkeypatch):
    seen, real = [], BatchChecker.objections
    monkeypatch.setattr(BatchChecker, "objections", lambda it, asked: seen.append(asked) or real(it, asked))
    return seen


def test_true_values_conform_and_a_gross_error_is_explained(demo):
    shapes = for_cities(on_country())
    assert validated(demo, demo_graph(), shapes) == (True, {})
    conforms, results = validated(demo, demo_graph(WRONG), shapes)
    assert not conforms and list(results) == [WRONG[::2]]
    [result], checker = results.values(), Checker(demo._state())
    checker.apply([triple(*WRONG)], [triple(*WRONG[:2], EX.Portugal)])
    assert result[KB.pValue].value == checker.p_values([triple(*WRONG)])[0]
    assert (result[SH.resultSeverity], result[KB.expected]) == (SH.Violation, EX.Portugal)
    for part in f"p-value {result[KB.pValue].value:.2g}", "Expected object: Portugal", "does not fit":
        assert part in result[SH.resultMessage]


def test_without_whole_run_each_value_at_or_under_the_limit_fails(demo):
    data = demo_graph()
    pairs = list(data.subject_objects(EX.inCountry))
    p_values = Checker(demo._state()).p_values([triple(s, EX.inCountry, o) for s, o in pairs])
    limit = float(sorted(p_values)[10])
    under = {pair for pair, p_value in zip(pairs, p_values, strict=True) if p_value <= limit}
    assert set(validated(demo, data, for_cities(on_country(f"kb:minPValue {limit:.17e}")))[1]) == under
    whole = for_cities(on_country(f"kb:minPValue {limit:.17e} ; kb:wholeRun true"))
    assert set(validated(demo, data, whole)[1]) < under


def test_nested_and_inverse_shapes_share_one_batch(demo, batches):
    inverse = on_country(path="[ sh:inversePath ex:inCountry ]")
    shapes = for_cities(f"sh:node [ sh:or ( [ {on_country()} ] [ sh:class ex:Country ] ) ]")
    shapes += parsed(f"[] sh:targetObjectsOf ex:inCountry ; {inverse} .")
    data = demo_graph(WRONG)
    conforms, results = validated(demo, data, shapes)
    assert not conforms and list(results) == [(EX.FernandoPessoa, EX.Lisbon)]
    [[asked]] = [batch.values() for batch in batches]
    assert asked == {triple(*it) for it in data.triples((None, EX.inCountry, None))}


def test_a_recursive_shape_ends(demo):
    shapes = parsed(
        f"{DECLARATION} ex:Near sh:path ex:borders ; kb:minPValue 0.99 ; sh:property ex:Near . "
        "ex:Near sh:targetNode ex:Ireland ."
    )
    data = parsed("ex:Ireland ex:borders ex:Peru . ex:Peru ex:borders ex:Japan .")
    assert set(validated(demo, data, shapes)[1]) == {(EX.Ireland, EX.Peru), (EX.Peru, EX.Japan)}


@pytest.mark.parametrize("options", [{}, {"use_shapes": [str(EX.Shape)]}])
def test_only_the_chosen_focus_nodes_are_judged(demo, batches, options):
    assert validated(demo, demo_graph(WRONG), for_cities(on_country()), focus_nodes=[EX.Lima], **options)[0]
    assert list(batches[0].values()) == [{triple(EX.Lima, EX.inCountry, EX.Peru)}]


@pytest.mark.parametrize("options", [{"advanced": True, "inference": "rdfs"}, {"meta_shacl": True}])
def test_other_options_of_pyshacl_work(demo, options):
    data = parsed("ex:Cusco a ex:City ; ex:inCountry ex:Lima .")
    shapes = for_cities(on_country("kb:minPValue 0.1"))
    assert list(validated(demo, data, shapes, **options)[1]) == [(EX.Cusco, EX.Lima)]


def test_a_fragment_with_new_entities_is_judged_as_an_addition(demo):
    data = parsed(
        "ex:Cusco a ex:City ; ex:inCountry ex:Peru . [] ex:bornIn ex:Cusco ; ex:nationality ex:Peru . "
        "ex:Braga a ex:City ; ex:inCountry ex:FernandoPessoa ."
    )
    added, removed = difference(demo._state(), data)
    assert (set(added), removed) == ({triple(*it) for it in data}, [])
    shapes = for_cities(on_country("kb:minPValue 0.1"))
    assert list(validated(demo, data, shapes)[1]) == [(EX.Braga, EX.FernandoPessoa)]


def test_an_oxigraph_store_is_a_data_graph(demo):
    store = loaded(DEMO)
    store.add(ox.Quad(*triple(*WRONG), ex("graph")))
    assert list(validated(demo, store, for_cities(on_country()))[1]) == [WRONG[::2]]


def test_our_own_predictions_are_no_evidence(demo):
    data = rdflib.Dataset(default_union=True)
    data.parse(DEMO)
    data.add((*WRONG, KB.predictions))
    assert difference(demo._state(), data) == ([], [])
    merged = demo_graph()
    assert kbsparql.connect(merged, demo).materialize(0.5, predicates=ex("inCountry")).statements
    assert difference(demo._state(), merged) == ([], [])


@pytest.mark.parametrize(
    ("predicate", "value", "reason"),
    [
        (EX.twin, EX.Lima, "does not know the predicate"),
        (EX.inCountry, rdflib.Literal("Portugal"), "is a literal"),
        (EX.inCountry, rdflib.URIRef("no iri"), "not valid RDF"),
    ],
)
def test_a_value_that_cannot_be_judged_is_a_warning(demo, predicate, value, reason):
    data, shapes = parsed("ex:Lisbon a ex:City ."), for_cities(on_country(path=predicate.n3()))
    data.add((EX.Lisbon, predicate, value))
    for allowed in False, True:
        conforms, results = validated(demo, data, shapes, allow_warnings=allowed)
        [result] = results.values()
        assert (conforms, result[SH.resultSeverity]) == (allowed, SH.Warning)
        assert reason in result[SH.resultMessage] and reason in result[KB.reason]


def test_allowing_warnings_allows_no_violation(demo):
    data = demo_graph(WRONG)
    assert not validated(demo, data, for_cities(on_country()), allow_warnings=True)[0]
    mild = for_cities(on_country("kb:minPValue 0.01 ; sh:severity sh:Warning"))
    conforms, results = validated(demo, data, mild, allow_warnings=True)
    assert conforms and results[WRONG[::2]][SH.resultSeverity] == SH.Warning


@pytest.mark.parametrize(
    ("constraint", "words"),
    [
        (on_country(path="( ex:inCountry ex:borders )"), "must be a predicate"),
        (on_country(path="[ sh:inversePath [ sh:oneOrMorePath ex:borders ] ]"), "must be a predicate"),
        ("kb:minPValue 0.01", "must be a predicate"),
        *((on_country(f"kb:minPValue {it}"), "between 0 and 1") for it in ("0.0", "5", '"0.1"', "0.1, 0.2")),
        (on_country("kb:wholeRun true"), "needs one kb:minPValue"),
        (on_country('kb:minPValue 0.1 ; kb:wholeRun "yes"'), "true or false"),
        (on_country("kb:minPvalue 0.01"), "nothing checks"),
        (on_country("ex:minPValue 0.01"), "nothing checks"),
        (f"sh:not [ sh:node [ {on_country()} ] ]", "under sh:not"),
        (f"sh:xone ( [ {on_country()} ] [ sh:class ex:City ] )", "under sh:xone"),
        (on_country(f"sh:qualifiedValueShape [ {on_country()} ] ; sh:qualifiedMaxCount 0"), "qualifiedMax"),
    ],
)
def test_shapes_that_cannot_be_checked_are_refused_even_without_data(demo, constraint, words):
    with pytest.raises(kbsparql.UsageError, match=words):
        validated(demo, rdflib.Graph(), for_cities(constraint))


@pytest.mark.parametrize("declaration", ["", DECLARATION.replace("path kb:minPValue", "path ex:other")])
def test_a_form_that_would_pass_elsewhere_is_refused(demo, declaration):
    data, shapes = parsed("ex:Lima a ex:City ; ex:inCountry ex:Lima ."), for_cities(on_country(), declaration)
    assert pyshacl.validate(data, shacl_graph=shapes)[0]
    with pytest.raises(kbsparql.UsageError) as refusal:
        validated(demo, data, shapes)
    assert DECLARATION in str(refusal.value)


@pytest.mark.parametrize(
    ("start", "status"),
    [
        (["-m", "pyshacl"], 2),
        (["-c", "import pyshacl, sys; pyshacl.validate(sys.argv[3], shacl_graph=sys.argv[2])"], 1),
    ],
    ids=["command", "call"],
)
def test_stock_pyshacl_fails_loudly(start, status):
    done = subprocess.run([sys.executable, *start, "-s", DEMO_SHAPES, DEMO], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, "")
    assert "Cannot get a local name for urn:kbsparql:minPValue" in done.stderr


def test_an_engine_that_can_name_the_parameter_rejects_true_values():
    shapes = rdflib.Graph().parse(data=DEMO_SHAPES.read_text().replace(terms.KB, "http://example.org/kb#"))
    conforms, _, text = pyshacl.validate(
        parsed("ex:Lima a ex:City ; ex:inCountry ex:Peru ."), shacl_graph=shapes
    )
    assert not conforms and "kb:minPValue needs kbsparql" in text


def test_the_component_is_there_only_while_and_where_it_is_registered(demo):
    data, shapes = parsed("ex:Lima a ex:City ; ex:inCountry ex:Peru ."), for_cities(on_country())

    def conforms():
        with suppress(ReportableRuntimeError):
            return pyshacl.validate(data, shacl_graph=shapes)[0]

    with ThreadPoolExecutor(1) as other:
        with demo.register_shapes():
            assert conforms() and other.submit(conforms).result()
        with demo.register_shapes(this_thread=True), demo.register_functions():
            assert conforms() and not other.submit(conforms).result()
    with demo.register_functions():
        assert not conforms()


def test_the_manual_shows_the_declaration():
    shapes = DEMO_SHAPES.read_text().partition("\n")[2]
    assert DECLARATION in shapes and shapes in (ROOT / "docs/shacl.md").read_text()


def test_the_benchmark_finds_both_constraints_in_agreement(films_file):
    options = ["--model", str(films_file), "--predicates", "1", "--rounds", "1"]
    outcome = CliRunner().invoke(benchmark.main, [str(FILMS), *options], catch_exceptions=False)
    assert outcome.exit_code == 0 and len(outcome.output.splitlines()) == 3
