import numpy as np
import pytest
from graphs import DEMO_LEFT_OUT, nodes, random_triples, store_of
from scipy import stats

import kbsparql
from kbsparql.tasks import evaluate


def by_brute_force(model, test, true):
    """Filtered ranks (rows, direction) by the model and by frequency, and whether each was shortlisted."""
    state = model._state()
    ranker, graph = state.predictor.ranker, state.snapshot.graph
    true = {state.triple(*triple) for triple in true}
    found = []
    for s, p, o in (state.triple(*triple) for triple in test):
        for way, source, answer in (0, s, o), (1, o, s):
            rivals = [e for e in range(graph.entity_count) if ((e, p, o) if way else (s, p, e)) not in true]
            entities = np.array([answer, *rivals], np.int32)
            side = ranker.side(2 * p + way, np.full_like(entities, source), entities)
            links = graph.links[graph.links[:, 1] == p, 2 - 2 * way]
            frequency = (links == entities[:, None]).sum(axis=1)
            order = side["score"] + 1e4 * side["listed"]
            found.append((stats.rankdata(-order)[0], stats.rankdata(-frequency)[0], side["listed"][0]))
    return np.transpose(found)


@pytest.fixture(scope="module", params=[40, 160])
def split(request):
    triples = random_triples(0, entities=request.param, links=8 * request.param)
    test, known = triples[::9], triples[1::9]
    train = sorted(set(triples) - set(test) - set(known))
    seen = {term for triple in train for term in triple}
    test, known = ([triple for triple in part if seen >= set(triple)] for part in (test, known))
    return kbsparql.train(store_of(train), effort="quick"), *map(nodes, (train, test, known))


def figures(ranks):
    return [np.mean(1 / ranks), np.mean(ranks <= 1), np.mean(ranks <= 3), np.mean(ranks <= 10)]


def test_metrics_match_a_ranking_of_all_entities(split, monkeypatch):
    model, train, test, known = split
    ranks, baseline, listed = by_brute_force(model, test, train + test + known)
    result = model.evaluate(test, known)
    assert result.overall[4:-5] == pytest.approx(figures(ranks)[1:] + figures(baseline))
    # Answers behind the shortlist tie with each other.
    assert result.overall.mrr == pytest.approx(figures(ranks)[0], abs=np.mean(1 - listed) / 100 + 1e-12)
    assert np.average(
        [row.mrr for row in result.predicates], weights=[row.triples for row in result.predicates]
    ) == pytest.approx(result.overall.mrr)
    monkeypatch.setattr(evaluate, "_LEAST_RIVALS", 1000)
    assert model.evaluate(test, known).overall.mrr == pytest.approx(figures(ranks)[0])


def test_rows_with_unseen_terms_count_as_misses(films, caplog):
    seen = ("ex:ford", "ex:starredIn", "ex:starWars")
    result = films.evaluate([seen, ("ex:nobody", *seen[1:]), ("ex:ford", "ex:unheardOf", "ex:jaws"), seen])
    assert result.overall[1:5] == (4, 2, 0.5, 0.5)
    assert result.predicates[0][1:4] == (3, 1, pytest.approx(2 / 3))
    assert "2 test triple(s) have a term" in caplog.text


def test_training_triples_among_the_test_rows_are_reported(films, caplog):
    assert films.evaluate([("ex:ford", "ex:starredIn", "ex:raiders")]).stated == 1
    assert "flatters" in caplog.text


def test_a_test_file_of_another_graph_is_an_error(cli, films_file):
    assert cli("evaluate", films_file, DEMO_LEFT_OUT).fails_with("None of the 36 test triples")


def test_the_demo_beats_its_baseline(cli, demo_file):
    *predicates, overall = cli("evaluate", demo_file, DEMO_LEFT_OUT, "--format", "json").records()
    assert len(predicates) == 5 and (overall["predicate"], overall["triples"]) == (None, 36)
    assert overall["mrr"] > 0.85 > 0.4 > overall["baseline_mrr"]
