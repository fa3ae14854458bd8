"""The kb: functions in `query`, and in a user's own Oxigraph store."""

import pyoxigraph as ox
import pytest
from graphs import DEMO, EX, FILMS, ex, loaded
from pyoxigraph import Literal, NamedNode

import kbsparql
from kbsparql.store.oxigraph import OxigraphStore


def value(kb, expression):
    return kb.query(f"SELECT ({expression} AS ?x) {{}}")[0]["x"]


@pytest.fixture
def kb(films):
    return kbsparql.connect(FILMS, films)


def test_the_functions_agree_with_python(kb, films):
    best = films.predict("ex:ford", "ex:starredIn", top=12)
    assert [value(kb, f"kb:object(ex:ford, ex:starredIn, {rank})") for rank in range(1, 13)] == [
        row.object for row in best
    ]
    assert value(kb, "kb:object(ex:ford, ex:starredIn)") == ex("starWars")
    assert value(kb, "kb:subject(ex:starredIn, ex:starWars)") == ex("ford")
    assert value(kb, "kb:predicate(ex:ford, ex:starWars)") == ex("starredIn")
    confidence = value(kb, "kb:confidence(ex:ford, ex:starredIn, ex:starWars)")
    assert float(confidence.value) == pytest.approx(best[0].confidence, rel=1e-9)
    assert confidence.datatype.value.endswith("#double")
    assert (
        value(kb, "kb:explain(ex:ford, ex:starredIn, ex:starWars)").value == f"<{EX}played>/<{EX}characterIn>"
    )


def test_ranks_run_through_every_entity_once(demo):
    count = demo.info().entities
    ranks = " ".join(map(str, range(1, count + 2)))
    call = "kb:object(ex:MarieCurie, ex:nationality, ?k)"
    query = f"SELECT ?o {{ VALUES ?k {{ {ranks} }} BIND({call} AS ?o) }} ORDER BY ?k"
    *found, past_the_end = (row["o"] for row in kbsparql.connect(DEMO, demo).query(query))
    assert len(set(found) - {None}) == count and past_the_end is None


def test_unknown_terms_are_unbound_and_reported(kb, caplog):
    assert value(kb, "kb:confidence(ex:nobody, ex:starredIn, ex:jaws)") is None
    assert value(kb, 'kb:object("Harrison Ford", ex:starredIn)') is None
    assert value(kb, "kb:object(ex:ford, rdfs:label)") is None
    assert "1 call(s) had no value. kb:confidence: the subject is not an entity" in caplog.text
    assert "does not predict the predicate" in caplog.text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("ASK { FILTER(kb:confidence(ex:ford, ex:starredIn) > 0) }", "takes (?s, ?p, ?o), but was given 2"),
        ("ASK { FILTER(kb:object(ex:ford, ex:starredIn, 0)) }", "integer from 1 up"),
        ('ASK { FILTER(kb:object(ex:ford, ex:starredIn, "1")) }', "integer from 1 up"),
        ("ASK { FILTER(kb:confidense(1)) }", "no function kb:confidense"),
        ("ASK { FILTER(true || kb:confidense(1)) }", "no function kb:confidense"),
        ("PREFIX k: <urn:kbsparql:> ASK { FILTER(false) FILTER k:object() }", "was given 0"),
        ("SELECT (kb:explain(?none, STR(1)) AS ?x) {}", "was given 2"),
        ("ASK { FILTER(1-kb:confidense(1)) }", "no function kb:confidense"),
        ("ASK { ?s ex:none ?o FILTER(?o<2&&kb:object(?s)>1) }", "was given 1"),
        ("ASK { SELECT ?s { ?s ex:none ?o } ORDER BY ?s ?o kb:object(?s) }", "was given 1"),
        ("ASK { FILTER(ex:f(1)) }", "no such function"),
        ("SELECT *\n{ ?s ?p }", "syntax error at line 2"),
        ("ASK { nope:a ?p ?o }", "prefix nope: is not declared"),
        ("DELETE WHERE { ?s ?p ?o }", "This is an update"),
        ("SELCT * {}", "expected SELECT"),
    ],
)
def test_mistakes_are_errors(cli, films_file, query, message):
    assert cli("query", FILMS, "--model", films_file, "--query", query).fails_with(message)


def test_the_functions_work_in_a_users_own_store(films, caplog):
    def ask(arguments):
        query = f"SELECT (<urn:kbsparql:object>({arguments}) AS ?x) {{}}"
        return next(loaded(FILMS).query(query, custom_functions=functions))["x"]

    functions = films.functions()
    assert ask("1") is None and "was given 1" in caplog.text
    assert ask(f"<{EX}ford>, <{EX}starredIn>") == ex("starWars")


