"""Reading: every kind of source gives the same facts, and bad input one clear error."""

import bz2
import gzip
import lzma

import pyoxigraph as ox
import pytest
import rdflib
from graphs import EX, FILMS, RDF_TYPE, ex, loaded, snapshot_of, triples_of

import kbsparql
from kbsparql.store.source import Source

TRIG = f"""@prefix ex: <{EX}> .
ex:a ex:p ex:b .
ex:one {{ ex:a ex:p ex:b , ex:c ; ex:name "Ä \\"x\\""@de . }}
ex:two {{ ex:c ex:p ex:d . }}
<urn:kbsparql:run:1> {{ ex:a ex:p ex:predicted . }}
<urn:kbsparql:statement:1> ex:p ex:dumpedAndLoaded .
"""


def facts(*arguments, **options):
    return {tuple(quad.triple) for quad in Source(*arguments, **options).facts()}


def objects(*arguments, **options):
    return {triple[2].value.removeprefix(EX) for triple in facts(*arguments, **options)}


@pytest.fixture(params=["file", "store", "folder", "dataset"])
def source(request, tmp_path):
    path = tmp_path / "data.trig"
    path.write_text(TRIG, encoding="utf-8")
    if request.param == "folder":
        loaded(path, folder=tmp_path / "store")
        return tmp_path / "store"
    if request.param == "dataset":
        dataset = rdflib.Dataset()
        dataset.parse(path)
        return dataset
    return loaded(path) if request.param == "store" else path


def test_all_graphs_are_read_but_not_our_own_output(source):
    assert objects(source) == {"b", "c", "d", 'Ä "x"'}


def test_graphs_can_be_narrowed(source):
    assert objects(source, [EX + "two"]) == {"d"}
    assert objects(source, ["default", ex("two")]) == {"b", "d"}
    with pytest.raises(kbsparql.SourceError, match=f"no graph <{EX}three>"):
        facts(source, [EX + "three"])


def test_a_query_sees_the_union_once_and_our_graphs_by_name(source):
    def found(dataset, pattern):
        rows = kbsparql.connect(source).query(
            f"PREFIX ex: <{EX}> SELECT ?o {dataset} {{ {pattern} }} ORDER BY ?o"
        )
        return [row["o"] for row in rows]

    assert found("", "ex:a ex:p ?o") == [ex("b"), ex("c")]
    assert found("", "GRAPH <urn:kbsparql:run:1> { ?s ?p ?o }") == [ex("predicted")]
    assert found("FROM ex:two", "?s ?p ?o") == [ex("d")]


def test_reading_changes_neither_a_source_nor_its_version(source):
    before = Source(source).version()
    facts(source)
    assert Source(source).version() == before


@pytest.mark.parametrize("compression", [None, gzip, bz2, lzma])
@pytest.mark.parametrize("extension", ["ttl", "nt", "nq", "trig", "rdf", "owl", "jsonld", "n3"])
def test_formats_and_compressions(tmp_path, extension, compression):
    format = ox.RdfFormat.from_extension("rdf" if extension == "owl" else extension)
    data = b"\xef\xbb\xbf" + ox.serialize(ox.parse(path=FILMS), format=format).replace(b"\n", b"\r\n")
    path = tmp_path / (f"films.{extension}" + {None: "", gzip: ".gz", bz2: ".bz2", lzma: ".xz"}[compression])
    path.write_bytes(compression.compress(data) if compression else data)
    assert facts(path) == triples_of(FILMS)


def test_the_snapshot_depends_on_neither_order_nor_kind_of_source(tmp_path):
    shuffled = tmp_path / "films.nt"
    shuffled.write_text("".join(f"{s} {p} {o} .\n" for s, p, o in triples_of(FILMS)) * 2, encoding="utf-8")
    expected = snapshot_of(FILMS)
    for source in shuffled, loaded(FILMS), rdflib.Graph().parse(FILMS):
        found = snapshot_of(source)
        assert list(found.entities.keys) == list(expected.entities.keys)
        assert list(found.entities.labels) == list(expected.entities.labels)
        assert (found.links.tolist(), found.literals.tolist()) == (
            expected.links.tolist(),
            expected.literals.tolist(),
        )


def test_blank_nodes_of_different_files_stay_apart_and_keep_their_names(tmp_path):
    paths = [tmp_path / "a.ttl", tmp_path / "b.ttl"]
    for path in paths:
        path.write_text(f"_:x <{EX}p> [] .")
    assert len({term for s, _, o in facts(paths) for term in (s, o)}) == 4
    assert facts(paths) == facts(paths)


