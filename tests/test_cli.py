import csv
import io
import os
import pty
import signal
import subprocess
import sys
import termios
import time

import pytest
from graphs import EX, FILMS, random_triples, triples_of

import kbsparql
from kbsparql.cli.commands import cli as commands

KBSPARQL = [sys.executable, "-m", "kbsparql"]


def test_help_does_not_load_numba():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *KBSPARQL[1:], "--help"], capture_output=True, text=True
    )
    assert done.returncode == 0 and "materialize" in done.stdout
    assert "click" in done.stderr and "numba" not in done.stderr and "scipy" not in done.stderr
    assert "rdflib" not in done.stderr


def test_one_question_loads_nothing_that_only_other_work_needs(films_file):
    asked = "predict", films_file, "--subject", "ex:ford", "--predicate", "ex:played"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *KBSPARQL[1:], *asked], capture_output=True, text=True
    )
    loaded = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "numba" in loaded
    assert not loaded & {
        "rdflib",
        "jinja2",
        "sklearn",
        "psutil",
        "kbsparql.model.training",
        "kbsparql.graph.raw",
    }


def test_each_command_has_a_python_method():
    assert all(hasattr(kbsparql.Connection, name) or hasattr(kbsparql, name) for name in commands.commands)


def test_the_three_formats(cli, films, films_file):
    arguments = "predict", films_file, "--subject", "Laura Dern", "--predicate", "starred in", "--top", 1
    confidence = films.predict("ex:dern", "ex:starredIn")[0].confidence
    row = {
        "subject": EX + "dern",
        "predicate": EX + "starredIn",
        "object": EX + "jurassicPark",
        "confidence": confidence,
    }
    assert cli(*arguments, "--format", "json").records() == [row]
    assert list(csv.DictReader(io.StringIO(cli(*arguments, "--format", "csv").out))) == [
        row | {"confidence": str(confidence)}
    ]
    assert cli(*arguments).out.splitlines() == [
        "subject     predicate   object         confidence",
        f"Laura Dern  starred in  Jurassic Park       {confidence:.3f}",
    ]


@pytest.mark.parametrize("format", ["table", "json", "csv"])
def test_every_command_prints_every_format(cli, films_file, tmp_path, format):
    triples = tmp_path / "triples.tsv"
    triples.write_text("ex:ford\tstarred in\tStar Wars\n")
    for *arguments, expected in [
        ("score", films_file, triples, "confidence"),
        ("explain", films_file, "ex:ford", "ex:starredIn", "ex:starWars", "characterIn"),
        ("rules", films_file, "precision"),
        ("info", films_file, "links"),
        ("evaluate", films_file, triples, "--known", FILMS, "baseline"),
        ("query", FILMS, "--query", "CONSTRUCT WHERE { ex:ford ?p ?o }", "hanSolo"),
        ("materialize", FILMS, "--model", films_file, "--dry-run", "characterIn"),
    ]:
        outcome = cli(*arguments, "--format", format)
        assert outcome.status == 0 and expected in outcome.out
        assert format != "json" or all(isinstance(record, dict) for record in outcome.records())


def test_plain_ids_are_shown_and_accepted_as_typed(cli, tmp_path):
    table, model = tmp_path / "films.csv", tmp_path / "model.kbm"
    rows = [
        [f"{term.value.rsplit('/')[-1]} /ü" for term in triple]
        for triple in triples_of(FILMS)
        if "label" not in triple[1].value
    ]
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    assert cli("train", table, "--output", model, "--base", EX).status == 0
    for source in [], ["--source", table]:
        found = cli("predict", model, "--subject", "dern /ü", *source, "--format", "json").records()
        assert found[0]["object"] == "jurassicPark /ü"
    path, rules = "id:played%20%2F%C3%BC/id:characterIn%20%2F%C3%BC", cli("rules", model).out
    assert path in rules and f"PREFIX id: <{EX}>" in rules
    assert cli("query", table, "--base", EX, "--query", f"ASK {{ ?s {path} ?o }}").out == "true\n"


