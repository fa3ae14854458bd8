"""Literals as evidence, as values to predict and as labels."""

import random

import numpy as np
import pyoxigraph as ox
import pytest
import rdflib
from graphs import EX, ex, snapshot_of

import kbsparql
from kbsparql import terms
from kbsparql.graph import tokenising
from kbsparql.model.fingerprint import fingerprint
from kbsparql.options import GraphOptions

PREFIXES = f"@prefix ex: <{EX}> . @prefix xsd: <{terms.XSD}> . @prefix rdfs: <{terms.RDFS}> .\n"
TOPICS = ["printer", "password", "invoice", "network"]
STATES = ['"open"', '"fermé"@fr', '"03"^^xsd:int']
THREE, CLOSED = ox.Literal(3), ox.Literal("fermé", language="fr")
TICKETS, ASKED = 150, 12


def ticket_lines():
    """Only its words give a ticket's team, and only its date its state. Some lack either."""
    luck = random.Random(0)
    for number in range(TICKETS):
        ticket, topic, state = f"ex:t{number}", number % 4, number % 3
        yield f'{ticket} ex:text "Please mend my {TOPICS[topic]}, room r{luck.randrange(30)}" .'
        year = 2000 + 8 * state + luck.randrange(6)
        yield f'{ticket} ex:opened "{year}-03-01T10:00:00.50+00:00"^^xsd:dateTime .'
        yield f"{ticket} ex:by ex:user{luck.randrange(20)} ."
        if number // ASKED != 1:
            yield f"{ticket} ex:team ex:team{topic} ."
        if number >= ASKED:
            yield f"{ticket} ex:state {STATES[state]} ."


def turtle(folder, lines):
    path = folder / "graph.ttl"
    path.write_text(PREFIXES + "\n".join(lines), encoding="utf-8")
    return path


def learn(source):
    return kbsparql.train(source, [EX + "team", EX + "state"], "quick")


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    return turtle(tmp_path_factory.mktemp("tickets"), ticket_lines())


@pytest.fixture(scope="module")
def model_file(tickets):
    learn(tickets).save(tickets.with_suffix(".kbm"))
    return tickets.with_suffix(".kbm")


@pytest.fixture(scope="module")
def model(model_file):
    return kbsparql.load(model_file)


def test_words_and_dates_find_what_no_link_shows(model):
    confidences = []
    for number in range(ASKED):
        team = model.predict(f"ex:t{ASKED + number}", "ex:team", top=1)[0]
        state = model.predict(f"ex:t{number}", "ex:state", top=1)[0]
        assert team.object == ex(f"team{number % 4}")
        assert state.object == [ox.Literal("open"), CLOSED, THREE][number % 3]
        confidences += team.confidence, state.confidence
    assert np.median(confidences) > 0.7


