"""SPARQL Update through a connection, on every kind of store."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pyoxigraph as ox
import pytest
import rdflib
from graphs import EX, FILMS, ex, loaded
from holdings import contents, quads

import kbsparql
from kbsparql.store.union import Union

KINDS = ["store", "folder", "dataset"]
PREFIX = f"PREFIX : <{EX}> PREFIX kb: <urn:kbsparql:> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n"
SPREAD = ":a :p :default, :both . :g { :a :p :g, :both } :h { :a :p :h }"
GUESS = """INSERT { GRAPH kb:predictions { :ford :starredIn ?film } }
    WHERE { BIND(kb:object(:ford, :starredIn) AS ?film) }"""


@pytest.fixture
def make(tmp_path):
    def store_of(kind, trig):
        if kind in ("dataset", "graph"):
            graph = rdflib.Dataset() if kind == "dataset" else rdflib.Graph()
            graph.parse(data=PREFIX + trig, format="trig" if kind == "dataset" else "turtle")
            return graph
        store = ox.Store(str(tmp_path / "store") if kind == "folder" else None)
        store.load(PREFIX + trig, ox.RdfFormat.TRIG)
        return tmp_path / "store" if kind == "folder" else store

    return store_of


def parsed(trig):
    return set(ox.parse(PREFIX + trig, ox.RdfFormat.TRIG))


def up_to_blank_nodes(found):
    dataset = ox.Dataset(found)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def everything(kb):
    return sorted(map(str, map(tuple, kb.query("SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"))))


def test_an_update_inserts_what_the_model_predicts(make, films):
    for kind in [*KINDS, "graph"]:
        source = make(kind, FILMS.read_text())
        kb = kbsparql.connect(source, films)
        done = kb.update(
            PREFIX + "INSERT { ?s :starredIn ?o } "
            "WHERE { VALUES ?s { :ford :nobody } BIND(kb:object(?s, :starredIn) AS ?o) }"
        )
        fact = ox.Quad(ex("ford"), ex("starredIn"), ex("starWars"))
        assert (done.removed, done.added, list(done.unbound.values())) == ([], [fact], [1])
        assert fact in quads(source)
        assert kb.predict(ex("ford"), ex("starredIn"))[0].object != ex("starWars")


STANDARD = {
    "data": "INSERT DATA { :b :q 1, 'x;}#'@en-GB ; :r ( 1 2 ), [ :p :a\\#b ] . "
    "GRAPH kb:predictions { :b :q 2 } . :c :q 3 }",
    "delete data": "delete data { :a :n 01 ; :p :nothing } # ; DROP ALL",
    "delete where": "DELETE WHERE { ?s :p ?x . ?x :q ?o }",
    "blank nodes kept": "DELETE { ?x :q ?o } INSERT { ?x :r ?o, ?x } WHERE { ?x :q ?o }",
    "blank nodes made": "INSERT { ?s :r _:n . _:n :value $o } WHERE { ?s :p ?o }",
    "misplaced terms": "INSERT { ?o :r ?s . ?s :r ?none . GRAPH ?none { ?s :r 1 } } WHERE { ?s ?p ?o }",
    "delete before insert": "DELETE { ?s :n ?n } INSERT { ?s :n 1, 2 } WHERE { ?s :n ?n FILTER(?n<2&&?n>0) }",
    "later sees earlier": "INSERT DATA { :a :n 5 }; INSERT { :a :sum ?t } "
    "WHERE { SELECT (SUM(?n) AS ?t) { :a :n ?n } }",
    "later undoes earlier": "INSERT DATA { :a :n 5 }; DELETE DATA { :a :n 5, 1 }; INSERT DATA { :a :n 1 };",
    "with": "WITH kb:predictions DELETE { ?s ?p ?o } INSERT { ?o ?p ?s } WHERE { ?s ?p ?o }",
    "using": "WITH kb:predictions:2 INSERT { ?s ?p ?o } USING kb:predictions WHERE { ?s ?p ?o }",
    "using named": "INSERT { ?g :has ?o } USING NAMED kb:predictions "
    "WHERE { { GRAPH ?g { ?s ?p ?o } } UNION { ?g ?p ?o } }",
    "base": f"BASE <{EX}> INSERT DATA {{ GRAPH <g> {{ <a> <p> <b> }} }}; COPY <g> TO <h>",
    "move": "MOVE DEFAULT TO GRAPH kb:predictions",
    "add": "ADD SILENT kb:predictions TO DEFAULT; "
    "COPY DEFAULT TO DEFAULT; MOVE kb:predictions TO kb:predictions",
    "create": "CREATE GRAPH :g; INSERT DATA { GRAPH :g { :a :p :b } }; CREATE SILENT GRAPH :g",
    "clear": "CLEAR DEFAULT; INSERT { ?s ?p ?o } WHERE { GRAPH ?g { ?s ?p ?o } }; DROP NAMED",
    "drop all": "INSERT DATA { GRAPH :g { :a :p :b } }; DROP ALL; INSERT DATA { :a :p :b }",
    "nothing": "",
    "less than is no IRI": "INSERT { :a :r ?n } WHERE { :a :n ?n FILTER(?n<2&&STR(?n)!='>') }; "
    "INSERT { :a :s 'x' } WHERE { BIND((1)<2&&'>'!='}' AS ?x) FILTER(?x) }",
    "IRIs side by side": "INSERT { ?s :r ?t } WHERE { FILTER(true) VALUES (?s ?o) { (<a:s#1><a:o#1>) }\n"
    "BIND(STR(OBJECT(<<(<a:s#1><a:p#1><a:o#1>)>>)) AS ?t) }",
    "no space after a dot": "INSERT DATA { :a :r 3.GRAPH kb:predictions { :a :q 1.5 } :a :r 'x'@en.GRAPH :g "
    "{ :a :q 2 } :a :r true.GRAPH :h { :a.b :q 3 } }",
    "a graph after a number": "INSERT DATA { GRAPH kb:predictions { :b :q 2 } }; "
    "INSERT { :a :saw ?o } WHERE { :a :n 1.GRAPH kb:predictions { :b :q ?o } }",
    "a graph without a space": "PREFIX : <urn:kbsparql:> "
    "INSERT DATA { GRAPH :predictions { <a:b> <a:q> 2 } }; "
    "INSERT { <a:a> <a:saw> ?o } WHERE { GRAPH:predictions { ?s <a:q> ?o } }",
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", STANDARD)
def test_with_all_facts_in_the_default_graph_it_is_standard_sparql(make, kind, name):
    trig = ":a :p :b, [ :q 'x' ] ; :n 1 . kb:predictions { :a :p :c }"
    source, reference = make(kind, trig), make("store", trig)
    kb = kbsparql.connect(source)
    before = quads(source)
    done = kb.update(PREFIX + STANDARD[name])
    reference.update(PREFIX + STANDARD[name])
    after = quads(source)
    assert up_to_blank_nodes(after) == up_to_blank_nodes(reference)
    assert (set(done.removed), set(done.added)) == (before - after, after - before)
    assert everything(kb) == everything(kbsparql.connect(source))


LENIENT = {
    "space": "<a:s s> <a:p> <a:o> .",
    "relative": "<a:s> <a:p> <o> .",
    "datatype": '<a:s> <a:p> "x"^^<a:%zz> .',
    "language": '<a:s> <a:p> "x"@abcdefghijk .',
    "graph": "<a:s> <a:p> <a:o> <a:g g> .",
    "reads as two": r"<a:s> <a:p> <a:1\u003E\u002C\u003Ca:2> .",
}


@pytest.mark.parametrize("name", LENIENT)
def test_what_was_loaded_leniently_can_be_deleted_and_moved(name):
    store = ox.Store()
    store.bulk_load(LENIENT[name], ox.RdfFormat.N_QUADS, lenient=True)
    [before] = store
    kbsparql.connect(store).update("DELETE { ?s ?p ?o } INSERT { ?s <a:q> ?o } WHERE { ?s ?p ?o }")
    assert list(store) == [ox.Quad(before.subject, ox.NamedNode("a:q"), before.object)]


UNION = {
    "delete from every graph": ((), "DELETE DATA { :a :p :both, :h }", ":a :p :default . :g { :a :p :g }"),
    "each triple once": (
        (),
        "INSERT { :a :n ?n } WHERE { SELECT (COUNT(*) AS ?n) { ?s ?p ?o } }",
        SPREAD + ":a :n 4 .",
    ),
    "delete from one graph": (
        (),
        "DROP GRAPH :g; INSERT { :a :saw ?o } WHERE { :a :p ?o }",
        ":a :p :default, :both ; :saw :default, :both, :h . :h { :a :p :h }",
    ),
    "from named to default": (
        (),
        "INSERT { ?s ?p ?o } WHERE { GRAPH :h { ?s ?p ?o } }; DROP GRAPH :h",
        ":a :p :default, :both, :h . :g { :a :p :g, :both }",
    ),
    "union takes in a new graph": (
        (),
        "INSERT DATA { GRAPH :i { :b :q :c } }; DELETE WHERE { :b ?p ?o }",
        SPREAD,
    ),
    "narrowed": (
        [EX + "g"],
        "DELETE { ?s :p ?o } INSERT { ?s :q ?o } WHERE { ?s :p ?o }",
        ":a :p :default, :both . :g { :a :q :g, :both } :h { :a :p :h }",
    ),
    "narrowed to default": (["default"], "MOVE :h TO DEFAULT", ":a :p :h . :g { :a :p :g, :both }"),
    "prefix after a semicolon": (
        (),
        f"DROP GRAPH :g; PREFIX : <{EX}h> DROP GRAPH :",
        ":a :p :default, :both .",
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", UNION)
def test_the_default_graph_is_the_union(make, kind, name):
    graphs, update, expected = UNION[name]
    source = make(kind, SPREAD)
    kb = kbsparql.connect(source, graphs=graphs)
    kb.update(PREFIX + update)
    assert quads(source) == parsed(expected)
    assert everything(kb) == everything(kbsparql.connect(source, graphs=graphs))


@pytest.mark.parametrize(
    ("graphs", "update", "message"),
    [
        ((), "CLEAR DEFAULT", "DEFAULT is ambiguous"),
        ((), "COPY :g TO DEFAULT", "DEFAULT is ambiguous"),
        ((), "MOVE :typo TO :g", "holds no triples"),
        ((), "CREATE GRAPH :g", "it exists"),
        ([EX + "g"], "DROP ALL", "reach beyond"),
        ([EX + "g", EX + "h"], "INSERT DATA { :a :p :b }", "needs GRAPH or WITH"),
        ((), "DROP GRAPH :g ;\n\n INSERT DATA { :a :p }", "syntax error at line 4, near column 2[12]"),
        ((), "INSERT DATA { no:a :p :b }", "prefix no: is not declared"),
        ((), "INSERT DATA { :a :p :b", "syntax error"),
        ((), "DELETE DATA { [] :p :b }", "cannot name a blank node"),
        ((), "INSERT { 1 :p :b } WHERE {}", "no triple"),
        ((), "DROP GRAPH :g; PREFIX", "in a PREFIX"),
        ((), "DROP SILENTGRAPH :g", "SILENTGRAPH needs a space"),
        ((), "DROPALL", "DROPALL needs a space"),
        ((), "DROP GRAPH:g", "GRAPH:g needs a space"),
        ((), "DELETEWHERE { ?s ?p ?o }", "DELETEWHERE needs a space"),
        ((), "WITH:g DELETE { ?s ?p ?o } WHERE { ?s ?p ?o }", "WITH:g needs a space"),
        ((), "DELETE { ?s ?p ?o } USING:g WHERE { ?s ?p ?o }", "USING:g needs a space"),
        ((), "ASK {}", "This is a query"),
    ],
)
def test_what_is_unclear_or_malformed_is_refused(make, graphs, update, message):
    source = make("store", SPREAD)
    with pytest.raises(kbsparql.QueryError, match=message):
        kbsparql.connect(source, graphs=graphs).update(PREFIX + update)
    assert quads(source) == parsed(SPREAD)


@pytest.mark.parametrize("kind", [*KINDS, "graph"])
def test_a_failure_in_a_function_changes_nothing(make, films, kind):
    source = make(kind, FILMS.read_text())
    kb = kbsparql.connect(source, films)
    before, seen = contents(source), everything(kb)
    with pytest.raises(kbsparql.QueryError, match="integer from 1 up") as kept:
        kb.update(
            PREFIX + "DELETE WHERE { ?s :played ?o }; INSERT { :ford :starredIn ?o } "
            "WHERE { VALUES ?k { 1 0 } "
            "BIND(kb:object(:ford, :starredIn, ?k) AS ?o) }; INSERT DATA { :a :p :b }"
        )
    assert (contents(source), everything(kb)) == (before, seen)
    assert kept.value and kb.update(PREFIX + "INSERT DATA { :a :p :b }").added  # no lock is left behind


def test_files_and_several_stores_are_refused():
    for source, message in (FILMS, "never rewrites"), ([loaded(FILMS), ox.Store()], "several"):
        with pytest.raises(kbsparql.WriteError, match=message):
            kbsparql.connect(source).update("CLEAR ALL")


def test_a_path_is_no_sparql():
    kb = kbsparql.connect(ox.Store())
    for run in kb.query, kb.update:
        with pytest.raises(kbsparql.UsageError, match="as a string"):
            run(FILMS)


def test_what_rdflib_cannot_keep_is_refused(make):
    graph = make("graph", ":a :p :b .")
    for triples, message in ("GRAPH :g { :a :p :b }", "no named graphs"), (":a :p <<( :a :p :b )>>", "1.2"):
        with pytest.raises(kbsparql.WriteError, match=message):
            kbsparql.connect(graph).update(
                f"{PREFIX} DELETE WHERE {{ ?s ?p ?o }}; INSERT DATA {{ {triples} }}"
            )
    assert quads(graph) == parsed(":a :p :b .")


def test_triple_terms_are_filled(make):
    store = make("store", ":a :p :b .")
    kbsparql.connect(store).update(
        PREFIX + "DELETE { ?s ?p ?o } INSERT { :r :of <<( ?s ?p ?o )>> } WHERE { ?s ?p ?o }"
    )
    assert quads(store) == parsed(":r :of <<( :a :p :b )>> .")


def test_rdflib_terms_keep_their_spelling():
    def number(text):
        return rdflib.Literal(text, datatype=rdflib.XSD.int, normalize=False)

    a, p, odd = rdflib.URIRef(EX + "a"), rdflib.URIRef(EX + "p"), rdflib.BNode("not a/label")
    dataset = rdflib.Dataset()
    gone = [
        number("01"),
        number("1"),
        rdflib.Literal("x", datatype=rdflib.XSD.string),
        rdflib.Literal("x", "en-GB"),
    ]
    for value in [*gone, number("02")]:
        dataset.graph(EX + "g").add((odd, p, value))
    kbsparql.connect(dataset).update(
        PREFIX + "DELETE { ?s :p ?o } WHERE { ?s :p ?o FILTER(STR(?o) != '2') }; MOVE :g TO :h; "
        "INSERT { GRAPH :h { :a :p '03'^^xsd:int, ?s } } WHERE { ?s :p 2 }"
    )
    assert set(dataset.graph(EX + "h")) == {(odd, p, number("02")), (a, p, number("03")), (a, p, odd)}
    assert len(quads(dataset)) == 3


def test_load_reads_a_document(make, tmp_path):
    (tmp_path / "more.ttl").write_text(PREFIX + ":b :p :c .")
    with HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        url, store = f"http://127.0.0.1:{web.server_port}/", make("store", "")
        kb = kbsparql.connect(store)
        try:
            kb.update(f"{PREFIX} LOAD <{url}more.ttl> INTO GRAPH :g; LOAD SILENT <{url}none.ttl>")
            with pytest.raises(kbsparql.QueryError, match="Cannot LOAD"):
                kb.update(f"DROP ALL; LOAD <{url}none.ttl>")
            with pytest.raises(kbsparql.QueryError, match=r"none\.ttl") as refused:
                kb.update(f"LOAD <{url.replace('://', '://me:secret@')}none.ttl?key=secret>")
            assert "secret" not in str(refused.value)
        finally:
            web.shutdown()
    assert quads(store) == parsed(":g { :b :p :c }")


@pytest.mark.parametrize("kind", KINDS)
def test_the_source_is_read_again_only_when_its_facts_change(make, films, kind, monkeypatch):
    kb = kbsparql.connect(make(kind, FILMS.read_text()), films)
    kb.query("ASK {}")
    state = kb._state()
    monkeypatch.setattr(Union, "copy", None)
    monkeypatch.setattr(Union, "copied", None)
    assert kb.update(PREFIX + GUESS).added
    assert not kb.update(PREFIX + "DROP GRAPH kb:predictions;" + GUESS).added
    assert kb._state() is state
    kb.update(PREFIX + "INSERT DATA { :ford :starredIn :starWars }")
    assert kb._state() is not state and kb.query(PREFIX + "ASK { :ford :starredIn :starWars }")


def test_someone_elses_write_is_not_missed(films):
    store = loaded(FILMS)
    kb = kbsparql.connect(store, films)
    assert kb.predict(ex("ford"), ex("starredIn"))[0].object == ex("starWars")
    store.add(ox.Quad(ex("ford"), ex("starredIn"), ex("starWars")))
    kb.update(PREFIX + "INSERT DATA { GRAPH kb:predictions { :a :p :b } }")
    assert kb.predict(ex("ford"), ex("starredIn"))[0].object != ex("starWars")


@pytest.mark.parametrize("kind", KINDS)
def test_threads_lose_no_update_and_see_none_half_done(make, kind):
    kb = kbsparql.connect(make(kind, ":g { :a :n 0 }"))

    def count_up(_):
        kb.update(
            PREFIX + "WITH :g DELETE { :a :n ?n } INSERT { :a :n ?m } WHERE { :a :n ?n BIND(?n + 1 AS ?m) }"
        )
        return len(kb.query(PREFIX + "SELECT ?n { :a :n ?n }"))

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(count_up, range(12))) == {1}
    assert kb.query(PREFIX + "ASK { :a :n 12 }")
