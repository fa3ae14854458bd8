"""Training and answering on stores that are never copied."""

import logging
from dataclasses import replace

import numpy as np
import pyoxigraph as ox
import pytest
from endpoint_fixtures import *  # noqa: F403
from endpoints import DATA, parsed
from graphs import (
    DEMO,
    EX,
    FILMS,
    LEFT_OUT_FILMS,
    RDF_TYPE,
    ex,
    loaded,
    nodes,
    random_triples,
    snapshot_of,
    store_of,
)

import kbsparql
from kbsparql.core.arrays import NOBODY
from kbsparql.features.trie import PathTrie
from kbsparql.graph import pulled, region
from kbsparql.graph.region import Region, Walks
from kbsparql.store.asking import asker_of
from kbsparql.store.lookups import Lookups
from kbsparql.store.source import Source

STARRED, BORDERS = EX + "starredIn", EX + "borders"
FORD = ex("ford"), ex("starredIn"), ex("starWars")


def train(source, predicate=STARRED, **options):
    return kbsparql.train(source, predicate, "quick", read="in-place", **options)


@pytest.fixture(scope="module")
def model():
    return train(loaded(FILMS))


@pytest.fixture(scope="module")
def model_file(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("in-place") / "films.kbm")
    return path


def quads(triples, graph=DATA):
    return [ox.Quad(*triple, graph) for triple in nodes(triples)]


def features(snapshot, trie, relation, sources, answers, breadth):
    """The probability of each source, node and entity."""
    graph, (sources, answers) = snapshot.graph, map(snapshot.entities.find_all, (sources, answers))
    hidden, found = np.where(graph.states(relation, sources, answers), answers, NOBODY), {}
    for block, reach in graph.walk(trie.trie, sources, relation, hidden, breadth):
        for cell in range((block.stop - block.start) * trie.nodes):
            for at in range(*reach.offsets[cell : cell + 2]):
                entity = snapshot.entities.keys[reach.entities[at]]
                found[block.start * trie.nodes + cell, entity] = reach.probability[at]
    return found


def check_features(source, triples, seed):
    whole, random = snapshot_of(store_of(triples)), np.random.default_rng(seed)
    paths = sorted({tuple(random.integers(0, 6, random.integers(1, 6)).tolist()) for _ in range(60)})
    relation, breadth = int(random.integers(6)), float(random.choice([6, 20, 60]))
    sources, answers = (end[random.permutation(len(end))[:4]] for end in whole.graph.edges(relation))
    stated = whole.graph.answers(relation, sources)
    answers[:2] = stated.entities[stated.offsets[:2]]
    ends = [[whole.entities.keys[entity] for entity in end] for end in (sources, answers)]
    part = Region(Lookups(asker_of(Source(source))))
    part.follow(whole.predicates, [Walks(relation, paths, *ends)], breadth)
    snapshot, asked = part.snapshot(replace(whole, tokens=whole.tokens[:0])), (PathTrie(paths), relation)
    expected = features(whole, *asked, *ends, breadth)
    assert features(snapshot, *asked, *ends, breadth) == expected
    assert len(expected) > 10 and len(snapshot.links) < len(whole.links)


@pytest.mark.parametrize("seed", range(3))
def test_path_features_equal_the_snapshots_on_a_server(server, seed):
    triples = random_triples(seed, entities=200, links=900)
    server.add(quads(triples) + quads(triples[::3], ex("again")))
    check_features(server.url, triples, seed)


@pytest.mark.parametrize("seed", range(3, 23))
def test_path_features_equal_the_snapshots_on_a_local_store(seed):
    triples = random_triples(seed, entities=200, links=900)
    check_features(store_of(triples), triples, seed)


def test_a_server_gives_the_model_and_answers_of_a_local_store(server, model, cli, tmp_path):
    server.load(FILMS)
    trained = cli("train", server.url, "--read", "in-place", "--predicate", STARRED, "--effort", "quick",
                  "--output", file := tmp_path / "m.kbm")  # fmt: skip
    assert (
        "in place" in trained.err and "paths and types" in trained.err and "of 1,000 requests" in trained.err
    )
    local = kbsparql.connect(loaded(FILMS), model)
    best = cli("predict", file, "--source", server.url, "--subject", "Harrison Ford", "--format", "json")
    assert best.records()[0]["object"] == EX + "starWars"
    assert best.records()[0]["confidence"] == pytest.approx(local.score([FORD])[0], rel=1e-4)
    why = cli("explain", file, *(term.value for term in FORD), "--source", server.url)
    assert "Han Solo" in why.out and "Star Wars" in why.out


