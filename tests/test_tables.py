"""Tables: headers, SPARQL results, candidates with confidences, and DataFrames."""

import logging

import pandas as pd
import pyoxigraph as ox
import pytest
import rdflib

import kbsparql
from kbsparql.store.opening import open_store
from kbsparql.store.source import Source


def facts(source, **options):
    return [str(quad.triple).replace("urn:kbsparql:id:", "") for quad in Source(source, **options).facts()]


@pytest.fixture
def table(tmp_path):
    def table(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return table


ROWS = "007,nan,null\nNA,1e5,é\n"


@pytest.mark.parametrize(
    ("text", "header"),
    [
        (ROWS.replace("\n", "\r"), None),
        ("My export\n\n" + ROWS, None),
        (ROWS.replace("é", "e\u0301"), None),
        ("sep=;\n" + ROWS.replace(",", ";"), None),
        ("Export\nof people, places\n\ns,p,o\n" + ROWS, None),
        (",subject,predicate,object\n0,007,nan,null\n1,NA,1e5,é\n", None),
        ("s,p,o\n007,nan,null\ns,p,o\nNA,1e5,é\n", None),
        ("?who,?does,?what\n" + ROWS, None),
        ("Export\nwho,does,what\n" + ROWS, True),
        ("People, places, things\ns,p,o\n" + ROWS, True),
    ],
)
def test_what_is_above_and_beside_the_triples_is_passed_over(table, text, header):
    for name, encoding in ("a.csv", "utf-8"), ("a.txt", "utf-16"):
        found = facts(table(text, name, encoding), header=header)
        assert found == ["<007> <nan> <null>", "<NA> <1e5> <%C3%A9>"]


@pytest.mark.parametrize(
    ("top", "notice", "overruled"), [("h,r,t", "taken as a header", 3), ("a,b,c", "taken as a triple", 2)]
)
def test_what_was_assumed_is_said_once_and_can_be_overruled(table, caplog, top, notice, overruled):
    caplog.set_level(logging.INFO)
    source = Source(path := table(f"{top}\n{ROWS}"))
    assert [len(list(source.facts())) for _ in range(2)] == [5 - overruled] * 2
    assert len(facts(path, header=overruled == 2)) == overruled
    assert [notice in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "a,b,c\nh,r,t\n", "line 2: this looks like a header, but line 1"),
        ("a.csv", "s,p,o,year\na,b,c,1977\n", "line 1: .*'year' is not subject"),
        ("a.csv", 'a,b,c\na,b,"c\n\n\n', "line 2"),
        ("a.tsv", "a b c\n", "1 column.*separated by tabs"),
        ("a.tsv", '?s\t?p\t?o\n<a:s>\t<a:p>\t"open\n', "line 2: .*not a literal"),
        ("a.tsv", '<a:s>\t<a:p>\t"1"^^<a b>\n', "line 1: .*not a literal"),
    ],
)
def test_an_unclear_table_is_refused(table, name, text, cause):
    with pytest.raises(kbsparql.SourceError, match=cause):
        facts(table(text, name))


def test_sparql_results_give_the_triples_that_were_selected(table):
    store = ox.Store()
    values = r'"x"@zh-classical, "007", "", " a\t\"b\" ", 1, -1.5, 1e5, true, "2001"^^<a:year>, <a:o>'
    store.load(f"<a:s> <a:p> {values} .", ox.RdfFormat.TURTLE, lenient=True)
    text = store.query("SELECT ?o ?s ?p { ?s ?p ?o }").serialize(format=ox.QueryResultsFormat.TSV).decode()
    read = ox.Store()
    read.extend(Source(table(text, "a.tsv")).facts())
    assert set(read) == set(store)


def test_blank_nodes_in_results_belong_to_their_file(table):
    paths = [table("?s\t?p\t?o\n_:nodeID://b1\t<a:p>\t_:nodeID://b1\n", name) for name in ("a.tsv", "b.tsv")]
    first, second = Source(paths).facts()
    assert type(first.subject) is ox.BlankNode and first.subject == first.object != second.subject


def test_only_a_marked_literal_is_one_among_plain_ids(table):
    found = facts(table('?s\t?p\t?o\n_:a\tp\t007\na\tp\t"b"\na\tp\t"b"@en\n', "a.tsv"))
    assert found == ["<_%3Aa> <p> <007>", "<a> <p> <b>", '<a> <p> "b"@en']


@pytest.mark.parametrize(
    ("text", "line", "number"),
    [
        ("a,b,c", 1, None),
        ("\na,b,c,0.85", 2, 0.85),
        ("a;b;c;0,85", 1, 0.85),
        ("a,b,c,85 %", 1, 0.85),
        ("Weight,o,p,s\n1,c,b,a", 2, 1),
        ("id,s,p,o,combined_confidence,status,evidence\n7,a,b,c,0.1,new,", 2, None),
        ("s,p,o,confidence,extractor_confidence,score\na,b,c,0.1,0,0.2", 2, 0),
        ("s,p,o,score,confidence,evidence\na,b,c,17,8.5e-1,", 2, 0.85),
    ],
)
def test_candidates_may_carry_a_confidence(table, text, line, number):
    assert list(open_store(table(text)).scored_rows()) == [(line, ["a", "b", "c"], number)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *(
            (f"a,b,c,1\na,b,c,{cell}", "line 2: expected a conf")
            for cell in ("", "85", "-0.1", "nan", "101%", "x")
        ),
        ("a,b,c\na,b,c,1", "line 1: .*empty cell"),
        ("a,b,c,0,85", "line 1: .*5 column"),
        ("s,p,o,score,weight\na,b,c,1,1", "line 1: both 'score' and 'weight'"),
    ],
)
def test_a_bad_confidence_is_named(table, text, cause):
    with pytest.raises(kbsparql.SourceError, match="a.csv, " + cause):
        list(open_store(table(text)).scored_rows())


def test_a_data_frame_is_read_like_a_table():
    values = ["007", 7, "http://x.org/o", ox.Literal("1"), rdflib.Literal("x", lang="zh-classical")]
    frame = pd.DataFrame({"tail": values, "head": "NA", "relation": rdflib.URIRef("a:p")})
    objects = ["<007>", "<7>", "<http://x.org/o>", '"1"', '"x"@zh-classical']
    assert facts(frame) == [f"<NA> <a:p> {object}" for object in objects]
    assert facts(pd.DataFrame([("s", "p", "o")])) == ["<s> <p> <o>"]
    assert Source(frame).destination(None) is None


def test_a_query_sees_changes_to_a_data_frame():
    kb = kbsparql.connect(frame := pd.DataFrame([("a", "b", "c")]))
    assert kb.query("ASK { id:a id:b id:c }")
    frame.iloc[0, 2] = "d"
    assert kb.query("ASK { id:a id:b id:d }")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([("a", "b", "c"), ("a", "b", None)], "row 2: .*keep_default_na"), ([("a", "b")], "2 column")],
)
def test_a_data_frame_that_holds_no_triples_is_refused(rows, cause):
    with pytest.raises(kbsparql.SourceError, match=cause):
        facts(pd.DataFrame(rows))
