"""Fixtures that the tests and the docstring examples share."""

from pathlib import Path

import pytest

import kbsparql

ROOT = Path(__file__).parent


@pytest.fixture(scope="session")
def films():
    return kbsparql.train(ROOT / "fixtures/star-wars.ttl")


@pytest.fixture(scope="session")
def demo():
    return kbsparql.train(ROOT / "fixtures/demo.ttl")


@pytest.fixture(autouse=True)
def _docstring_examples(request, doctest_namespace, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(ROOT)
        doctest_namespace["connect"] = kbsparql.connect
        doctest_namespace["films"] = request.getfixturevalue("films")
        doctest_namespace["demo"] = request.getfixturevalue("demo")
