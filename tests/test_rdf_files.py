"""RDF files as people save them: nothing is dropped, mangled or fetched, and limits hold."""

import bz2
import gzip
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyoxigraph as ox
import pytest
import rdflib

import kbsparql
from kbsparql.store import limits
from kbsparql.store.source import Source

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


def xml(body, top=""):
    return f'{top}<rdf:RDF xmlns:rdf="{RDF}" xmlns:a="a:" rdf:version="1.2">\n{body}\n</rdf:RDF>'


def about(subject, body):
    return f'<rdf:Description rdf:about="{subject}">{body}</rdf:Description>'


def facts(source, **options):
    return [str(quad.triple) for quad in Source(source, **options).facts()]


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return facts(tmp_path / name, **options)

    return read


def refusal(read, *arguments, **options):
    with pytest.raises(kbsparql.SourceError) as caught:
        read(*arguments, **options)
    return str(caught.value)


TURTLE = '<a:s> <a:p> "é" .'
XML = xml(about("a:s", "<a:p>é</a:p>"))
JSON = '{"@id": "a:s", "a:p": "é"}'
DECLARED = '<?xml version="1.0" encoding="%s"?>\n' + XML
SAVED = {
    "utf16.ttl": TURTLE.encode("utf-16"),
    "utf16be.jsonld": ("\ufeff" + JSON).encode("utf-16-be"),
    "utf16.nt.gz": gzip.compress(TURTLE.encode("utf-16")),
    "utf16.rdf": (DECLARED % "UTF-16").encode("utf-16"),
    "says-utf16.rdf": DECLARED % "utf-16",
    "latin.rdf": (DECLARED % "ISO-8859-1").encode("latin-1"),
    "turtle.owl": "# A comment\n" + TURTLE,
    "prefixes.owl": '@prefix a: <a:> . a:s a:p "é" .',
    "json.owl": f"[ {JSON} ]",
    "comment.owl": "<!-- é -->\n" + XML,
    "no-language.rdf": xml(about("a:s", '<a:p xml:lang="">é</a:p>')),
    "unread-dtd.rdf": '<!DOCTYPE rdf:RDF SYSTEM "absent.dtd">' + XML,
    "entities.owl": xml(
        about("&s;", "<a:p>é</a:p>"),
        "<!DOCTYPE rdf:RDF [<!ENTITY a 'a:' >\n<!ENTITY s \"&a;s\"> <!-- <!ENTITY s 'a:old'> --> ]>",
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_ways_to_save_one_triple(read, name):
    assert read(name, SAVED[name]) == ['<a:s> <a:p> "é"']


def test_relative_iris_depend_on_neither_format_nor_compression(read, tmp_path):
    copies = {
        "g.ttl": "<#s> <a:p> <o> .",
        "g.ttl.gz": gzip.compress(b"<#s> <a:p> <o> ."),
        "g.rdf": xml(about("#s", '<a:p rdf:resource="o"/>')),
        "g.jsonld": '{"@id": "#s", "a:p": {"@id": "o"}}',
    }
    for copy in copies.items():
        assert read(*copy) == [f"<{tmp_path.as_uri()}/g#s> <a:p> <{tmp_path.as_uri()}/o>"]
        assert read(*copy, base="http://x.org/y") == ["<http://x.org/y#s> <a:p> <http://x.org/o>"]


ODD_TAG = {
    "a.ttl": '[] <a:p> "1", "2"@zh-Classical, "3"@en-US .',
    "a.nt": '_:x <a:p> "1" .\n_:x <a:p> "2"@zh-Classical .\n_:x <a:p> "3"@en-US .',
    "a.rdf": xml(
        '<rdf:Description><a:p>1</a:p><a:p xml:lang="zh-Classical">2</a:p>'
        '<a:p xml:lang="en-US">3</a:p></rdf:Description>'
    ),
    "a.jsonld": '{"a:p": ["1", {"@value": "2", "@language": "zh-Classical"}, '
    '{"@value": "3", "@language": "en-US"}]}',
}


@pytest.mark.parametrize("name", ODD_TAG)
def test_tags_outside_bcp47_are_read_and_each_triple_comes_once(read, name):
    values = '"1"', '"2"@zh-classical', '"3"@en-us'
    assert read(name, ODD_TAG[name]) == [f"_:f0b0 <a:p> {value}" for value in values]


def test_surrogate_pairs_and_text_that_looks_like_a_tag_are_kept(read):
    found = read("a.ttl", r"""<a:s> <a:p> "\uD83D\uDE00", "@home", "'@zh-classical" .""")
    assert found == ['<a:s> <a:p> "😀"', '<a:s> <a:p> "@home"', '<a:s> <a:p> "\'@zh-classical"']


@pytest.mark.parametrize("kind", ["file", "store", "rdflib"])
def test_tags_outside_bcp47_can_be_queried(tmp_path, kind):
    source = path = tmp_path / "a.ttl"
    path.write_text(ODD_TAG["a.ttl"])
    if kind == "store":
        (source := ox.Store()).load(path=path, lenient=True)
    elif kind == "rdflib":
        source = rdflib.Graph().parse(path)
    kb = kbsparql.connect(source)
    assert len(facts(source)) == 3
    assert [row[0].value for row in kb.query('SELECT ?o { ?s ?p ?o FILTER(LANG(?o) = "zh-classical") }')] == [
        "2"
    ]
    with pytest.raises(kbsparql.QueryError, match="LANG"):
        kb.query('ASK { ?s ?p "2"@zh-classical }')


def test_a_bad_iri_in_a_leniently_loaded_store_is_named():
    (store := ox.Store()).load("<a:s> <a:p> <a:b c> .", ox.RdfFormat.TURTLE, lenient=True)
    source = Source(store)
    with pytest.raises(kbsparql.SourceError, match="'a:b c' is no IRI"):
        source.check_terms({quad.object for quad in source.facts()})


TAGGED = '<a:s> <a:p> "x"@zh-classical .\n'
BOMB = "<!ENTITY e0 'ha'>" + "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(12))
DEEP = 50_000
REFUSED = {
    "space.ttl": (TAGGED + "<a:s> <a:p> <a:b c> .", "line 2", "IRI"),
    "quote.nt": (TAGGED + '<a:s> <a:p> "x .\n<a:s> <a:p> y" .', "line 2", "Line jumps"),
    "relative.nt": (TAGGED + "<s> <a:p> <a:o> .", "line 2", "No scheme"),
    "space.rdf": (
        xml(about("a:s", '<a:p xml:lang="">x</a:p>') + "\n" + about("a b", "\n")),
        "line 3",
        "'a b'",
    ),
    "tag.rdf": (xml(about("a:s", '<a:p xml:lang="en_US">x</a:p>')), "line 2", "en_us"),
    "space.jsonld": ('{"@id": "a:s",\n"a:p": {"@id": "b c"}}', "line 2", "b c' is no IRI"),
    "type.jsonld": ('{"@id": "a:s",\n"@type": "a:b c"}', "line 2", "'a:b c' is no IRI"),
    "tag.jsonld": ('{"a:p":\n{"@value": "x", "@language": "en_US"}}', "line 2", "language tag"),
    "below-context.jsonld": ('{"@context": {\n"p": "a:p"\n},\n"p": oops}', "line 4"),
    "plain.json": ('[{"name": "Ada"}]', "plain JSON", "'name'"),
    "lines.jsonld": (f"{JSON}\n{JSON}", "line 2", "several JSON documents"),
    "a.ndjson": (JSON, "a JSON document a line"),
    "a.xlsx": ("", "Save it as CSV"),
    "packed.ttl": (gzip.compress(TURTLE.encode()), "compressed"),
    "page.ttl": ("\n<!DOCTYPE html>\n<html>", "web page"),
    "xml.ttl": (DECLARED % "UTF-8", "it is XML"),
    "elements.rdf": (xml("<a:T><a:p>" * 6000), "line 2", "nests"),
    "functional.owl": ("Prefix(:=<a:>)\nOntology(<a:o>)", "functional syntax"),
    "manchester.owl": ("Prefix: : <a:>\nOntology: <a:o>", "Manchester syntax"),
    "xml.owl": (f'<Ontology xmlns="http://www.w3.org/2002/07/owl#" xmlns:rdf="{RDF}"/>', "OWL/XML"),
    "results.xml": ('<sparql xmlns="http://www.w3.org/2005/sparql-results#"><head/></sparql>', "<sparql>"),
    "encoding.rdf": (DECLARED % "klingon", "unknown encoding"),
    "external.rdf": ('<!DOCTYPE r [<!ENTITY e SYSTEM "absent.txt">]>' + XML, "e is external"),
    "bomb.rdf": (f"<!DOCTYPE r [{BOMB}]>" + XML, "entities expand"),
    "wide-bomb.rdf": (
        xml(about("a:s", f"<a:p>{'&e;' * 9999}</a:p>"), f"<!DOCTYPE r [<!ENTITY e '{'x' * 500_000}'>]>"),
        "amplification",
    ),
    "deep.ttl": ("\n<a:s> <a:p> " + "<<( <a:s> <a:p> #)>>\n" * DEEP + "1" + ")>>" * DEEP, "line 102", "nest"),
    "deep.nt": ("<a:s> <a:p> " + "<<( <a:s> <a:p> " * DEEP + "<a:o>" + ")>>" * DEEP + ".", "line 1", "nest"),
    "deep.rdf": (xml("<a:T>" + '<a:p rdf:parseType="Triple"><rdf:Description>' * DEEP), "line 2", "nest"),
    "deep.jsonld": (
        '{"a:q": "]]\\"]",\n"a:p":' + '{"a:p":' * DEEP + "1" + "}" * DEEP + "}",
        "line 2",
        "nests",
    ),
    "chain.jsonld": (json.dumps({"@context": {f"t{n}": f"t{n + 1}:x" for n in range(DEEP)}}), "own terms"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(read, name):
    content, *words = REFUSED[name]
    message = refusal(read, name, content)
    assert [word for word in (name, *words) if word not in message] == [], message


def test_nesting_within_the_limits_is_read(read):
    depth = limits.NESTING
    assert (
        len(read("a.nt", ("<a:s> <a:p> " + "<<( <a:s> <a:p> " * depth + "_:o " + ")>>" * depth + ".\n") * 3))
        == 3
    )
    assert len(read("a.ttl", "<a:s> <a:p> " + "[ <a:p> " * 9999 + "1" + "]" * 9999 + ".")) == 10_000
    assert len(read("a.jsonld", '{"a:p":' * 99 + f'"{"[" * 999}"' + "}" * 99)) == 99


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.ttl", '\n<a:s> <a:p> "%s" .'),
        ("a.rdf", xml(about("a:s", "<a:p>%s</a:p>"))),
        ("a.tsv", "\na\tb\t%s"),
    ],
)
def test_the_size_limit_is_on_a_statement_and_not_on_the_file(read, monkeypatch, name, template):
    monkeypatch.setattr(limits, "STATEMENT_SIZE", 50_000)
    assert "line 2" in refusal(read, name, template % ("x" * 60_000))
    assert len(read("b.nt", (TURTLE + "\n") * 9999)) == 9999


def test_a_huge_literal_of_wide_characters_does_not_abort_the_process(read):
    assert "16 MB" in refusal(read, "a.nt", '<a:s> <a:p> "' + "é" * 9_000_000 + '" .')


def test_a_decompression_bomb_is_refused(read, monkeypatch):
    packed = bz2.compress((TURTLE + " " * 999).encode() * 200)
    assert len(read("a.ttl.bz2", packed)) == 200
    monkeypatch.setattr(limits, "UNPACKED_SIZE", 1000)
    assert "unpack it first" in refusal(read, "a.ttl.bz2", packed)


def test_a_fault_in_a_pipe_does_not_wait_for_a_second_reading(tmp_path):
    os.mkfifo(pipe := tmp_path / "a.ttl")
    threading.Thread(target=pipe.write_text, args=["\noops ."], daemon=True).start()
    assert "line 2" in refusal(facts, pipe)


def test_json_keys_without_an_iri_are_reported(read, caplog):
    found = read(
        "a.jsonld", '{"@context": {"hidden": null}, "@id": "a:s", "a:p": "é", "nmae": [1, 2], "hidden": 3}'
    )
    assert found == ['<a:s> <a:p> "é"']
    assert "2 value(s) are left out" in caplog.text and "'nmae'" in caplog.text


@pytest.fixture
def server():
    """Its address, and the paths that were asked for."""
    contexts = {
        "/outer": ["inner", {"@base": "http://ignored.example/", "q": {"@id": "a:q", "@context": "scoped"}}],
        "/inner": {"p": "a:p"},
        "/scoped": {"@import": "inner", "r": "a:r"},
        "/loop": "loop",
        "/local": "file:///absent.jsonld",
    }
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path in contexts else 404)
            self.send_header("Content-Type", "application/ld+json")
            self.end_headers()
            self.wfile.write(json.dumps({"@context": contexts.get(self.path)}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()


def test_nothing_is_fetched_unasked(read, server):
    address, asked = server
    for context in f"{address}/inner", {"@import": f"{address}/inner"}:
        assert "--fetch" in refusal(read, "a.jsonld", json.dumps({"@context": context, "p": 1}))
    imports = about(
        "a:s", f'<imports xmlns="http://www.w3.org/2002/07/owl#" rdf:resource="{address}/inner"/>'
    )
    assert len(read("a.owl", xml(imports, f'<!DOCTYPE r SYSTEM "{address}/dtd">'), fetch=True)) == 1
    assert asked == []


def test_contexts_are_fetched_when_asked(read, server, tmp_path):
    address, asked = server
    (tmp_path / "beside.jsonld").write_text('{"@context": {"t": "a:t"}}')
    node = {
        "@context": [f"{address}/outer", "beside.jsonld"],
        "@id": "s",
        "q": {"@id": "o", "r": "1"},
        "t": "2",
    }
    found = read("a.jsonld", json.dumps([node | {"p": "3"}, node]), fetch=True, base="b:/")
    assert set(found) == {"<b:/s> <a:q> <b:/o>", '<b:/o> <a:r> "1"', '<b:/s> <a:t> "2"', '<b:/s> <a:p> "3"'}
    assert asked.count("/outer") == 1
    for path, cause in ("absent", "404"), ("loop", "refers to itself"), ("local", "may not refer"):
        assert cause in refusal(read, "a.jsonld", json.dumps({"@context": f"{address}/{path}"}), fetch=True)