def test_an_error_without_a_message_is_logged_by_its_kind(films, caplog, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("kbsparql.tasks.explain.main_evidence", exhausted)
    explain = films.functions()[NamedNode("urn:kbsparql:explain")]
    assert explain(ex("ford"), ex("starredIn"), ex("starWars")) is None
    assert "kb:explain is unbound: MemoryError" in caplog.text


def test_a_with_block_raises_what_oxigraph_swallowed(films):
    query = f"SELECT (<urn:kbsparql:object>(<{EX}ford>, <{EX}starredIn>, {{}}) AS ?x) {{{{}}}}"
    functions = films.functions()
    with pytest.raises(kbsparql.QueryError, match="from 1 up"), functions:
        list(ox.Store().query(query.format(0), custom_functions=functions))
    with functions:
        assert next(ox.Store().query(query.format(1), custom_functions=functions))["x"] == ex("starWars")


def test_only_calls_are_checked_as_calls(kb):
    assert not kb.query("ASK { ?s kb:evidence (1 2) ; kb:confidence () FILTER('kb:no(1)') } # kb:no()")
    assert kb.query("ASK { FILTER(0<kb:confidence(ex:ford,ex:starredIn,IF(true,ex:starWars,1))&&2>1) }")


def test_an_error_in_consume_leaves_no_result_behind_to_abort_the_process(kb):
    def consume(rows):
        raise KeyError(next(rows)["o"])

    with pytest.raises(KeyError, match="starWars"):
        kb.answer("SELECT (kb:object(ex:ford, ex:starredIn) AS ?o) {}", consume)


def test_the_dataset_of_a_query_can_be_given():
    store = ox.Store()
    store.update(
        "INSERT DATA { <a:s> <a:p> 0 . GRAPH <a:g> { <a:s> <a:p> 1 } GRAPH <a:h> { <a:s> <a:p> 2 } }"
    )
    kb, query = kbsparql.connect(store), "SELECT ?o { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"
    for given in {"default_graphs": "a:g"}, {"named_graphs": ["a:g"]}:
        assert kb.answer(query, lambda rows: [row["o"].value for row in rows], **given).result == ["1"]


def test_a_query_passes_over_a_store_once_at_most(films, monkeypatch):
    passes, version = [], OxigraphStore.version
    monkeypatch.setattr(OxigraphStore, "version", lambda store: passes.append(1) or version(store))
    store = loaded(FILMS)
    kb = kbsparql.connect(store, films)
    assert kb.query("ASK {}") and not passes
    store.add(ox.Quad(ex("ford"), ex("played"), ex("ripley"), ex("graph")))
    assert value(kb, "kb:object(ex:dern, ex:starredIn)") == ex("jurassicPark") and len(passes) == 1


def test_a_model_is_trained_only_for_a_query_that_needs_one(cli):
    plain = cli("query", FILMS, "--query", "ASK { ?statement kb:confidence ?c }")
    assert (plain.out, plain.err) == ("false\n", "")
    needs_one = cli("query", FILMS, "--query", "SELECT (kb:object(ex:ford, ex:starredIn) AS ?film) {}")
    assert needs_one.out == "film\nex:starWars\n" and "trained first" in needs_one.err


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT ?s (COUNT(?o) AS ?n) { ?s ?p ?o }", "not in GROUP BY"),
        ("SELECT (1 AS ?s) { ?s ?p ?o }", "already bound"),
        ('SELECT ?s { ?s ?p """two\nlines: here""" , no:thing }', "prefix no: is not declared"),
    ],
)
def test_a_syntax_error_names_its_cause(kb, query, cause):
    with pytest.raises(kbsparql.QueryError, match=cause):
        kb.query(query)


def test_a_rank_may_have_any_size_and_any_integer_type(kb, films):
    assert value(kb, f"kb:object(ex:ford, ex:starredIn, {'9' * 5000})") is None
    rank = Literal("01", datatype=NamedNode("http://www.w3.org/2001/XMLSchema#unsignedShort"))
    best = films.functions()[NamedNode("urn:kbsparql:object")]
    assert best(ex("ford"), ex("starredIn"), rank) == ex("starWars")


@pytest.mark.parametrize(
    "nested",
    [
        lambda n: "ASK " + "{" * n + "}" * n,
        lambda n: "ASK { FILTER" + "(" * (n - 1) + "1" + ")" * (n - 1) + "}",
    ],
)
def test_nesting_that_would_crash_the_parser_is_refused(nested, films):
    kb = kbsparql.connect(FILMS, films)
    assert kb.query(nested(200)) is True
    with pytest.raises(kbsparql.QueryError, match="nest deeper"):
        kb.query(nested(20_000))
