"""Compiled kernels are kept on disk, and none outlives a change to what it calls."""

import os
import shutil
import subprocess
import sys

import pytest
from graphs import ROOT

ASK = """
import numpy as np
from kbsparql.core import chance, standing
sides = np.ones(1, standing.SIDE)
scale = chance.Scale(np.zeros((2, chance.INPUTS)), 1.0, 0.0, 0.0, (True, True), (1.0, 1.0))
print(chance.unrestated(scale, sides, sides)[0], sum(chance.unrestated.stats.cache_hits.values()))
"""


def test_a_change_in_another_file_is_noticed(tmp_path):
    shutil.copytree(ROOT / "kbsparql", tmp_path / "kbsparql", ignore=shutil.ignore_patterns("__pycache__"))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "KBSPARQL_NO_CACHE": ""}

    def ask():
        return subprocess.check_output([sys.executable, "-c", ASK], cwd=tmp_path, env=environment).split()

    (first, _), again = ask(), ask()
    assert again == [first, b"1"]
    with (tmp_path / "kbsparql/core/solver.py").open("a") as file:
        file.write("MARGIN = 5.0\n")
    assert float(ask()[0]) < float(first)


@pytest.mark.parametrize("has_a_home", [True, False])
def test_a_read_only_install_compiles_and_says_so(tmp_path, has_a_home):
    shutil.copytree(ROOT / "kbsparql", tmp_path / "kbsparql", ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even root from writing there.
    (tmp_path / "kbsparql/core/__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if has_a_home else home.touch()
    places = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": "", "KBSPARQL_NO_CACHE": ""}
    command = [sys.executable, "-c", "import logging; logging.basicConfig(level='INFO')" + ASK]
    first, second = (
        subprocess.run(
            command, cwd=tmp_path, env=os.environ | places, capture_output=True, text=True, check=True
        )
        for _ in range(2)
    )
    assert first.stdout.split()[0] == second.stdout.split()[0] and first.stderr.count("Compiling") == 1
    assert ("later runs skip this" in first.stderr) == has_a_home
    assert (second.stderr == "") if has_a_home else ("set NUMBA_CACHE_DIR" in second.stderr)
