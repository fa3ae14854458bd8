"""Every change is made whole or not at all: under a kill, a full disk and a failing store."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
import rdflib
from graphs import ROOT
from handmade import CHANGES, many, write
from holdings import contents, current, new_target
from rdflib.plugins.stores.memory import Memory

import kbsparql
from kbsparql.store.opening import open_kept

# The kernel kills a process that writes past its limit, as it would on kill -9, but at a byte of our choice.
CHILD = """
import resource, signal, sys
from pathlib import Path
from handmade import CHANGES, kbsparql
change, target, limit, dies = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), resource.RLIM_INFINITY))
signal.signal(signal.SIGXFSZ, signal.SIG_DFL if dies == "True" else signal.SIG_IGN)
try:
    CHANGES[change](Path(target))
except kbsparql.WriteError as error:
    sys.exit(str(error))
signal.raise_signal(signal.SIGKILL)  # in case a busy machine makes the parent late
"""
LIMIT = 400_000  # more than Oxigraph writes on opening, and less than any of the changes


def with_two_runs(target):
    write(target, many(0.9))
    write(target, many(0.8))
    return target


@pytest.fixture(scope="module", params=["folder", "out.nq"])
def original(request, tmp_path_factory):
    target = with_two_runs(new_target(request.param, tmp_path_factory.mktemp("original")))
    return target, contents(target)


@pytest.fixture
def copy(original, tmp_path):
    return (shutil.copytree if original[0].is_dir() else shutil.copy)(
        original[0], tmp_path / original[0].name
    )


def child(change, target, limit=resource.RLIM_INFINITY, dies=False):
    return subprocess.Popen(
        [sys.executable, "-B", "-c", CHILD, change, target, str(limit), str(dies)],
        env=os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}"},
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.mark.parametrize("change", CHANGES)
def test_a_full_disk_changes_nothing(original, copy, change):
    process = child(change, copy, LIMIT)
    error = process.communicate()[1]
    assert f"Cannot write {'to ' * copy.is_dir()}{copy}: " in error and "Traceback" not in error
    assert contents(copy) == original[1] and list(copy.parent.iterdir()) == [copy]


@pytest.mark.parametrize("change", CHANGES)
def test_death_with_half_of_the_bytes_written_changes_nothing(original, copy, change):
    process = child(change, copy, LIMIT, dies=True)
    process.communicate()
    assert process.returncode == -signal.SIGXFSZ and contents(copy) == original[1]
    CHANGES[change](copy)
    assert contents(copy) != original[1]


@pytest.mark.parametrize("original", ["folder"], indirect=True)
@pytest.mark.parametrize(
    ("change", "after"),
    [("materialize", (3, {0.7})), ("undo", (1, {0.9})), ("review", (2, set())), ("prune", (1, {0.8}))],
)
def test_kill_9_during_the_write_leaves_all_or_nothing(original, copy, change, after):
    old = set(copy.glob("*.log"))

    def has_begun():
        with contextlib.suppress(FileNotFoundError):
            return any(log.stat().st_size for log in set(copy.glob("*.log")) - old)

    process = child(change, copy)
    while process.poll() is None and not has_begun():
        time.sleep(0.0002)
    process.kill()
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    if contents(copy) != original[1]:
        found = current(copy)
        assert (len(kbsparql.runs(copy)), set(found.values())) == after and len(found) in (0, 500)
        assert len(kbsparql.reviews(copy)) == 500 - len(found)


def test_a_store_that_a_full_disk_kept_from_being_created_can_be_created_later(tmp_path):
    assert "Cannot write" in child("materialize", tmp_path, 0).communicate()[1]
    write(tmp_path, {"apb": 0.9})
    assert current(tmp_path) == {"apb": 0.9}


class Failing(Memory):
    steps = None

    def step(self):
        if self.steps is not None:
            self.steps -= 1
            if self.steps == 0:
                raise OSError("disk full")

    def add(self, *arguments, **options):
        self.step()
        super().add(*arguments, **options)

    def remove(self, *arguments, **options):
        self.step()
        super().remove(*arguments, **options)


@pytest.mark.parametrize("change", CHANGES)
def test_a_failing_rdflib_dataset_is_rolled_back(change):
    dataset = with_two_runs(rdflib.Dataset(Failing()))
    before = contents(dataset)
    dataset.store.steps = {"materialize": 9000, "prune": 3000}.get(change, 5000)  # late in each
    with pytest.raises(kbsparql.WriteError, match="disk full"):
        CHANGES[change](dataset)
    assert contents(dataset) == before


def test_a_file_that_changed_meanwhile_is_not_overwritten(tmp_path):
    path = tmp_path / "out.trig"
    run = write(path, {"apb": 0.9})
    with open_kept(path, to_write=True) as stale:
        kbsparql.review(path, reject=run.statements)
        with pytest.raises(kbsparql.WriteError, match="meanwhile"):
            stale.change([], [])
    assert len(kbsparql.reviews(path)) == 1
