"""Rules as a CONSTRUCT give the same triples on three engines."""

import re

import pyoxigraph as ox
import pytest
import rdflib
from endpoint_fixtures import *  # noqa: F403
from graphs import DEMO, EX, FILMS, LEFT_OUT_FILMS, loaded, random_triples, store_of
from SPARQLWrapper import POST, TURTLE, SPARQLWrapper

import kbsparql
from kbsparql.graph.path_patterns import pattern_lines

GIVEN = ["p0+", "p0/p1*", "p0*/p1", "^(p0/p1+)", "(p0|^p1)/p2", "!(p0|^p1)", "p0?/p2", "p0/^p0/p1"]


def on_oxigraph(store, query):
    return {tuple(term.value for term in triple) for triple in store.query(query)}


def on_rdflib(path, query):
    return {tuple(map(str, triple)) for triple in rdflib.Graph().parse(path).query(query)}


def on_virtuoso(server, query):
    asking = SPARQLWrapper(server.url, returnFormat=TURTLE, defaultGraph=EX + "data")
    asking.setMethod(POST)
    asking.setQuery(query)
    found = ox.parse(asking.queryAndConvert(), ox.RdfFormat.TURTLE)
    return {tuple(term.value for term in quad.triple) for quad in found}


def everywhere(path, virtuoso, query):
    found = on_oxigraph(loaded(path), query)
    assert on_rdflib(path, query) == found
    assert on_virtuoso(virtuoso, query) == found
    return found


def test_the_best_rule_finds_the_films_that_were_left_out(films, virtuoso):
    virtuoso.load(FILMS)
    query = films.rules_as_sparql("ex:starredIn", top=1)
    assert "# precision 0.955" in query and "kbsparql" not in query
    assert everywhere(FILMS, virtuoso, query) == {tuple(it.value for it in row) for row in LEFT_OUT_FILMS}


@pytest.mark.parametrize("predicate", ["ex:borders", "ex:onContinent"])
def test_several_rules_run_everywhere(demo, virtuoso, predicate):
    virtuoso.load(DEMO)
    query = demo.rules_as_sparql(predicate, top=3, min_precision=0.6)
    assert everywhere(DEMO, virtuoso, query)
    assert min(map(float, re.findall(r"precision ([\d.]+)", query))) >= 0.6


def test_a_rule_joins_the_pairs_that_its_precision_counts(demo):
    store, checked = loaded(DEMO), 0
    links = {row.predicate: row.links for row in demo.info().predicates}
    for rule in demo.rules(top=8):
        pattern = " ".join(pattern_lines(rule.path, False, ()))
        unstated = f"{pattern} FILTER(?s != ?o) FILTER NOT EXISTS {{ ?s {rule.predicate} ?o }}"
        found = rule.recall * links[rule.predicate]
        count = len(list(store.query(f"SELECT DISTINCT ?s ?o {{ {unstated} }}")))
        assert rule.precision == pytest.approx(found / (found + count)), rule
        checked += rule.path.count("<") > 2
    assert checked


@pytest.mark.parametrize("path", GIVEN)
def test_a_given_path_means_what_it_does_in_sparql(path, virtuoso, tmp_path):
    store, file = store_of(random_triples(1, entities=9, links=18)), tmp_path / "random.nt"
    store.dump(file, from_graph=ox.DefaultGraph())
    virtuoso.load(file)
    path = re.sub(r"p\d", lambda name: f"<{EX}{name[0]}>", path)
    query = f"CONSTRUCT {{ ?s <{EX}new> ?o }} WHERE {{ %s FILTER(?s != ?o) }}"
    found = everywhere(file, virtuoso, query % " ".join(pattern_lines(path, True, ())))
    assert found and found == on_oxigraph(store, query % f"?s {path} ?o")


def test_literals_and_odd_iris_do_no_harm(virtuoso, tmp_path):
    to, back = f"<{EX}it's#a;$x?y=(1)*>", f"<{EX}обратно%7D>"
    lines = [f"<{EX}a{n}> {to} <{EX}b{n}> . <{EX}b{n}> {back} <{EX}a{n}> ." for n in range(40)]
    lines += [f'<{EX}c> {to} <{EX}d>, "text" . <{EX}e> {back} "text" .']
    (file := tmp_path / "odd.ttl").write_text("\n".join(lines), encoding="utf-8")
    virtuoso.load(file)
    query = kbsparql.train(file, back, effort="quick").rules_as_sparql(back)
    assert everywhere(file, virtuoso, query) == {(EX + "d", back[1:-1], EX + "c")}


def test_only_rules_in_favour_are_printed(demo):
    for row in demo.info().predicates:
        if favourable := sum(rule.weight > 0 for rule in demo.rules(row.predicate, top=None)):
            query = demo.rules_as_sparql(row.predicate, top=None, min_precision=0)
            assert query.count("# precision") == favourable


def test_the_command_prints_the_query_or_says_why_not(cli, films, films_file):
    asked = "rules", films_file, "--construct"
    assert cli(*asked, "--predicate", "ex:starredIn").out == films.rules_as_sparql("ex:starredIn")
    assert cli(*asked).fails_with("--predicate")
    assert cli(*asked, "--predicate", "ex:starredIn", "--min-precision", 1).fails_with("The highest is")
