"""Confidences, on generated graphs whose missing links are known."""

from dataclasses import replace

import numpy as np
import pytest
from graphs import ex, nodes, store_of

import kbsparql
from kbsparql.core.arrays import rows_among
from kbsparql.core.chance import inputs
from kbsparql.core.standing import SIDE
from kbsparql.model.contrast import Contrast
from kbsparql.model.missing_share import missing_odds
from kbsparql.model.sample import Census, Sample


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


def test_arbitrary_pairs_score_low(demo):
    snapshot, random = demo._state().snapshot, np.random.default_rng(0)
    sizes = [len(snapshot.entities), len(snapshot.predicates), len(snapshot.entities)]
    rows = random.integers(0, sizes, (3000, 3), np.int32)
    rows = rows[~rows_among(rows, snapshot.links) & demo._state().predictor.can_judge(rows)].tolist()
    confidence = demo.score([snapshot.names.triple_terms(*row) for row in rows])
    assert confidence.mean() < 0.002 and np.quantile(confidence, 0.999) < 0.5


def test_trial_counts_what_materialize_would_write(cli, tmp_path):
    table = tmp_path / "graph.tsv"
    table.write_text("".join("\t".join(triple) + "\n" for triple in world(0, ["friend"])))
    (done,) = cli("trial", table, "--effort", "quick", "--format", "json").records()
    lowest = done["thresholds"][0]
    assert done["hidden"] == round(0.1 * len(world(0, ["friend"]))) and lowest["recovered"] > 0.4
    assert done["missing_share"] == pytest.approx(0.1, rel=0.35)
    assert lowest["low"] - 0.15 < lowest["stated"] < lowest["high"] + 0.05
    for part in "bins", "predicates":
        assert sum(row["predictions"] for row in done[part]) == lowest["predictions"]
    assert cli("trial", table, "--hide", "10").fails_with("share to hide")
    assert cli("trial", table, "--hide", "1e-9").fails_with("nothing to hide")


def test_no_further_value_is_promised_where_subjects_lose_all_or_none():
    """Some people dislike their third sight. That looks like gaps, at about the rate of the real ones."""
    random, triples = np.random.default_rng(0), []
    for i, town in enumerate(random.integers(50, size=1500).tolist()):
        triples += [(f"p{i}", "livesIn", f"t{town}"), (f"p{i}", "votesIn", f"t{town}")]
        triples += [(f"p{i}", "likes", f"s{town}-{k}") for k in range(3) if k < 2 or random.random() < 0.85]
    triples += [(f"s{town}-{k}", f"sight{k}", f"t{town}") for town in range(50) for k in range(3)]
    done = kbsparql.trial(store_of(triples), all_values=True, effort="quick")
    assert done.thresholds[0].predictions > 100
    assert all(row.stated < row.high + 0.05 for row in done.thresholds if row.predictions >= 30)


def test_unseen_scores_are_near_those_of_a_fit_without_the_group():
    random = np.random.default_rng(0)
    is_held_out, lead = np.arange(300) < 100, np.ones(300, SIDE)
    lead["odds"], lead["paths"] = random.standard_normal((2, 300)) + is_held_out
    sample = Sample(lead, lead, is_held_out, np.ones(300), np.arange(300) // 2, np.zeros(300), 100, 0.2)
    (weights,), (unseen,) = Contrast([sample]).fit(8.0)
    rows = inputs(lead, lead)
    for row in 0, 50, 150, 250:
        kept = replace(sample, weight=np.where(sample.group == sample.group[row], 1e-9, 1.0))
        refitted = rows[row] @ Contrast([kept]).fit(8.0)[0][0]
        assert unseen[row] - rows[row] @ weights == pytest.approx(refitted - rows[row] @ weights, rel=0.3)


def census(odds, held=400, coverage=1.0):
    """A predicate whose surest candidates have these odds, and whose others are hopeless."""
    stated = np.append(np.ones(held), np.ones(round(held / coverage) - held))
    score = np.append(np.ones(held), np.zeros(len(stated) - held))
    unstated = np.append(np.ones(round(odds * held * 10)), np.full(len(stated) - held, 100.0))
    rival_score = np.append(np.ones(round(odds * held * 10)), np.zeros(len(stated) - held))
    nothing = np.zeros(len(stated)), np.zeros(len(unstated))
    return Census(
        np.append(score, rival_score),
        np.append(10 * stated, nothing[1]),
        np.append(nothing[0], unstated),
        len(stated),
    )


@pytest.mark.parametrize(
    ("candidates", "sources", "halves", "expected"),
    [
        ([census(0.2, coverage=0.4)] * 3, [census(0.11, 2000)], (0, 0), 0.105),  # weak rules, tight sources
        ([census(0.11)] * 3, [census(0.06, 2000)], (0, 0), 0.105),  # sources that give themselves away
        ([census(0.1, 2000, 0.5)], [], (30000, 3300), 0.11),  # halves, counted exactly
        ([census(0.11, 500, 0.8)], [], (5000, 750), 0.105),  # halves with exceptions
    ],
)
def test_the_missing_share_follows_the_tightest_sound_bound(candidates, sources, halves, expected):
    count = len(candidates)
    odds = missing_odds(candidates, [None] * count, [halves] * count, sources, None)
    assert odds.sum(axis=1) == pytest.approx(expected, rel=0.04)
