"""What is new in a version of a graph, whatever its blank nodes are called."""

import random

import pytest
import rdflib
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, parse
from rdflib.compare import isomorphic

from kbsparql import terms
from kbsparql.graph import raw
from kbsparql.graph.difference import Difference


def turtle(text):
    prefixes = f"PREFIX : <a:> PREFIX rdf: <{terms.RDF}> PREFIX owl: <{terms.OWL}> PREFIX xsd: <{terms.XSD}> "
    return [quad.triple for quad in parse(prefixes + text, RdfFormat.TURTLE)]


def between(old, new):
    return Difference.between(raw.of_triples(old), raw.of_triples(new))


def shown(difference, rows):
    def word(term):
        return "_" if isinstance(term, BlankNode) else term.value.removeprefix("a:")

    return sorted(" ".join(map(word, triple)) for triple in difference.after.triples(rows))


def relabelled(triples, rng):
    blank = sorted({term for triple in triples for term in triple if isinstance(term, BlankNode)}, key=str)
    names = dict(zip(blank, rng.sample(blank, len(blank)), strict=True))
    return [Triple(*(names.get(term, term) for term in it)) for it in rng.sample(triples, len(triples))]


def random_triples(rng, count):
    nodes = [*(BlankNode(f"b{i}") for i in range(12)), NamedNode("a:x"), NamedNode("a:y")]
    predicates = [NamedNode("a:p"), NamedNode("a:q")]
    objects = [*nodes, Literal("v")]
    return [Triple(rng.choice(nodes), rng.choice(predicates), rng.choice(objects)) for _ in range(count)]


def as_graph(triples):
    graph = rdflib.Graph()
    for triple in triples:
        graph.add(tuple(map(terms.to_rdflib, triple)))
    return graph


@pytest.mark.parametrize("seed", range(25))
def test_renaming_is_no_change_and_any_difference_is_true(seed):
    rng = random.Random(seed)
    old = random_triples(rng, rng.randrange(3, 25))
    same = between(old, relabelled(old, rng))
    assert len(same.added) == len(same.removed) == 0

    new = relabelled(old[1:] + random_triples(rng, 2), rng)
    difference = between(old, new)
    triples = difference.after.triples
    restored = set(new) - set(triples(difference.added)) | set(triples(difference.removed))
    assert isomorphic(as_graph(restored), as_graph(old))


@pytest.mark.parametrize(
    ("old", "new", "added", "removed"),
    [
        (
            ":a :at [:city :rome; :zip 1] .",
            ":a :at [:city :oslo; :zip 1] .",
            ["_ city oslo"],
            ["_ city rome"],
        ),
        (":a :at [:zip 1] .", ":a :at [:zip 2] .", ["_ zip 2"], ["_ zip 1"]),
        (":a :at [:zip 1] .", ":a :at [:zip 1], [:zip 1] .", ["_ zip 1", "a at _"], []),
        (":a :n '01'^^xsd:int .", ":a :n 1 .", [], []),
        (
            "[:p [:q [:r :s]], [:q [:r :s]], [:q [:r :s]]; :is :x] .",
            "[:p [:q [:r :s]], [:q [:r :s]], [:q [:r :s]]; :is :x, :y] .",
            ["_ is y"],
            [],
        ),
        (f":a :has ({' :x' * 99}) .", f":a :has ({' :x' * 99}) .", [], []),
        (":a :p :b .", ":a :p :b . [rdf:subject :a; rdf:predicate :p; rdf:object :c; :by :d] .", [], []),
    ],
    ids=["link", "literal", "twin", "spelling", "twins below an edit", "long list", "reified"],
)
def test_an_edit_is_only_what_was_edited(old, new, added, removed):
    difference = between(turtle(old), relabelled(turtle(new), random.Random(0)))
    assert (shown(difference, difference.added), shown(difference, difference.removed)) == (added, removed)


def test_what_is_said_about_a_stated_reifier_is_no_fact():
    graph = raw.of_triples(turtle(":claim rdf:subject :a; rdf:predicate :p; rdf:object :b ."))
    difference = Difference.adding(graph, raw.of_triples(turtle(":claim :source :paper . :a :p :c .")))
    assert (shown(difference, difference.added), difference.scaffolding_added) == (["a p c"], 1)
