"""The report that `train` ends with, and its time limit."""

import numpy as np
import pytest
from graphs import FILMS

import kbsparql
from kbsparql.model.records import HELD_OUT
from kbsparql.options import BETTER, NO_BETTER, ONLY_RESTATES, TOO_FEW
from kbsparql.tasks.verdict import quality


@pytest.mark.parametrize(
    ("ranks", "baseline", "verdict"),
    [
        ([], [], TOO_FEW),
        ([1] * 4, [9] * 4, TOO_FEW),
        ([1] * 5, [9] * 5, BETTER),
        ([1, 9] * 5, [2, 2] * 5, TOO_FEW),
        ([1, 9] * 15, [2, 2] * 15, NO_BETTER),
        ([1, 9] * 500, [2, 2] * 500, BETTER),
        ([1] * 30, [1] * 30, NO_BETTER),
    ],
)
def test_a_gain_must_stand_out_from_the_noise(ranks, baseline, verdict):
    records = np.zeros(len(ranks), HELD_OUT)
    records["rank"].T[:], records["baseline_rank"].T[:] = ranks, baseline
    assert quality(records).verdict == verdict


def test_ranks_past_the_shortlist_count_for_neither_side():
    records = np.zeros(1, HELD_OUT)
    records["rank"], records["baseline_rank"] = (2, np.inf), (4, 101)
    assert quality(records)[:2] == (0.25, 0.125)


def test_train_reports_the_largest_predicates_and_counts_the_rest(cli, tmp_path):
    random = np.random.default_rng(0)
    rows = [(s, "noise", o) for s, o in random.integers(0, 100, (300, 2))]
    rows += [row for s, o in random.integers(0, 100, (100, 2)) for row in [(s, "to", o), (o, "from", s)]]
    rows += [(i, f"rare{i}", i + 1) for i in range(20)]
    table, model = tmp_path / "graph.tsv", tmp_path / "model.kbm"
    table.write_text("".join(f"e{s}\t{p}\te{o}\n" for s, p, o in rows))
    outcome = cli("train", table, "--output", model, "--effort", "quick")
    lines = {line.split()[0]: line for line in outcome.err.splitlines() if line}
    assert outcome.out == "" and len(outcome.err.splitlines()) <= 21
    assert f"And 11 more ({TOO_FEW}: 11)." in outcome.err and "Do not rely on 21 of the 23" in outcome.err
    assert "kbsparql info" in outcome.err
    everything = {
        row["predicate"]: row for row in cli("info", model, "--format", "json").records()[0]["predicates"]
    }
    for predicate, verdict in ("noise", NO_BETTER), ("to", ONLY_RESTATES), ("rare0", TOO_FEW):
        row = everything[predicate]
        assert row["verdict"] == verdict and lines[predicate].endswith(verdict)
        assert f"{row['held_out_mrr']:.3f}" in lines[predicate]
        assert f"{row['baseline_mrr']:.3f}" in lines[predicate]


@pytest.mark.parametrize("limit", [0, -1, float("nan"), float("inf"), "60", True])
def test_a_time_limit_is_a_positive_number(limit):
    with pytest.raises(kbsparql.UsageError, match="positive number of seconds"):
        kbsparql.train(FILMS, time_limit=limit)