def test_it_finds_the_films_that_were_left_out(model):
    kb = kbsparql.connect(loaded(FILMS), model)
    for subject, predicate, object in LEFT_OUT_FILMS:
        assert kb.predict(subject, predicate, top=1)[0].object == object
        assert kb.predict(None, predicate, object, top=1)[0].subject == subject
    assert kb.label(ex("hauer")) == "Rutger Hauer"


def test_a_confidence_does_not_depend_on_what_else_is_asked():
    store = loaded(DEMO)
    kb = kbsparql.connect(store, train(store, BORDERS))
    found = kb.predict(ex("Italy"), BORDERS, top=4) + kb.predict(None, BORDERS, ex("Chile"), top=2)
    triples = [row[:3] for row in found]
    confidences = pytest.approx([row.confidence for row in found], rel=1e-4)
    assert kb.score(triples) == confidences
    assert [kb.explain(*triple).confidence for triple in triples] == confidences
    assert kb.predict(ex("Italy"), BORDERS, top=4) == found[:4]


def test_it_answers_for_entities_that_training_never_saw(model):
    store = loaded(FILMS)
    kb = kbsparql.connect(store, model)
    store.extend(quads([("newcomer", "played", "hero"), ("hero", "characterIn", "newFilm")]))
    assert kb.predict(ex("newcomer"), STARRED, top=1)[0].object == ex("newFilm")
    store.extend(quads([("newcomer", "starredIn", "newFilm")]))
    assert ex("newFilm") not in [row.object for row in kb.predict(ex("newcomer"), STARRED)]
    assert kb.explain(ex("newcomer"), STARRED, ex("newFilm")).stated


def test_a_hub_is_counted_and_its_stated_links_are_never_predicted(model, monkeypatch):
    monkeypatch.setattr(region, "WIDEST_GROUP", 450)
    monkeypatch.setattr(pulled, "WIDEST_GROUP", 450)
    store = loaded(FILMS)
    store.extend(quads((f"extra{n}", "starredIn", "starWars") for n in range(500)))
    store.extend(quads(("hamill", "starredIn", f"short{n}") for n in range(500)))
    sent, links_of = [], Lookups.links_of
    monkeypatch.setattr(
        Lookups, "links_of", lambda self, groups: links_of(self, sent.extend(groups) or groups)
    )
    kb = kbsparql.connect(store, model)
    found = kb.predict(None, STARRED, ex("starWars"), top=50) + kb.predict(ex("hamill"), STARRED, top=50)
    assert found[0][:3] == FORD and max(group.size for group in sent) < 450
    assert not any(list(store.quads_for_pattern(*row[:3])) for row in found)
    assert kb.explain(ex("extra7"), STARRED, ex("starWars")).stated
    why = kb.explain(ex("hamill"), STARRED, ex("starWars"))
    assert why.stated and why.paths and 0 < why.confidence <= 1


def test_only_facts_are_evidence(server, model):
    server.load(FILMS)
    server.add(parsed("<urn:kbsparql:predictions:mine> { :ford :starredIn :starWars }"))
    server.add(parsed(":other { :weaver :starredIn :aliens }"))
    server.update(f"INSERT {{ GRAPH {DATA} {{ <{EX}ford> <{EX}played> [] }} }} WHERE {{}}")
    kb, narrow = kbsparql.connect(server.url, model), kbsparql.connect(server.url, model, graphs=DATA.value)
    assert kb.predict(*FORD[:2], top=1)[0].confidence == pytest.approx(
        kbsparql.connect(loaded(FILMS), model).score([FORD])[0], rel=1e-4
    )
    assert kb.explain(ex("weaver"), STARRED, ex("aliens")).stated
    assert not narrow.explain(ex("weaver"), STARRED, ex("aliens")).stated
    with pytest.raises(kbsparql.SourceError, match="no graph"):
        kbsparql.connect(server.url, model, graphs=EX + "absent").score([FORD])
    with pytest.raises(kbsparql.UnknownTermError):
        kb.predict("http://www.openlinksw.com/virtrdf-data-formats#default-iid", STARRED)


def test_runs_are_no_facts_and_rejections_count(model, films):
    store = loaded(FILMS)
    kb = kbsparql.connect(store, model)
    before = kb.score([FORD])
    run = kbsparql.connect(store, films).materialize(0.1, predicates=STARRED, asserted=True)
    assert kb.score([FORD]) == before > 0
    kb.review(reject=[it for it in run.statements if it.subject != ex("dern")])
    assert "rejected" in kb.explain(*FORD).ruled_out
    assert FORD not in [row[:3] for row in kb.predict(*FORD[:2])]
    dern = [(ex("dern"), STARRED, ex("jurassicPark"))]
    assert 0 < kbsparql.connect(store, train(store)).score(dern) < kb.score(dern)