def test_training_says_when_it_takes_the_graph_to_be_nearly_complete(cli, tmp_path):
    table = tmp_path / "pairs.tsv"
    table.write_text("".join(f"a{n}\tp\tb{n}\nb{n}\tq\ta{n}\n" for n in range(60)))
    arguments = "train", table, "--output", tmp_path / "m.kbm", "--effort", "quick", "--families", "paths"
    assert "at most 0.2% of the true links are missing" in cli(*arguments).err
    told = cli(*arguments, "--missing-share", 0.01)
    assert told.status == 0 and "--missing-share" not in told.err


def test_candidates_for_both_ends_get_a_notice(cli, films_file, tmp_path):
    (tmp_path / "actors.txt").write_text("ex:ford\nex:dern\n")
    arguments = "predict", films_file, "--predicate", "ex:starredIn", "--candidates", tmp_path / "actors.txt"
    assert "Both the subjects and the objects" in cli(*arguments).err
    one_end = cli(*arguments, "--object", "ex:starWars")
    assert "Harrison Ford" in one_end.out and "Both" not in one_end.err


def test_an_evaluations_table_lists_only_predicates_that_were_judged(cli, films_file, tmp_path):
    test = tmp_path / "test.tsv"
    test.write_text("ex:ford\tex:starredIn\tex:starWars\nex:nobody\tex:played\tex:ripley\n")
    table = cli("evaluate", films_file, test)
    assert [line.split()[0] for line in table.out.splitlines()] == ["predicate", "starred", "all"]
    assert "1 predicate(s) have no test triple that can be judged" in table.err
    assert len(cli("evaluate", films_file, test, "--format", "json").records()) == 3
    only = cli("evaluate", films_file, test, "--predicate", "ex:starredIn", "--format", "json")
    assert [(row["triples"], row["unseen"], row["mrr"]) for row in only.records()] == [(1, 0, 1.0)] * 2


def test_a_failure_prints_its_message_and_nothing_else():
    done = subprocess.run(
        [sys.executable, "-m", "kbsparql", "info", "absent.kbm"], capture_output=True, text=True
    )
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1


def test_users_text_stays_text(cli, tmp_path):
    path = tmp_path / "odd.ttl"
    path.write_text(r'<a:a> <a:p> "=cmd()", "-1.5", "\u001B[2Jtwo\nlines" .')
    arguments = "query", path, "--query", "SELECT ?o { ?s ?p ?o } ORDER BY ?o"
    assert cli(*arguments).out.splitlines() == ["o", r"\x1b[2Jtwo lines", "-1.5", "=cmd()"]
    assert list(csv.reader(io.StringIO(cli(*arguments, "--format", "csv").out)))[2:] == [
        ["-1.5"],
        ["'=cmd()"],
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["predict", "--subject", EX + "frod2"], [EX + "frod2"]),
        (["predict", "--subject", "harrison ford"], ["Did you mean ex:ford?"]),
        (
            ["predict", "--predicate", "ex:staredIn"],
            ["no predicate ex:staredIn", "Did you mean ex:starredIn?"],
        ),
        (["predict", "--predicate", "rdfs:label"], ["only literal values"]),
        (["predict", "--object", '"Jaws"@en'], ["is a literal"]),
        (["predict", "--subject", "ex:ford", "--object-class", "ex:jaws"], ["not a class"]),
        (["predict"], ["one or two of"]),
        (["predict", "--subject", "ex:ford", "--top", "0"], ["--top"]),
        (["predict", "--subject", "ex:ford", "--min-confidence", "nan"], ["between 0 and 1"]),
        (["explain", "ex:ford", "ex:starredIn", "not an IRI"], ["no entity not an IRI"]),
        (["rules", "--predicate", "ex:nothing"], ["no predicate"]),
        (["score", "absent.tsv"], ["absent.tsv"]),
    ],
)
def test_mistakes_get_one_message(cli, films_file, arguments, words):
    assert cli(arguments[0], films_file, *arguments[1:]).fails_with(*words)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--families", "path"),
        ("--predicate", "ex:no"),
        ("--exclude", "ex:no"),
        ("--missing-share", "1.5"),
        ("--base", "a b"),
    ],
)
def test_bad_training_options_get_one_message(cli, tmp_path, option, value):
    assert cli("train", FILMS, "--output", tmp_path / "model.kbm", option, value).fails_with(value)


