"""Updates on a source of which kbsparql has only a part, or an old copy."""

import pytest
import servers
from graphs import EX
from served import ask, serving, update

import kbsparql

PREFIX = f"PREFIX : <{EX}> "


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with servers.oxigraph(tmp_path_factory.mktemp("server")) as url:
        ask(url, PREFIX + "INSERT DATA { GRAPH :g { :a :p :b } GRAPH :h { :a :p :c } }", kind="update")
        yield url


@pytest.mark.parametrize(
    "text",
    [
        "DELETE DATA { GRAPH :h { :a :p :c } }",
        "DROP SILENT GRAPH :h",
        "COPY :g TO :h",
        "INSERT { :a :q :b } WHERE { FILTER NOT EXISTS { GRAPH :h { :a :p :c } } }",
        "INSERT { :a :q ?o } USING :h WHERE { :a :p ?o }",
        "WITH :h INSERT { :a :q ?o } WHERE { :a :p ?o }",
    ],
)
def test_a_graph_that_was_not_fetched_is_not_taken_for_empty(url, text):
    with pytest.raises(kbsparql.QueryError, match="needs to know the graph"):
        kbsparql.connect(url, graphs=EX + "g").update(PREFIX + text)


def test_a_union_already_has_what_a_named_graph_holds(tmp_path):
    with servers.oxigraph(tmp_path, "--union-default-graph") as url:
        kb = kbsparql.connect(url)
        kb.update(PREFIX + "INSERT DATA { GRAPH :g { :a :p :b } }")
        kb.update(PREFIX + "INSERT DATA { :a :p :b, :c }")
        assert len(kb.query("SELECT * { ?s ?p ?o }")) == 2


def test_the_server_sees_an_edit_that_kept_the_count(url, films):
    ask(url, PREFIX + "INSERT DATA { :ford :played :x }", kind="update")
    with serving(url, films, allow_updates=True) as server:
        ask(
            url, PREFIX + "DELETE DATA { :ford :played :x } ; INSERT DATA { :ford :played :y }", kind="update"
        )
        assert (
            update(server, PREFIX + "DELETE WHERE { :ford :played ?o }; INSERT DATA { :a :played :b }").status
            == 204
        )
    assert ask(url, PREFIX + "ASK { :ford :played ?o }", {"Accept": "application/json"}).result is False