@pytest.mark.parametrize(
    "declared",
    [
        ":starredIn rdfs:subPropertyOf :one . :one a owl:InverseFunctionalProperty .",
        ":starredIn rdfs:range :Work . :Work owl:disjointWith :Place . :starWars a :City . "
        ":City rdfs:subClassOf :Place .",
        "[] owl:sourceIndividual :ford ; owl:assertionProperty :starredIn ; owl:targetIndividual :starWars .",
    ],
    ids=["functional", "disjoint", "denied"],
)
def test_declarations_rule_triples_out(model, declared):
    store = loaded(FILMS)
    prefixes = (
        "PREFIX owl: <http://www.w3.org/2002/07/owl#> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>"
    )
    store.extend(parsed(f"{prefixes} {declared}"))
    assert kbsparql.connect(store, model).score([FORD]) == [0]


def test_exclusions_and_negatives_stay_with_the_model(tmp_path):
    store = loaded(FILMS)
    train(store, exclude=EX + "played", negatives=[FORD]).save(tmp_path / "m.kbm")
    kb = kbsparql.connect(store, tmp_path / "m.kbm")
    assert kb.rules() and not any("played" in rule.path for rule in kb.rules())
    assert kb.score([FORD]) == [0]


def test_statement_nodes_do_not_stand_in_for_the_evidence(server, model, caplog):
    store = loaded(FILMS)
    for number, link in enumerate(list(store.quads_for_pattern(None, ex("starredIn"), None))):
        node = ex(f"statement/{number}")
        store.add(ox.Quad(link.subject, ex("claim/starredIn"), node))
        store.add(ox.Quad(node, ex("value/starredIn"), link.object))
    server.add([ox.Quad(*quad.triple, DATA) for quad in store])
    with caplog.at_level(logging.INFO, "kbsparql"):
        kb = kbsparql.connect(server.url, train(server.url))
    assert f"Left out <{EX}claim/starredIn> and <{EX}value/starredIn>" in caplog.text
    assert kb.score([FORD]) == pytest.approx(kbsparql.connect(loaded(FILMS), model).score([FORD]), rel=1e-4)


def test_a_namesake_that_repeats_nothing_stays_evidence():
    renamed = {ex("played"): ex("role/starredIn"), ex("characterIn"): ex("role/in")}
    store = ox.Store()
    store.extend(ox.Quad(s, renamed.get(p, p), o) for s, p, o, _ in loaded(FILMS))
    assert train(store).rules()[0].path == f"<{EX}role/starredIn>/<{EX}role/in>"


def test_classes_and_candidates_limit_the_answers(model):
    store = loaded(FILMS)
    store.extend(
        parsed(":aliens a :Horror . :Horror <http://www.w3.org/2000/01/rdf-schema#subClassOf> :Dark .")
    )
    kb = kbsparql.connect(store, model)
    assert [row.object for row in kb.predict(ex("weaver"), object_class=ex("Dark"))] == [ex("aliens")]
    among = ex("casablanca"), ex("starWars")
    assert [row.object for row in kb.predict(*FORD[:2], candidates=among)] == list(among[::-1])
    assert [row[:3] for row in kb.predict(FORD[0], None, FORD[2])] == [FORD]


def test_the_budget_holds_and_unrelated_data_is_not_pulled(caplog):
    pairs = [(f"a{n}", f"b{n}") for n in range(6000)]
    related = [(a, "p", b) for a, b in pairs[600:]] + [(b, "q", a) for a, b in pairs]
    store, said = store_of(related), []
    for _ in range(2):
        with caplog.at_level(logging.INFO, "kbsparql"):
            trained = train(store, EX + "p", requests=40)
        said.append(caplog.messages[-1])
        store.extend(quads((f"c{n}", "r", f"c{n + 1}") for n in range(20_000)))
    assert said[0] == said[1] and int(said[0].split(" of 40 requests")[0].split()[-1]) <= 40
    assert trained.info().links < len(related) / 2 and trained.info().predicates[0].links == 5400
    assert trained.rules()[0].precision == pytest.approx(0.9, abs=0.04)
    tight, ample = (
        kbsparql.connect(store, it).score(nodes([("a1", "p", "b1")]))
        for it in (trained, train(store, EX + "p"))
    )
    assert "too little to calibrate" in caplog.text and 0 < tight < 0.7 < ample
    with pytest.raises(kbsparql.UsageError, match="Raise --requests"):
        train(store, EX + "p", requests=15)


def test_entities_that_lack_the_predicate_count_against_a_rule():
    """Around the predicate's own links the rule never fails. In the whole store it holds once in ten."""
    pairs = [(f"a{n}", f"b{n}") for n in range(10_000)]
    store = store_of([(a, "p", b) for a, b in pairs[:1000]] + [(b, "q", a) for a, b in pairs])
    trained = train(store, EX + "p")
    assert trained.info().links < len(store) / 2
    assert trained.rules()[0].precision == pytest.approx(0.1, abs=0.03)
    assert kbsparql.connect(store, trained).score(nodes([("a5000", "p", "b5000")])) < 0.05


