"""Answers given one at a time, against those given in batches, and both against plain NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graphs import DEMO, EX, loaded
from pyoxigraph import RdfFormat
from scipy import special

import kbsparql
from kbsparql.core import chance
from kbsparql.core.arrays import ids
from kbsparql.core.scratch import blank
from kbsparql.core.standing import SIDE
from kbsparql.model import search
from kbsparql.model.ballot import COLUMN, Queries
from kbsparql.model.recall import Recall
from kbsparql.parallel import Workers

AXIOMS = f"""@prefix : <{EX}> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
    :bornIn a owl:FunctionalProperty . :borders a owl:IrreflexiveProperty .
    :City owl:disjointWith :Country ."""


@pytest.fixture(scope="module")
def state(demo):
    store = loaded(DEMO)
    store.load(AXIOMS, RdfFormat.TURTLE)
    return kbsparql.connect(store, demo)._state()


def some_triples(state, count=300):
    """Stated ones, and the same with another object of the predicate, and with any entity."""
    random, graph = np.random.default_rng(0), state.snapshot.graph
    links = graph.links[np.isin(graph.links[:, 1], state.predictor.predicates)]
    stated = links[np.sort(random.integers(len(links), size=count))]
    objects = stated[:, 2], np.roll(stated[:, 2], 1), random.integers(graph.entity_count, size=count)
    return ids(np.vstack([np.column_stack([stated[:, :2], column]) for column in objects]))


@pytest.mark.parametrize("most_bytes", [0, 100_000, 10**9])
def test_threads_get_the_very_confidences_of_a_batch(state, most_bytes):
    triples, recall = some_triples(state), Recall(state.predictor, most_bytes)
    with Workers(1) as workers:
        expected = state.predictor.score(triples, workers).tolist()
    assert 0 < expected.count(0) < len(expected) / 2
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(recall.confidence, *np.tile(triples, (2, 1)).T.tolist())) == 2 * expected


@pytest.mark.parametrize(("top", "least"), [(1, 0.0), (10, 0.0), (100, 0.0), (10, 0.01)])
@pytest.mark.parametrize("most_bytes", [300_000, 10**9])
def test_the_best_answers_are_those_of_a_search(state, most_bytes, top, least):
    recall = Recall(state.predictor, most_bytes)
    for subject, predicate, object in some_triples(state, 8).tolist():
        for way, source in enumerate([subject, object]):
            question = search.Question(2 * predicate + way, ids([source]))
            everything = search.best(state.predictor, [question], 100, least)
            expected = zip(everything.triples[:, 2 - 2 * way], everything.confidence, strict=True)
            assert recall.best(question.relation, source, top, least) == list(expected)[:top]
    assert not blank(1).any()


def test_what_is_kept_stays_within_its_bound(state):
    """Kernels allocate outside Python's view, so this counts the objects that hold their memory."""
    recall, triples = Recall(state.predictor, 200_000), some_triples(state).tolist()
    sizes = []
    for triple in triples:
        recall.confidence(*triple)
        sizes.append(sum(opened.size for table in recall._opened for opened in table.values()))
    assert 100_000 < max(sizes) <= 200_000


def test_features_against_numpy(state):
    ranker, predicate = state.predictor.ranker, state.names.predicate("ex:borders")
    graph, factors, relation = ranker.graph, ranker.families.factors, 2 * predicate
    adjacent = np.zeros((graph.entity_count,) * 2)
    np.add.at(adjacent, (graph.links[:, 0], graph.links[:, 2]), 1)
    near = adjacent + adjacent.T > 0
    unit = factors.A / np.linalg.norm(factors.A, axis=1, keepdims=True)
    assert factors.rank
    for source in np.unique(graph.edges(relation)[0])[:10]:
        _, ballot, side = next(ranker.ask(relation, Queries.open(ids([source]))))
        rows, known = ballot.rows.entities, graph.answers(relation, ids([source])).entities
        found = dict(zip(COLUMN, ballot.features.T, strict=False))
        cosines, shared = unit[rows] @ unit[known].T, near[source] & (near.sum(1) <= 200)
        common = near[rows][:, shared] @ near.sum(1)[shared] ** -0.5 * (rows != source)
        latent = factors.A[rows] @ (factors.A[source] @ factors.R[relation])
        shift = (found["latent score"] - latent)[rows != source].mean()
        expected = {
            "damped path score": np.arcsinh(found["path score"]),
            "linked this way": 3 * (adjacent[source, rows] > 0),
            "linked the other way": 3 * (adjacent[rows, source] > 0),
            "common neighbours": np.log1p(3 * common),
            "type score": ranker.panel(relation).prior.parts[rows, 0],
            "latent score": np.minimum(latent + shift, 0),
            "inverse latent score": factors.A[rows] @ factors.R[relation + 1] @ factors.A[source],
            "like the source": 4 * unit[rows] @ unit[source],
            "like the answers": 4 * cosines.mean(axis=1),
            "like one answer": 4 * cosines.max(axis=1),
            "mixture": np.logaddexp(found["graph score"], found["latent score"]),
            "graph score by answers": found["graph score"] * np.log1p(len(known)) / 4,
        }
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=1e-3, err_msg=name)
        np.testing.assert_allclose(side["expected"], ranker.panel(relation).expected[rows], atol=1e-6)


def test_calibration_against_numpy():
    random = np.random.default_rng(0)
    lead, other = sides = np.zeros((2, 200), SIDE)
    for name in "odds", "paths", "strongest", "expected":
        sides[name] = 6 * random.standard_normal(sides.shape)
    sides["rank"], sides["known"] = random.integers(1, 99, sides.shape), random.integers(3, size=sides.shape)
    rows, likely = chance.inputs(lead, other), special.expit(sides["odds"])
    np.testing.assert_allclose(rows[:, [0, 4, -1]].T, [np.ones(200), np.log1p(lead["known"]), likely.prod(0)])
    evidence = rows[:, chance.FIRST_EVIDENCE : -1].T.reshape(2, -1, 200)
    np.testing.assert_allclose(
        evidence[:, 0], np.maximum(special.log_expit(sides["odds"]), -12) / 2, atol=1e-12
    )
    np.testing.assert_allclose(evidence[:, 5], np.arcsinh(sides["paths"]))

    weights = 0.3 * random.standard_normal((2, chance.INPUTS))
    z = (rows @ weights.T).max(axis=1)
    smooth = special.expit(2.5 * np.minimum(z, 0.7 * z + 0.3 * np.log(0.2))) ** 0.4
    caps = 200 * np.exp(other["expected"]) * likely[0], special.expit(lead["odds"] - likely[0] / 2)
    expected = np.min([smooth - 0.1 * smooth**8, *caps], axis=0) * np.where(lead["known"], 0.25, 1)
    scale = chance.Scale(weights, 0.7, 0.0, 0.1, (True, False), (0.25, 1.0))
    np.testing.assert_allclose(chance.unrestated(scale, lead, other), expected)
