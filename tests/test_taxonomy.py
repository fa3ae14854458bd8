"""`taxonomy`, and its SKOS."""

import numpy as np
import pyoxigraph as ox
import pytest
from graphs import DEMO, FILMS, ex, loaded, store_of

import kbsparql
from kbsparql import terms
from kbsparql.features.space import directions
from kbsparql.model import clusters
from kbsparql.store.source import Source

SKOS = terms.WELL_KNOWN_PREFIXES["skos"]


@pytest.fixture(scope="module")
def found():
    return kbsparql.connect(DEMO, jobs=1).taxonomy()


def instances(name):
    return {row["it"] for row in loaded(DEMO).query(f"SELECT ?it {{ ?it a/<{terms.SUBCLASS}>* {ex(name)} }}")}


def test_concepts_nest_and_their_labels_are_true(found):
    by_id, by_label = ({getattr(it, key): it for it in found.concepts} for key in ("id", "label"))
    assert by_label["Writer"].parent == by_label["Person"].id
    for name in "Person", "Writer", "Country":
        members = by_label[name].members
        assert by_label[name].share == len(instances(name) & set(members)) / len(members) > 0.9
    for concept in found.concepts:
        assert concept.size == len(set(concept.members)) and ex("Person") not in concept.members
        assert concept.parent is None or set(concept.members) < set(by_id[concept.parent].members)


@pytest.mark.parametrize("with_model", [False, True])
def test_classes_are_found_again(with_model, demo):
    hidden = {} if with_model else {"exclude": ["rdf:type", "rdfs:subClassOf"]}
    concepts = kbsparql.connect(DEMO, demo if with_model else None, jobs=1).taxonomy(**hidden).concepts
    true = instances("Country")
    assert max(2 * len(true & set(it.members)) / (len(true) + it.size) for it in concepts) > 0.85


def test_the_options_narrow_it(cli):
    options = "--subject-class", "ex:Person", "--depth", 1, "--min-size", 12, "--format", "json"
    rows = cli("taxonomy", DEMO, *options).records()
    assert rows and all(row["parent"] is None and row["size"] >= 12 for row in rows)
    assert {ox.NamedNode(it) for row in rows for it in row["members"]} <= instances("Person")
    assert kbsparql.connect(store_of([("a", "p", "b")])).taxonomy().concepts == []


def test_points_outside_the_sample_are_assigned(monkeypatch):
    monkeypatch.setattr(clusters, "MOST_SAMPLED", 100)
    luck = np.random.default_rng(0)
    kind = luck.integers(0, 3, 3000)
    points = directions(np.eye(8)[kind] + 0.05 * luck.standard_normal((3000, 8)))
    valleys = [it for top in clusters.clusters(points, 1, 100, 0) for it in top.valleys()]
    assert sorted(it.members.tolist() for it in valleys) == sorted(
        np.flatnonzero(kind == it).tolist() for it in range(3)
    )


def test_the_skos_has_the_tree_and_is_no_fact(found, tmp_path):
    found.save(path := tmp_path / "kinds.ttl")
    query = f"""SELECT ?it {{ ?top <{SKOS}prefLabel> "Person" ; <{SKOS}topConceptOf> ?scheme .
        ?below <{SKOS}broader>* ?top ; <{terms.RDFS}member> ?it }}"""
    person = next(it for it in found.concepts if it.label == "Person")
    assert {row["it"] for row in loaded(path).query(query)} == set(person.members)
    assert list(Source(path).facts()) == []


@pytest.mark.parametrize("name", ["a.ttl", "a.nt.gz", "a.rdf", "a.jsonld", "a.trig"])
def test_an_earlier_taxonomy_is_replaced(found, tmp_path, name):
    found.save(tmp_path / name)
    found.save(tmp_path / name)


def test_nothing_else_is_overwritten(found, cli, tmp_path):
    path, ours = tmp_path / "kinds.ttl", found.turtle()
    for text in FILMS.read_text(), ours.replace('"Person"', '"People"'), ours + "# checked\n", "no RDF":
        path.write_text(text)
        assert cli("taxonomy", FILMS, "--output", path).fails_with("not overwritten")
        assert path.read_text() == text
    assert cli("taxonomy", FILMS, "--output", tmp_path / "kinds.txt").fails_with(".ttl")
