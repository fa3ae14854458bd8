"""The kb: functions, and the queries that ship in queries/."""

import pytest
from graphs import DEMO, DEMO_LEFT_OUT, EX, FILMS, ROOT, ex, loaded, triples_of

import kbsparql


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
        ("ASK { FILTER(ex:f(1)) }", "no such function"),
        ("SELECT *\n{ ?s ?p }", "syntax error at line 2"),
        ("ASK { nope:a ?p ?o }", "prefix nope: is not declared"),
        ("DELETE WHERE { ?s ?p ?o }", "expected SELECT"),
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


def test_a_model_is_trained_only_for_a_query_that_needs_one(cli):
    plain = cli("query", FILMS, "--query", "ASK { ?statement kb:confidence ?c }")
    assert (plain.out, plain.err) == ("false\n", "")
    needs_one = cli("query", FILMS, "--query", "SELECT (kb:object(ex:ford, ex:starredIn) AS ?film) {}")
    assert needs_one.out == "film\nex:starWars\n" and "trained first" in needs_one.err


def labels(rows, *names):
    return [tuple(row[name].value for name in names) for row in rows]


EXAMPLES = {
    "confidence.rq": lambda rows: labels(rows, "country")[0] == ("Poland",),
    "fill-gaps.rq": lambda rows: len(rows) == 9 and ("Oslo", "Norway") in labels(rows, "city", "country"),
    "top-three.rq": lambda rows: len(rows) == 3 and rows[0]["neighbour"] == ex("Spain"),
    "construct-missing.rq": lambda triples: set() < set(map(tuple, triples)) <= triples_of(DEMO_LEFT_OUT),
    "read-predictions.rq": lambda rows: (EX + "Oslo", EX + "Norway") in labels(rows, "subject", "object"),
}


@pytest.mark.parametrize("path", sorted((ROOT / "queries").iterdir()), ids=lambda path: path.name)
def test_example_queries(demo, path):
    kb = kbsparql.connect(loaded(DEMO), demo)
    kb.materialize()
    assert EXAMPLES[path.name](kb.query(path.read_text()))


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