def test_a_type_is_predicted_when_its_classes_are_hubs():
    kinds = [("Even", "walks"), ("Odd", "swims")]
    typed = [(f"e{n}", RDF_TYPE, kinds[n % 2][0]) for n in range(12_000) if n % 21]
    store = store_of(typed + [(f"e{n}", kinds[n % 2][1], f"place{n // 8}") for n in range(12_000)])
    kb = kbsparql.connect(store, train(store, "rdf:type"))
    assert kb.predict(ex("e21"), "a", top=1)[0].object == ex("Odd")
    assert ex("Odd") not in [row.object for row in kb.predict(ex("e603"), "a")]


def test_a_predicate_without_any_evidence_gets_no_confidence():
    store = store_of((f"a{n}", "p", f"b{n}") for n in range(50))
    trained = train(store, EX + "p")
    assert not trained.rules()
    assert not kbsparql.connect(store, trained).predict(ex("a1"), min_confidence=0.05)


def test_an_endpoint_is_read_whole_where_that_fits(oxigraph, monkeypatch, cli, tmp_path):
    oxigraph.load(FILMS)
    url = oxigraph.url.replace("//", "//user:secret@")
    asked = "train", url, "--effort", "quick", "--families", "paths", "--output", (file := tmp_path / "m.kbm")
    assert "whole, which allows every family" in cli(*asked, "--predicate", STARRED).err
    monkeypatch.setenv("KBSPARQL_MAX_TRIPLES", "100")
    assert cli(*asked).fails_with("--read in-place")
    assert cli(*asked, "--predicate", STARRED, "--read", "whole").fails_with("KBSPARQL_MAX_TRIPLES")
    assert "too large to read whole" in cli(*asked, "--predicate", STARRED).err
    assert kbsparql.load(file).info().read == "in-place" and b"secret" not in file.read_bytes()


def test_a_folder_and_a_file_serve_as_sources(cli, model_file, tmp_path):
    loaded(FILMS, folder=tmp_path / "store").flush()
    (tmp_path / "asked.tsv").write_text("\t".join(term.value for term in FORD))
    scored = [
        cli("score", model_file, tmp_path / "asked.tsv", "--source", source, "--format", "json")
        for source in (tmp_path / "store", FILMS)
    ]
    assert scored[0].records() == scored[1].records() != []
    assert "in place" in scored[0].err and "whole" in scored[1].err


def test_rules_and_info_need_no_source(cli, model, model_file, films):
    assert model.rules()[0][:2] == films.rules(STARRED)[0][:2]
    assert model.rules()[0].precision == pytest.approx(films.rules(STARRED)[0].precision)
    query = cli("rules", model_file, "--predicate", STARRED, "--construct", "--top", 1).out
    assert {tuple(triple) for triple in loaded(FILMS).query(query)} == LEFT_OUT_FILMS
    assert "Trained in place" in cli("info", model_file).out


def test_what_cannot_work_in_place_says_so(cli, model_file, films_file, tmp_path):
    loaded(FILMS, folder=(store := tmp_path / "store")).flush()
    ford, asked = ("--subject", EX + "ford"), ("predict", model_file, "--source", store)
    assert cli("predict", model_file, *ford).fails_with("trained in place", "--source")
    assert cli("evaluate", model_file, FILMS).fails_with("trained in place")
    assert cli(*asked, "--predicate", STARRED).fails_with("Give a subject or an object")
    assert cli(*asked, "--subject", EX + "nobody").fails_with("no entity")
    assert cli("predict", films_file, "--source", store, "--read", "in-place", *ford).fails_with(
        "trained with"
    )
    for command in ["materialize"], ["validate"], ["query", "--query", "ASK {}"], ["serve", "--port", 0]:
        assert cli(*command, store, "--model", model_file).fails_with("trained in place")
    training = "train", "--read", "in-place", "--output", tmp_path / "m.kbm"
    assert cli(*training, store).fails_with("needs --predicate")
    assert cli(*training, FILMS, "--predicate", STARRED).fails_with("one Oxigraph store")
    assert cli(*training, store, "--predicate", "ex:starredIn").fails_with("full IRI")
    assert cli(*training, store, "--predicate", "rdfs:label").fails_with("links between IRIs")
    assert cli(*training, store, "--predicate", STARRED, "--path", "a/^a").fails_with("--path")
    assert cli(*training, store, "--predicate", STARRED, "--families", "latent").fails_with("paths family")
