"""Training, searching and auditing on a Dask cluster of separate processes."""

import os
import signal
from collections import Counter

import pytest
from graphs import DEMO, FILMS

import kbsparql
from kbsparql.api.working import working
from kbsparql.graph.links import LinkGraph

distributed = pytest.importorskip("distributed")

from kbsparql import cluster  # noqa: E402  (it needs Dask)


@pytest.fixture(scope="module")
def local():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings) as running,
        distributed.Client(running, set_as_default=False) as client,
    ):
        yield client


def saved(model, folder):
    model.save(folder / "model.kbm")
    return (folder / "model.kbm").read_bytes()


@pytest.fixture(scope="module")
def by_threads(tmp_path_factory):
    return saved(kbsparql.train(FILMS, effort="quick"), tmp_path_factory.mktemp("threads"))


def test_the_model_is_the_local_one_and_the_graph_is_sent_once(local, by_threads, cli, tmp_path, monkeypatch):
    sent, name_of = {}, cluster.Cluster._name_of

    def watched(self, value):
        sent[name := name_of(self, value)] = value
        return name

    monkeypatch.setattr(cluster.Cluster, "_name_of", watched)
    address, output = local.scheduler.address, tmp_path / "model.kbm"
    assert cli("train", FILMS, "--effort", "quick", "--scheduler", address, "--output", output).status == 0
    assert output.read_bytes() == by_threads
    graphs = [it for it in sent.values() if isinstance(it, LinkGraph) and "_made_from" not in vars(it)]
    sizes = Counter(len(it.links) for it in graphs)
    assert sizes[max(sizes)] == 1
    assert all(local.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert not any(local.run(lambda: len(cluster._parcels)).values())


def test_a_search_and_an_audit_are_the_local_ones(local, demo):
    here, there = (kbsparql.connect(DEMO, demo, scheduler=it) for it in (None, local.scheduler.address))
    for work in lambda kb: kb.materialize(0.5).statements, lambda kb: kb.validate().findings:
        before = sum(local.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert work(there) == work(here) != []
        assert sum(local.run(lambda dask_worker: dask_worker.state.executed_count).values()) > before


@pytest.mark.parametrize("after", [6, 12], ids=["within a stage", "between two"])
def test_a_killed_worker_changes_nothing(after, local, by_threads, tmp_path, monkeypatch):
    local.wait_for_workers(2, 60)
    stream, victims, results = cluster.Cluster.stream, list(local.run(os.getpid).values())[:1], []

    def deadly(*arguments):
        for result in stream(*arguments):
            results.append(result)
            if len(results) == after:
                os.kill(victims[0], signal.SIGKILL)
            yield result

    monkeypatch.setattr(cluster.Cluster, "stream", deadly)
    assert (
        saved(kbsparql.train(FILMS, effort="quick", scheduler=local.scheduler.address), tmp_path)
        == by_threads
    )
    assert len(results) > 24 and victims[0] not in local.run(os.getpid).values()


LAZY_TASK = """
lazy import colorsys
lazy from fractions import Fraction

def task(number):
    return str(Fraction(number, 6)), colorsys.ONE_THIRD
"""


def test_a_task_may_use_a_lazy_import_that_is_yet_to_be_made(local):
    # In this module, pytest would make the imports as it looks for fixtures.
    exec(LAZY_TASK, script := {"__name__": "script"})
    with working(1, local.scheduler.address) as workers:
        assert list(workers.farm(script["task"], [3], "Dividing")) == [("1/2", 1 / 3)]


def test_an_address_that_is_none_is_one_error(cli, tmp_path):
    outcome = cli("train", FILMS, "--scheduler", "nonsense://127.0.0.1", "--output", tmp_path / "model.kbm")
    assert outcome.fails_with("Cannot reach the Dask scheduler")
