"""Compiled kernels are kept on disk, and none outlives a change to what it calls."""

import os
import shutil
import subprocess
import sys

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
