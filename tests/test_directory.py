"""Searching the flat text finds what a table of all names does."""

from urllib.parse import quote, unquote

import numpy as np
import pytest

from kbsparql.graph.directory import Directory
from kbsparql.graph.term_index import TermIndex


def last_part(key):
    return unquote(key.rpartition("/")[2])


@pytest.mark.parametrize("seed", range(5))
def test_a_search_agrees_with_the_table(seed):
    random = np.random.default_rng(seed)
    words = ["".join(random.choice(list("aaé/ "), random.integers(1, 4))) for _ in range(120)]
    keys = sorted(
        {
            f"{random.choice(['a:', 'a:/', 'a:b/'])}{quote(it) if at % 3 else it}"
            for at, it in enumerate(words)
        }
    )
    labels = dict(zip(keys[::2], words, strict=False))
    index, used = TermIndex.of(keys, labels), Directory(TermIndex.of(keys, labels), last_part)
    for name in [*words, "", "absent", "\udc80"]:
        labelled = [at for at, key in enumerate(keys) if labels.get(key) == name]
        expected = labelled or [at for at, key in enumerate(keys) if last_part(key) == name]
        for directory in Directory(index, last_part), used:
            assert directory.called(name) == expected
            assert not name or directory.is_shared(name) == (len(labelled) > 1)
