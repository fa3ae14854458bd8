"""Real servers, emptied for each test. A test module takes them all with a star import."""

import os

import pytest
import servers
from endpoints import ROW_CAP, Real

from kbsparql.store.endpoint import manners, writer


@pytest.fixture(autouse=True)
def quick_and_alone(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("KBSPARQL_") and name != "KBSPARQL_TEST_ALL_SERVERS":
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(manners, "FIRST_WAIT", 0)
    monkeypatch.setattr(writer, "SILENCE_SECONDS", 0)


@pytest.fixture(scope="module")
def running_oxigraph(tmp_path_factory):
    with servers.oxigraph(tmp_path_factory.mktemp("oxigraph")) as url:
        yield Real(url)


@pytest.fixture(scope="module")
def running_virtuoso(tmp_path_factory):
    with servers.virtuoso(tmp_path_factory.mktemp("virtuoso"), ROW_CAP) as running:
        yield Real(running.url, running)


@pytest.fixture
def oxigraph(running_oxigraph):
    return running_oxigraph.emptied()


@pytest.fixture
def virtuoso(running_virtuoso):
    return running_virtuoso.emptied()


@pytest.fixture(params=["oxigraph", "virtuoso"])
def server(request):
    return request.getfixturevalue(request.param)
