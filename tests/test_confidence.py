"""Confidences, on generated graphs whose missing links are known."""

import numpy as np
import pytest
from graphs import ex, nodes, store_of

import kbsparql


def world(seed, mutual):
    """Some predicates are always mutual. A person has their town's language seven times in ten."""
    random, people = np.random.default_rng(seed), 1500
    town = random.integers(60, size=people)
    language = np.where(random.random(people) < 0.7, town % 12, random.integers(12, size=people))
    triples = {
        (f"p{a}", predicate, f"p{b}")
        for predicate in mutual
        for pair in random.integers(people, size=(1500, 2)).tolist()
        for a, b in (pair, pair[::-1])
        if a != b
    }
    triples |= {(f"p{i}", "livesIn", f"t{town[i]}") for i in range(people)}
    triples |= {(f"p{i}", "speaks", f"l{language[i]}") for i in range(people)}
    return sorted(triples)


def trial(share, mutual=("friend",), **options):
    triples = world(0, mutual)
    is_hidden = np.random.default_rng(1).random(len(triples)) < share
    store = store_of(triple for triple, hidden in zip(triples, is_hidden, strict=True) if not hidden)
    model = kbsparql.train(store, effort="quick", **options)
    run = kbsparql.connect(store, model).materialize(0.4, dry_run=True)
    return model, run.statements, set(nodes(triples))


@pytest.mark.parametrize(
    ("share", "mutual"),
    [(0.03, ["friend"]), (0.1, ["friend"]), (0.25, ["friend"]), (0.25, ["friend", "neighbour"])],
)
def test_confidences_hold_without_being_told_how_much_is_missing(share, mutual):
    model, statements, truth = trial(share, mutual)
    assert model.info().predicates[0].missing_share == pytest.approx(share, rel=0.35)
    for predicate, least_found in ("friend", 1500 * share), ("speaks", 500 * share):
        own = [statement for statement in statements if statement.predicate == ex(predicate)]
        stated = np.mean([statement.confidence for statement in own])
        observed = np.mean([statement[:3] in truth for statement in own])
        error = 2 * np.sqrt(stated * (1 - stated) / len(own))
        assert len(own) > least_found and -0.05 - error < observed - stated < 0.2 + error


def test_a_weak_rule_on_a_complete_graph_adds_nothing():
    """Three people in ten lack their town's language, and it is missing for none of them."""
    assert trial(0.0)[1] == []


def test_a_given_missing_share_is_used():
    model, statements, _ = trial(0.1, missing_share=0.01)
    assert [row.missing_share for row in model.info().predicates] == pytest.approx([0.01] * 3)
    assert len(statements) < 20
