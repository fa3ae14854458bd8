"""predict, score, explain and connect."""

import numpy as np
import pyoxigraph as ox
import pytest
import rdflib
from graphs import DEMO, EX, FILMS, LEFT_OUT_FILMS, ex, loaded, nodes, random_triples, store_of, triples_of

import kbsparql


def test_each_position_can_be_the_missing_one(films):
    triple = ex("ford"), ex("starredIn"), ex("starWars")
    positions = dict(zip(("subject", "predicate", "object"), triple, strict=True))
    answers = {films.predict(**positions | {missing: None})[0] for missing in positions}
    assert [answer[:3] for answer in answers] == [triple]


def test_one_position_lists_an_entitys_or_a_predicates_missing_facts(films):
    assert {found[:3] for found in films.predict(predicate="ex:starredIn", top=4)} == LEFT_OUT_FILMS
    assert films.predict(subject="ex:dern")[0][:3] in LEFT_OUT_FILMS
    assert films.predict(object="ex:jurassicPark")[0][:3] in LEFT_OUT_FILMS


@pytest.mark.parametrize(
    "pattern",
    [
        {"subject": "ex:MarieCurie", "predicate": "ex:nationality"},
        {"object": "ex:Poland", "predicate": "ex:nationality"},
        {"subject": "ex:Portugal", "object": "ex:Spain"},
        {"subject": "ex:Chile"},
        {"predicate": "ex:borders"},
    ],
)
def test_predictions_are_unstated_sorted_and_agree_with_score(demo, pattern):
    found = demo.predict(**pattern, top=100)
    assert not {row[:3] for row in found} & triples_of(DEMO)
    confidence = [row.confidence for row in found]
    assert confidence == sorted(confidence, reverse=True)
    np.testing.assert_allclose(demo.score(found), confidence, rtol=1e-9)
    for top in 1, 3, 10:
        assert demo.predict(**pattern, top=top) == found[:top]
    assert demo.predict(**pattern, top=100, min_confidence=0.3) == [
        row for row in found if row.confidence >= 0.3
    ]


def test_the_search_misses_no_confident_triple(films):
    entities = [films.names.entity_term(number) for number in range(films.info().entities)]
    unstated = list({(s, ex("starredIn"), o) for s in entities for o in entities} - triples_of(FILMS))
    expected = {
        triple
        for triple, confidence in zip(unstated, films.score(unstated), strict=True)
        if confidence >= 0.01
    }
    run = kbsparql.connect(FILMS, films).materialize(0.01, predicates=ex("starredIn"))
    assert {statement[:3] for statement in run.statements} == expected >= LEFT_OUT_FILMS


def test_top_may_exceed_the_shortlist(demo):
    found = demo.predict("ex:MarieCurie", "ex:nationality", top=10_000)
    assert len({row.object for row in found}) == len(found) == demo.info().entities


def test_classes_and_candidates_limit_the_answers(demo):
    people = demo.predict(predicate="ex:nationality", object="ex:Poland", subject_class="ex:Person", top=999)
    query = "SELECT ?x { ?x a/rdfs:subClassOf* ex:Person MINUS { ?x ex:nationality ex:Poland } }"
    assert {row.subject for row in people} == {row["x"] for row in kbsparql.connect(DEMO).query(query)}
    chosen = demo.predict("ex:MarieCurie", "ex:nationality", candidates=["Japan", "Poland"])
    assert [row.object for row in chosen] == [ex("Poland"), ex("Japan")]
    assert demo.predict("ex:MarieCurie", "ex:nationality", candidates=[]) == []
    assert {row.predicate for row in demo.predict("Chile", object="Japan", candidates=["borders"])} == {
        ex("borders")
    }


@pytest.mark.parametrize(
    "subject",
    [EX + "ford", f"<{EX}ford>", "ex:ford", "Harrison Ford", "ford", ex("ford"), rdflib.URIRef(EX + "ford")],
)
def test_ways_to_name_a_term(films, subject):
    assert films.predict(subject, "starred in", top=1)[0].subject == ex("ford")


def test_an_ambiguous_label_is_refused(films):
    store = loaded(FILMS)
    store.update(
        f'INSERT DATA {{ <{EX}other> <http://www.w3.org/2000/01/rdf-schema#label> "Harrison Ford" }}'
    )
    with pytest.raises(kbsparql.UnknownTermError, match="2 terms are called"):
        kbsparql.connect(store, films).predict("Harrison Ford")


def test_a_stated_triple_is_scored_as_if_it_were_not(tmp_path):
    model, store = kbsparql.train(FILMS, families="paths,types,relations"), loaded(FILMS)
    stated = (ex("ford"), ex("starredIn"), ex("raiders"))
    store.remove(ox.Quad(*stated))
    assert model.score([stated]) == pytest.approx(kbsparql.connect(store, model).score([stated]), abs=0.05)
    why = model.explain(*stated)
    assert why.stated and all(ox.Triple(*stated) not in path.triples for path in why.paths)


