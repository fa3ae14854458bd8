"""train --time-limit. A made-up clock stands in for slow training, so no test depends on speed."""

import time
from dataclasses import astuple

import pytest
from graphs import FILMS

import kbsparql
from kbsparql.features.settings import EFFORTS, effort_at
from kbsparql.model.time_limit import best_in_time
from kbsparql.parallel import Workers


def test_a_generous_limit_gives_the_model_of_no_limit():
    limited, free = (kbsparql.train(FILMS, effort="quick", time_limit=limit) for limit in (3600, None))
    assert limited.predict(predicate="ex:starredIn") == free.predict(predicate="ex:starredIn")


def test_too_short_a_limit_is_an_error_and_writes_nothing(cli, tmp_path):
    assert cli("train", FILMS, "--output", tmp_path / "m.kbm", "--time-limit", 1e-6).fails_with("time limit")
    assert not any(tmp_path.iterdir())


def test_levels_pass_through_the_named_efforts():
    assert [effort_at(level) for level in (0, 1, 2)] == list(EFFORTS.values())
    between = zip(*(astuple(effort_at(level)) for level in (0, 0.5, 1)), strict=True)
    assert all(low <= middle <= high for low, middle, high in between)
    assert EFFORTS["quick"].paths < effort_at(0.5).paths < EFFORTS["normal"].paths


@pytest.mark.parametrize(("limit", "name"), [(30, "quick"), (400, "quick"), (1500, "normal"), (9000, "best")])
def test_the_greatest_effort_that_finished_is_returned(monkeypatch, limit, name):
    """Here an effort takes as many seconds as it has paths."""
    now, finished = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def fit(effort, workers):
        now[0] += effort.paths
        finished.append(workers.run(lambda: effort))
        return effort

    effort, reached = best_in_time(fit, "best", limit, Workers(1))
    assert effort is finished[-1] and reached == name
    assert sum(done.paths for done in finished) <= limit
    assert name == "best" or effort.paths > limit / 6