def test_quoted_triples_are_no_links(tmp_path):
    (tmp_path / "a.n3").write_text(f"@prefix : <{EX}> . {{ :a :p :b }} :saidBy :c .")
    (tmp_path / "b.ttl").write_text(f"@prefix : <{EX}> . :c :says <<( :a :p :b )>> .")
    assert list(snapshot_of(list(tmp_path.iterdir())).predicates.keys) == [EX + "saidBy"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "007\tis a\tNA\n1e5\tis a\tx/ü\n"),
        ("a.tsv", '\ufeffhead\trelation\ttail\r\n\r\n"007"\tis a\tNA\t\r\n\t\t\r\n1e5\tis a\tx/ü'),
        ("a.csv", 'subject,predicate,object\n007,"is a",NA\n1e5, is a, x/ü\n'),
        ("a.CSV", "My export;;\n\nSubject;Predicate;Object\n007;is a;NA\n1e5;is a;x/ü\n"),
        ("a.csv", "Source,Target,Type\n007,NA,is a\n1e5,x/ü,is a\n"),
        ("a.tsv", "relation_id\thead_id\ttail_id\nis a\t007\tNA\nis a\t1e5\tx/ü\n"),
    ],
)
def test_table_ids_are_kept_as_typed(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    found = {
        tuple(term.value.removeprefix("urn:kbsparql:id:") for term in triple)
        for triple in facts(tmp_path / name)
    }
    assert found == {("007", "is%20a", "NA"), ("1e5", "is%20a", "x%2F%C3%BC")}


def test_table_cells_may_be_iris(tmp_path):
    (tmp_path / "a.tsv").write_text(f'"Weird" Al\trdf:type\t<{EX}b>\nconcept:x\t{EX}p\thttp://a b\n')
    assert facts(tmp_path / "a.tsv", base=EX) == {
        (ex("%22Weird%22%20Al"), ex(RDF_TYPE), ex("b")),
        (ex("concept%3Ax"), ex("p"), ex("http%3A%2F%2Fa%20b")),
    }


XML = '<?xml version="1.0"?>\n<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">\n'
DESCRIPTION = '<rdf:Description rdf:about="a:b"><rdf:value>1</rdf:value></rdf:Description>\n'


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.ttl", "<a:a> <a:b> <a:c> .\n\n<a:a> <a:b> oops .\n", ["a.ttl, line 3", "Turtle"]),
        ("a.nt", "<a:a> <a:b> <a:c> .\n<a:a b> <a:b> <a:c> .\n", ["a.nt, line 2"]),
        ("a.jsonld", '{"@id":\n "a:a",,}', ["line 2"]),
        ("a.jsonld", '{"@context": "http://127.0.0.1:9/context"}', ["fetches nothing"]),
        ("a.rdf", XML + DESCRIPTION + "</rdf:Oops>\n", ["line 4", "mismatched tag"]),
        ("a.rdf", XML + DESCRIPTION + '<rdf:Description rdf:about="a:b c"/>\n</rdf:RDF>', ["line 4"]),
        ("cut.rdf", XML + DESCRIPTION, ["line 4", "no element found"]),
        ("a.tsv", "a\tb\tc\na\tb\n", ["line 2", "2 column"]),
        ("a.tsv", "a\tb\tc\td\n", ["line 1", "4 column"]),
        ("a.csv", "a,b,c\n,b,c\n", ["line 2", "empty cell"]),
        ("a.csv", 'a,b,c\na,b,"c\n', ["line 2"]),
        ("a.ttl", '<a:a> <a:b> "é" .'.encode("latin-1"), ["not UTF-8"]),
        ("a.tsv", "a\tb\tc".encode("utf-16-le"), ["not UTF-8"]),
        ("a.nt.gz", "<a:a> <a:b> <a:c> .\n", ["Cannot read", "gzip"]),
        ("a.nt.gz", gzip.compress(b"<a:a> <a:b> <a:c> .\n" * 999, mtime=0)[:-12], ["Cannot read", "ended"]),
        pytest.param("a.csv", "a,b," + "c" * 200_000, ["line 1", "field limit"], id="huge cell"),
        ("a.docx", "", ["does not tell its format"]),
        ("a.ttl", "", ["empty"]),
        ("a.ttl", "# nothing\n@prefix ex: <a:> .\n", ["empty"]),
        ("a.csv", "subject,predicate,object\n", ["empty"]),
        ("a.ttl", "<a:a> <a:b> <a:c>, <a:d> .", ["too small", "2 link"]),
        ("a.ttl", '<a:a> <a:b> "only a literal" .', ["too small", "0 link"]),
    ],
)
def test_bad_input_gets_one_message(cli, tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert cli("train", tmp_path / name, "--output", tmp_path / "model.kbm").fails_with(*words)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_mistyped_path_creates_nothing(cli, tmp_path, films_file):
    typo, other = tmp_path / "stoer", tmp_path / "photos"
    other.mkdir()
    (other / "cat.jpg").write_text("")
    for path, cause in (typo, "There is no file or store"), (other, "not an Oxigraph store"):
        assert cli("train", path, "--output", tmp_path / "model.kbm").fails_with(cause, str(path))
        assert cli("materialize", path).fails_with(cause)
        assert cli("query", path, "--query", "ASK {}").fails_with(cause)
        assert cli("materialize", FILMS, "--model", films_file, "--into", path).fails_with(str(path))
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["cat.jpg", "photos"]


def test_an_unknown_scheme_is_refused_without_repeating_the_password(cli):
    outcome = cli("materialize", "ftp://user:secret@127.0.0.1/graph.ttl")
    assert outcome.fails_with("ftp://") and "secret" not in outcome.err


def test_what_rdf_forbids_in_an_rdflib_graph_is_named():
    graph = rdflib.Graph().add((rdflib.URIRef(EX + "a b"), rdflib.RDF.type, rdflib.BNode("odd label")))
    with pytest.raises(kbsparql.SourceError, match="a b"):
        facts(graph)


def test_a_prefix_that_is_no_iri_does_not_break_queries():
    graph = rdflib.Graph()
    graph.bind("relative", "foo/")
    assert kbsparql.connect(graph).query("ASK {}") is True
