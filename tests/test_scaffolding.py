"""Axioms, lists and reified statements yield no predictions."""

import pyoxigraph as ox
import pytest
from graphs import EX, FILMS, ex, snapshot_of

import kbsparql
from kbsparql import terms

PREFIXES = f"@prefix ex: <{EX}> ." + "".join(
    f"@prefix {name}: <{terms.WELL_KNOWN_PREFIXES[name]}> ." for name in ("rdf", "rdfs", "owl")
)


def store_with(turtle, *paths):
    store = ox.Store()
    store.load(PREFIXES + turtle, ox.RdfFormat.TURTLE)
    for path in paths:
        store.load(path=path)
    return store


def triples(snapshot):
    return {snapshot.names.triple_terms(*link) for link in snapshot.links.tolist()}


@pytest.mark.parametrize(
    "scaffolding",
    [
        "ex:claim a rdf:Statement ; rdf:subject ex:a ; rdf:predicate ex:p ; rdf:object ex:c ; ex:note 'x' ."
        "ex:a ex:doubts ex:claim .",
        "[] a owl:Axiom ; owl:annotatedSource ex:a ; owl:annotatedProperty ex:p ; owl:annotatedTarget ex:c .",
        "<< ex:a ex:p ex:c >> ex:saidBy ex:b .",
        "ex:a ex:says <<( ex:a ex:p ex:c )>> .",
        "ex:a rdfs:subClassOf [ a owl:Restriction ; owl:onProperty [ owl:inverseOf ex:p ] ; "
        "owl:allValuesFrom [ a owl:Class ; owl:unionOf (ex:b ex:c [ owl:complementOf ex:a ]) ] ] .",
        "ex:p owl:propertyChainAxiom (ex:q ex:r) . [] a owl:AllDifferent ; owl:distinctMembers (ex:a ex:b) .",
        "ex:a rdf:_21 ex:c .",
    ],
)
def test_what_is_set_aside_leaves_no_trace(scaffolding, caplog):
    caplog.set_level("INFO", "kbsparql")
    snapshot = snapshot_of(store_with("ex:a ex:p ex:b ." + scaffolding))
    assert triples(snapshot) == {(ex("a"), ex("p"), ex("b"))}
    assert (len(snapshot.entities), len(snapshot.attributes)) == (2, 0) and "Set aside" in caplog.text


def test_an_annotated_triple_is_asserted_and_a_list_of_data_stays():
    snapshot = snapshot_of(store_with("ex:a ex:p ex:b {| ex:by ex:c |} ; ex:authors (ex:b ex:c) ."))
    assert (ex("a"), ex("p"), ex("b")) in triples(snapshot) and len(snapshot.links) == 6


def test_no_prediction_is_scaffolding():
    lists = "".join(f"ex:{name} ex:cast (ex:ford ex:weaver) ." for name in ("starWars", "aliens"))
    owl = "".join(f"ex:{name} a owl:NamedIndividual ; owl:sameAs ex:{name}2 ." for name in ("ford", "dern"))
    model = kbsparql.train(store_with(lists + owl, FILMS), effort="quick")
    rows = [*model.predict(ex("hauer"), top=10_000), *model.predict(object=ex("hauer"), top=10_000)]
    built_in = {term for row in rows for term in row[:3] if term.value.startswith((terms.RDF, terms.OWL))}
    assert built_in == {ex(terms.TYPE)} and ex("cast") not in {row.predicate for row in rows}
    assert all(isinstance(term, ox.NamedNode) for row in rows for term in row[:3])
    assert "OWL's own" in model.explain(ex("hauer"), "a", "owl:NamedIndividual").ruled_out


def test_an_ontology_alone_is_too_little_unless_its_axioms_are_named():
    store = store_with("".join(f"ex:c{n} a owl:Class ; rdfs:subClassOf ex:c{n // 3} ." for n in range(1, 30)))
    with pytest.raises(kbsparql.TooLittleDataError, match=r"too little.*--predicate: rdfs:subClassOf"):
        kbsparql.train(store)
    with pytest.raises(kbsparql.TooLittleDataError, match="nothing to predict for rdf:type"):
        kbsparql.train(store, "a")
    assert kbsparql.train(store, "rdfs:subClassOf", "quick").predict(ex("c20"), "rdfs:subClassOf")


def test_paths_run_through_blank_nodes():
    people = (
        f"ex:p{n} ex:address [ ex:city ex:c{n % 9} ] ." + f"ex:p{n} ex:votesIn ex:c{n % 9} ." * (n > 0)
        for n in range(40)
    )
    model = kbsparql.train(store_with("".join(people)), "votesIn", "quick")
    assert model.explain("p0", "votesIn", "c0").paths[0].path == f"<{EX}address>/<{EX}city>"