def test_explanations_hold_in_the_graph(demo):
    store, stated = loaded(DEMO), triples_of(DEMO)
    checked = 0
    for row in demo.predict(predicate="ex:nationality", top=12) + demo.predict(
        predicate="ex:borders", top=12
    ):
        why = demo.explain(*row[:3], top=20)
        assert why.confidence == pytest.approx(row.confidence) and not why.stated
        assert sum(map(abs, why.shares.values())) == pytest.approx(1)
        for path in why.paths:
            assert {tuple(triple) for triple in path.triples} <= stated
            alone = ox.Store()
            alone.extend(ox.Quad(*triple) for triple in path.triples)
            assert all(
                graph.query(f"ASK {{ {row.subject} {path.path} {row.object} }}") for graph in (store, alone)
            )
            checked += 1
    assert checked > 50


def test_shares_name_the_family_that_decides(films):
    shares = films.explain("ex:ford", "ex:starredIn", "ex:starWars").shares
    assert set(shares) == {"paths", "latent", "types", "relations"} and max(shares, key=shares.get) == "paths"


@pytest.mark.parametrize("kind", ["store", "graph", "file"])
def test_a_connection_follows_its_source(films, tmp_path, kind):
    path, added = tmp_path / "films.ttl", f"<{EX}newcomer> a <{EX}Actor> ; <{EX}played> <{EX}royBatty> ."
    path.write_text(FILMS.read_text())
    source = {"store": loaded(FILMS), "graph": rdflib.Graph().parse(FILMS), "file": path}[kind]
    kb = kbsparql.connect(source, films)
    assert kb.predict("ex:ford") == films.predict("ex:ford")
    with pytest.raises(kbsparql.UnknownTermError):
        kb.predict("ex:newcomer")
    if kind == "file":
        path.write_text(FILMS.read_text() + added)
    else:
        source.update(f"INSERT DATA {{ {added} }}")
    assert kb.predict("ex:newcomer", "ex:starredIn")[0].object == ex("bladeRunner")
    assert kb.query("ASK { ex:newcomer ?p ?o }") is True


def test_a_model_that_does_not_fit_the_source_is_an_error(films):
    with pytest.raises(kbsparql.UsageError, match="does not fit"):
        kbsparql.connect(store_of(random_triples(0)), films).predict("e1")


def test_predicates_limit_what_is_predicted_and_exclude_removes_evidence():
    model = kbsparql.train(FILMS, "ex:starredIn")
    assert [row.predicate for row in model.info().predicates] == [ex("starredIn")]
    assert "played" in model.rules()[0].path
    with pytest.raises(kbsparql.UnknownTermError, match="does not predict ex:played"):
        model.predict("ex:ford", "ex:played")
    without = kbsparql.train(FILMS, "ex:starredIn", exclude=["ex:played", "rdfs:label"])
    assert not any("played" in rule.path for rule in without.rules(top=None))


@pytest.mark.parametrize(
    "triples",
    [
        [("hub", "p", f"e{i}") for i in range(30)],
        [(f"e{i}", "p", f"e{i}") for i in range(30)],
        [(f"s{i}", f"p{i}", f"o{i}") for i in range(25)],
        [(f"e{i}", "p", f"e{j}") for i in range(5) for j in range(5)],
        [("a", f"p{i}", "b") for i in range(20)],
        [("a", f"p{i}", "a") for i in range(20)],
    ],
    ids=["star", "loops", "all different", "full", "one pair", "one entity"],
)
def test_degenerate_graphs_work_throughout(triples, tmp_path):
    store, first = store_of(triples), nodes(triples)[0]
    kbsparql.train(store, effort="quick").save(tmp_path / "model.kbm")
    kb = kbsparql.connect(store, tmp_path / "model.kbm")
    assert kb.materialize().statements == []
    assert all(0 <= row.confidence < 0.8 for row in kb.predict(first[0]) + kb.predict(predicate=first[1]))
    assert 0 <= kb.explain(*first).confidence <= 1 and 0 < kb.evaluate([first]).overall.mrr <= 1
    assert all(0 <= rule.f1 <= 1 for rule in kb.rules()) and kb.info().links == len(triples)


def test_a_file_to_score_may_have_labels_but_no_blank_nodes(tmp_path):
    graph, triples = tmp_path / "films.ttl", tmp_path / "triples.ttl"
    graph.write_text(FILMS.read_text().replace("ex:dern", "_:dern"))
    model = kbsparql.train(graph, "ex:starredIn", "quick")
    triples.write_text(f'<{EX}ford> <{EX}starredIn> <{EX}jaws> ; <{EX}name> "Ford" .')
    assert model.score(triples) == model.score([("ex:ford", "ex:starredIn", "ex:jaws")])
    triples.write_text(f"_:other <{EX}starredIn> <{EX}jaws> .")
    with pytest.raises(kbsparql.UnknownTermError, match="blank node"):
        model.score(triples)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.predict("ex:ford", top=None),
        lambda model: model.predict("ex:ford", top=2.5),
        lambda model: model.predict("ex:ford", min_confidence="0.5"),
        lambda model: model.score([{"subject": 1, "predicate": 2, "object": 3}]),
        lambda _: kbsparql.train(FILMS, seed=None),
        lambda _: kbsparql.train(FILMS, jobs="2"),
    ],
)
def test_an_argument_of_the_wrong_type_is_a_usage_error(films, call):
    with pytest.raises(kbsparql.UsageError):
        call(films)