def test_an_explanation_names_the_clue(cli, model, model_file):
    clue = model.explain("ex:t12", "ex:team", "ex:team0").clues[0]
    others = sum(number % 4 == 0 and number // ASKED != 1 for number in range(TICKETS))
    assert clue == ('the word "printer"', others, others)
    assert model.explain("ex:t0", "ex:team", "ex:team0").clues[0] == (clue.mark, others - 1, others - 1)
    assert "others with ex:opened " in cli("explain", model_file, "ex:t1", "ex:state", "fermé").out


def test_a_new_entity_is_read_with_the_words_and_bins_of_training(model, tmp_path):
    new = ['ex:new ex:text "My INVOICE!" ; ex:opened "2010-01-01"^^xsd:date ; ex:by ex:user1 .']
    kb = kbsparql.connect(turtle(tmp_path, [*ticket_lines(), *new]), model)
    assert [kb.predict("ex:new", p, top=1)[0].object for p in ("ex:team", "ex:state")] == [
        ex("team2"),
        CLOSED,
    ]


def test_order_and_store_do_not_reach_the_model(model, tickets, tmp_path):
    shuffled, store = list(ticket_lines()), ox.Store()
    random.Random(1).shuffle(shuffled)
    store.load(path=tickets)
    for source in turtle(tmp_path, shuffled), store, rdflib.Graph().parse(tickets):
        assert fingerprint(learn(source)._state()) == fingerprint(model._state())


def test_values_stay_with_their_predicate_and_are_no_subjects(model):
    assert {row.object for row in model.predict("ex:t0", "ex:state")} == {ox.Literal("open"), CLOSED, THREE}
    assert not any(isinstance(row.object, ox.Literal) for row in model.predict("ex:t0", "ex:team", top=500))
    assert not any(
        isinstance(row.subject, ox.Literal) for row in model.predict(None, "ex:state", "3", top=500)
    )
    with pytest.raises(kbsparql.UnknownTermError, match="cannot be a subject"):
        model.predict('"open"', "ex:team")
    with pytest.raises(kbsparql.UnknownTermError, match="not a few repeated"):
        model.predict("ex:t0", "ex:text")


@pytest.mark.parametrize(
    "typed", ["3", "+3", '"03"^^xsd:int', f'"3"^^<{terms.XSD}byte>', THREE, rdflib.Literal(3)], ids=repr
)
def test_a_value_is_named_in_any_of_its_forms(model, typed):
    assert model.explain("ex:t2", "ex:state", typed).object == THREE


@pytest.mark.parametrize("typed", ['"3"', '"fermé"@de', '"open" . <a:> <a:> "b"', '"open', '"\\q"', "3.5"])
def test_another_value_is_unknown(model, typed):
    with pytest.raises(kbsparql.UnknownTermError):
        model.explain("ex:t2", "ex:state", typed)


def test_values_on_the_command_line(cli, model_file, tmp_path):
    asked = "predict", model_file, "--predicate", "ex:state", "--object", '"fermé"@fr', "--top", 4
    rows = cli(*asked, "--format", "json").records()
    assert {(row["subject"], row["object"]) for row in rows} == {
        (f"{EX}t{n}", str(CLOSED)) for n in (1, 4, 7, 10)
    }
    assert " fermé " in cli(*asked).out
    (tmp_path / "rows.csv").write_text(cli(*asked, "--format", "csv").out, encoding="utf-8")
    assert cli("score", model_file, tmp_path / "rows.csv", "--format", "json").records() == rows
    stated = turtle(tmp_path, ['ex:t2 ex:state "03"^^xsd:int ; ex:text "no link" .'])
    assert [row["object"] for row in cli("score", model_file, stated, "--format", "json").records()] == [
        str(THREE)
    ]


def test_values_in_sparql(model, tickets):
    (row,) = kbsparql.connect(tickets, model).query(
        "SELECT (kb:object(ex:t1, ex:state) AS ?o) (kb:confidence(ex:t2, ex:state, 3) AS ?c) "
        "(kb:object(3, ex:state) AS ?none) {}"
    )
    assert (row["o"], row["none"]) == (CLOSED, None)
    assert float(row["c"].value) == model.score([("ex:t2", "ex:state", THREE)])[0]


@pytest.mark.parametrize("kind", ["oxigraph", "rdflib"])
def test_values_are_written_and_reviewed(model, tickets, kind):
    store = ox.Store() if kind == "oxigraph" else rdflib.Dataset()
    store.load(path=tickets) if kind == "oxigraph" else store.parse(tickets)
    kb = kbsparql.connect(store, model)
    run = kb.materialize(0.3, predicates="ex:state")
    assert {row.id for row in kb.statements(run)} == {row.id for row in run.statements}
    kb.review([(ex("t1"), ex("state"), CLOSED)], [(EX + "t2", EX + "state", '"03"^^xsd:int')])
    assert kb.query('ASK { ex:t1 ex:state "fermé"@fr }')
    assert kb.score([("ex:t2", "ex:state", THREE)])[0] == 0


def test_stored_values_are_listed(cli, model_file, tickets, tmp_path):
    into = tmp_path / "runs.trig"
    cli("materialize", tickets, "--model", model_file, "--into", into, "--min-confidence", 0.3)
    assert " fermé " in cli("runs", into, "latest").out


def test_a_word_that_both_ends_share_finds_the_link(tmp_path):
    lines = [
        f'ex:paper{n} ex:title "On gene g{n}x" ; ex:in ex:journal{n % 3} .'
        + f'ex:gene{n * 7 % 500} ex:code "G{n}X" .'
        + f"ex:paper{n} ex:about ex:gene{n * 7 % 500} ." * (n % 5 > 0)
        for n in range(500)
    ]
    model = kbsparql.train(turtle(tmp_path, lines), "ex:about", "quick")
    found = [model.predict(f"ex:paper{n}", "ex:about", top=1)[0].object for n in range(0, 100, 5)]
    assert found == [ex(f"gene{n * 7 % 500}") for n in range(0, 100, 5)]


@pytest.mark.parametrize(
    ("values", "is_predicted"),
    [
        (["true", "false"], True),
        (['"a"', '"b"', '""'], True),
        (['"a"', '""'], False),
        ([f'"v{n}"' for n in range(20)], False),
        (["1.5", "2.5"], False),
        (['"2001-01-01"', '"2002-01-01"'], False),
    ],
)
def test_which_predicates_have_few_values(values, is_predicted, tmp_path):
    lines = [f'ex:e{n} ex:p {values[n % len(values)]} ; rdfs:label "l{n % 2}" .' for n in range(60)]
    snapshot = snapshot_of(turtle(tmp_path, lines))
    assert snapshot.valued == [EX + "p"] * is_predicted and '""' not in list(snapshot.entities.keys)


def test_tokens_are_bounded_and_survive_odd_values(tmp_path):
    many = " ".join(f"w{n}" for n in range(150))
    odd = [
        '"NaN"^^xsd:double',
        "1e999",
        '"x"^^xsd:integer',
        '"-0044-03-15"',
        f'"{"9" * 5000}"',
        '"東京都 हिन्दी"',
    ]
    lines = [f'ex:e{n} ex:p "{many}", "{many[300:]}", {", ".join(odd)} .' for n in range(20)]
    snapshot = snapshot_of(turtle(tmp_path, lines))
    assert set(np.bincount(snapshot.tokens[:, 0])) == {tokenising._MOST_PER_ENTITY}
    held = {snapshot.vocabulary.tokens.keys[token] for token in snapshot.tokens[:, 1]}
    assert {"w 東京", "w 京都", "w हिन्दी"} <= held


def test_an_excluded_predicate_gives_no_tokens(tickets):
    assert not len(snapshot_of(tickets, exclude=["ex:text", "ex:opened"]).tokens)


LABELLED = [
    'ex:a ex:p ex:b, ex:%C3%89lie ; rdfs:label "Vienna"@en, "Wien"@de, "Vienne"@fr ; ex:code "VIE" .',
    'ex:b rdfs:label "Rome"@en-GB, "Rom"@da . ex:c rdfs:label "Rome" ; ex:p ex:a .',
]


@pytest.mark.parametrize(
    ("locale", "options", "expected"),
    [
        ("C.UTF-8", {}, "Vienna"),
        ("de_AT.UTF-8", {}, "Wien"),
        ("ja_JP.UTF-8", {}, "Vienna"),
        ("de_AT.UTF-8", {"language": "FR"}, "Vienne"),
        ("de_AT.UTF-8", {"label_predicates": ("ex:code",)}, "VIE"),
    ],
)
def test_labels(locale, options, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", locale)
    names = snapshot_of(turtle(tmp_path, LABELLED), options=GraphOptions(**options)).names
    assert [names.shown(ex(name)) for name in ("a", "b", "%C3%89lie")] == [expected, "Rome (b)", "Élie"]


def test_label_options_are_kept_and_change_no_prediction(cli, model, tickets, tmp_path):
    path, options = (
        tmp_path / "m.kbm",
        ["--predicate", "ex:team", "--predicate", "ex:state", "--effort", "quick"],
    )
    cli("train", tickets, "--output", path, *options, "--label-predicate", "ex:text", "--language", "fr")
    assert fingerprint(kbsparql.load(path)._state()) == fingerprint(model._state())
    source = turtle(tmp_path, [*ticket_lines(), 'ex:team0 rdfs:label "Print"@en, "Impression"@fr .'])
    kb = kbsparql.connect(source, path)
    assert kb.label(ex("t0")).startswith("Please mend") and kb.label(ex("team0")) == "Impression"
    assert kbsparql.connect(source, path, language="en").label(ex("team0")) == "Print"
    assert cli("train", tickets, "--output", path, "--language", "French!").fails_with("French!")
    assert cli("train", tickets, "--output", path, "--label-predicate", "ex:nome").fails_with("ex:nome")


def test_a_wikidata_predicate_has_the_label_of_its_entity(tmp_path):
    wd, wdt, label = *map(terms.WELL_KNOWN_PREFIXES.get, ("wd", "wdt")), terms.RDFS + "label"
    lines = [f"<{wd}Q1> <{wdt}P27> <{wd}Q2> ; <{wdt}P19> <{wd}Q3> .", f'<{wdt}P19> <{label}> "born in" .']
    lines += [f'<{wd}P27> <{label}> "citizen of" .', f'<{wd}P19> <{label}> "place of birth" .']
    names = snapshot_of(turtle(tmp_path, lines)).names
    assert [names.label(names.predicate_term(number)) for number in (0, 1)] == ["born in", "citizen of"]
    assert names.predicate("citizen of") == names.predicate("wdt:P27")