def test_progress_shows_on_a_terminal_and_ctrl_c_ends_training(tmp_path):
    graph = tmp_path / "large.tsv"
    graph.write_text("".join("\t".join(row) + "\n" for row in random_triples(0, entities=5000, links=60_000)))
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    arguments = "train", graph, "--output", tmp_path / "model.kbm", "--effort", "best", "--families", "paths"
    with subprocess.Popen(
        [*KBSPARQL, *arguments],
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(theirs)
        shown = b""
        while b"Weighing paths" not in shown and b"Finding paths" not in shown:
            shown += os.read(ours, 4096)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        try:
            # Training would take minutes. This is no benchmark, so the limit is loose.
            assert process.wait(timeout=15) == 2
        finally:
            process.kill()
    assert b"Interrupted." in os.read(ours, 1 << 16) and list(tmp_path.iterdir()) == [graph]
    os.close(ours)


def test_a_closed_pipe_is_no_error(films_file):
    with subprocess.Popen(
        [*KBSPARQL, "info", films_file], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_score_reads_what_predict_wrote(cli, films_file, tmp_path):
    written = cli("predict", films_file, "--predicate", "ex:starredIn", "--format", "csv").out
    (tmp_path / "rows.csv").write_text(written)
    assert cli("score", films_file, tmp_path / "rows.csv", "--format", "csv").out == written
    assert cli("train", tmp_path / "rows.csv", "--output", tmp_path / "m").fails_with("4 column")


def test_csv_has_its_header_without_rows(cli, films_file):
    outcome = cli("predict", films_file, "--subject", "ex:ford", "--min-confidence", 1, "--format", "csv")
    assert outcome.out == "subject,predicate,object,confidence\r\n"


def test_a_querys_names_and_values_are_printed_as_they_are(cli):
    def run(query, format):
        return cli("query", FILMS, "--query", query, "--format", format)

    table = run(f'SELECT (1 AS ?my_var) ("<{EX}x>" AS ?path) {{}}', "table").out
    assert table.split() == ["my_var", "path", "1", f"<{EX}x>"]
    values = run(r'SELECT (true AS ?a) (12345678901234567.89 AS ?b) (0.1 AS ?c) ("\u009B" AS ?d) {}', "json")
    assert values.records() == [{"a": True, "b": "12345678901234567.89", "c": 0.1, "d": "\x9b"}]
    assert values.out.isascii()
    assert run(r'CONSTRUCT { <a:a> <a:b> "\u202E" } {}', "table").out == '<a:a> <a:b> "\\u202e" .\n'


def test_a_model_is_not_needed_to_read_predictions(cli, films_file, tmp_path):
    target, query = tmp_path / "out.trig", "ASK { GRAPH ?run { ?statement rdf:subject ex:dern } }"
    cli("materialize", FILMS, "--model", films_file, "--into", target)
    assert cli("query", target, "--model", films_file, "--query", query).out == "true\n"


def test_a_source_that_shares_only_rdf_type_does_not_fit(cli, demo_file, tmp_path):
    (tmp_path / "other.ttl").write_text("<a:a> a <a:C> ; <a:p> <a:b> .")
    outcome = cli("predict", demo_file, "--source", tmp_path / "other.ttl", "--subject", "a:a")
    assert outcome.fails_with("does not fit")
