"""What users deny, and what their ontology forbids."""

import numpy as np
import pyoxigraph as ox
import pytest
from graphs import EX, RDF_TYPE, ex, nodes, store_of

import kbsparql

PREFIXES = f"""@prefix : <{EX}> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
    @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ."""
PEOPLE = 600


def office():
    """People like the towns that they live in and work in, and a tenth of that is missing."""
    random = np.random.default_rng(0)
    homes, offices = random.integers(40, size=(2, PEOPLE)) + np.array([[0], [40]])
    stated, missing = [], {"livesIn": [], "worksIn": []}
    for i in range(PEOPLE):
        stated += [(f"p{i}", RDF_TYPE, "Person"), (f"p{i}", "knows", f"p{(7 * i + 1) % PEOPLE}")]
        for predicate, town in ("livesIn", homes[i]), ("worksIn", offices[i]):
            stated.append((f"p{i}", predicate, f"t{town}"))
            (missing[predicate] if random.random() < 0.1 else stated).append((f"p{i}", "likes", f"t{town}"))
    return stated + [(f"t{i}", RDF_TYPE, "Town") for i in range(80)], missing


STATED, MISSING = office()
# The person also likes the other town, which is stated.
GAP = next(t for t in MISSING["livesIn"] if t[0] not in {s for s, _, _ in MISSING["worksIn"]})


@pytest.fixture(scope="module")
def model():
    return kbsparql.train(store_of(STATED), effort="quick")


def store_with(turtle=""):
    store = store_of(STATED)
    store.load(PREFIXES + turtle, ox.RdfFormat.TURTLE)
    return store


@pytest.mark.parametrize(
    ("turtle", "reason"),
    [
        (":likes a owl:FunctionalProperty .", "functional"),
        (":likes a owl:InverseFunctionalProperty .", "functional"),
        (":likes rdfs:subPropertyOf :has . :has a owl:FunctionalProperty .", "functional"),
        (":likedBy owl:inverseOf :likes ; a owl:InverseFunctionalProperty .", "functional"),
        (":likes rdfs:range :Food . :Food owl:disjointWith :Town .", "disjoint"),
        (":likes rdfs:domain :Cat . :Cat rdfs:subClassOf :Pet . :Person owl:disjointWith :Pet .", "disjoint"),
        (
            ":likes rdfs:range :Food . [] a owl:AllDisjointClasses ; owl:members (:Cat :Food :Town) .",
            "disjoint",
        ),
        (
            f"[] a owl:NegativePropertyAssertion ; owl:sourceIndividual :{GAP[0]} ; "
            f"owl:assertionProperty :likes ; owl:targetIndividual :{GAP[2]} .",
            "false",
        ),
    ],
)
def test_a_sure_prediction_gives_way_to_a_declaration(model, turtle, reason):
    (gap,) = nodes([GAP])
    kb = kbsparql.connect(store_with(turtle), model)
    assert model.score([gap])[0] > 0.7 and kb.score([gap])[0] == 0
    assert reason in kb.explain(*gap).ruled_out
    assert gap not in [row[:3] for row in kb.predict(*gap[:2], top=200)]
    assert gap not in [row[:3] for row in kb.materialize(0.1, predicates=gap[1], dry_run=True).statements]


def test_a_declaration_that_a_triple_keeps_changes_nothing(model):
    turtle = ":likes a owl:AsymmetricProperty ; rdfs:range :Town . :Town owl:disjointWith :Person ."
    gaps = nodes(MISSING["livesIn"])
    assert kbsparql.connect(store_with(turtle), model).score(gaps) == pytest.approx(
        model.score(gaps), abs=0.01
    )


@pytest.mark.parametrize(
    ("turtle", "broken", "kept"),
    [
        (":knows a owl:IrreflexiveProperty .", ("p5", "knows", "p5"), ("p1", "knows", "p0")),
        (":knows a owl:AsymmetricProperty .", ("p1", "knows", "p0"), ("p0", "knows", "p1")),
        (":knows a owl:FunctionalProperty .", ("p0", "knows", "p2"), ("p0", "knows", "p1")),
        (":Town owl:disjointWith :Person .", ("p0", RDF_TYPE, "Town"), ("p0", RDF_TYPE, "Person")),
    ],
)
def test_only_what_breaks_it_is_ruled_out(model, turtle, broken, kept):
    triples = nodes([broken, kept])
    assert (kbsparql.connect(store_with(turtle), model).score(triples) > 0).tolist() == [False, True]
    assert model.score(triples).all()


def test_a_functional_property_gets_one_of_two_likely_values(model):
    subject = next(s for s, _, _ in MISSING["livesIn"] if s in {s for s, _, _ in MISSING["worksIn"]})
    kb = kbsparql.connect(store_with(":likes a owl:FunctionalProperty ."), model)
    before, after = ([row.confidence for row in m.predict(ex(subject), ex("likes"))] for m in (model, kb))
    assert sum(before) > 1 >= sum(after)


def test_no_second_value_is_likely_where_subjects_have_one(model):
    """The town that someone likes is where they live half the time, and they already have a home."""
    homes = nodes((s, "livesIn", o) for s, p, o in STATED if p == "worksIn")
    assert model.score(homes).max() < 0.05


def test_rejections_are_learned_for_their_rule_and_kept_with_the_model(model, tmp_path):
    store, path = store_of(STATED), tmp_path / "model.kbm"
    homes, offices = nodes(MISSING["livesIn"]), nodes(MISSING["worksIn"])
    kb = kbsparql.connect(store, model)
    statements = {row[:3]: row for row in kb.materialize(0.3, predicates=ex("likes")).statements}
    kb.review(reject=[statements[triple] for triple in offices[:30] if triple in statements])
    kbsparql.train(store, effort="quick").save(path)
    taught = kbsparql.load(path)
    assert np.median(taught.score(offices[:30])) == 0
    assert taught.score(offices[30:]).mean() < 0.7 * model.score(offices[30:]).mean()
    assert taught.score(homes).mean() > 0.9 * model.score(homes).mean()


def test_negatives_from_a_file_stay_with_the_model(cli, tmp_path):
    graph, false, path = tmp_path / "graph.tsv", tmp_path / "false.tsv", tmp_path / "model.kbm"
    graph.write_text("".join("\t".join(triple) + "\n" for triple in STATED))
    false.write_text("\t".join(GAP) + "\nnobody\tlikes\tt1\n")
    done = cli(
        "train", graph, "--output", path, "--negatives", false, "--effort", "quick", "--predicate", "likes"
    )
    assert "1 negative(s) are ignored" in done.err
    graph.write_text("a\tlikes\tt1\n" + graph.read_text())  # which renumbers the entities
    grown = kbsparql.connect(graph, path)
    assert kbsparql.load(path).score([GAP])[0] == grown.score([GAP])[0] == 0
    false.write_text("nobody\tlikes\tt1\n")
    assert cli("train", graph, "--output", path, "--negatives", false).fails_with("None of the 1 negatives")
