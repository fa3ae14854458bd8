"""`resolve`, and its suggestions among the runs and reviews."""

import random
import statistics

import numpy as np
import pyoxigraph as ox
import pytest
from graphs import ROOT, ex, loaded, random_triples, store_of
from scipy import linalg, sparse

import kbsparql
from benchmarks.planted import SAME_AS, planted
from kbsparql import terms
from kbsparql.core import matching
from kbsparql.features.candidate_pairs import rows_of
from kbsparql.graph.spelling import grams_of
from kbsparql.publish import writing
from kbsparql.publish.runs import Origin, Run
from kbsparql.store.bolt import predictions
from kbsparql.store.opening import open_kept

BOOKS = ROOT / "fixtures/duplicates.ttl"


def both(name):
    return ox.NamedNode("http://library.example/" + name), ox.NamedNode("http://shop.example/" + name)


TWINS = {both(f"{kind}{number}") for kind in "ab" for number in range(1, 6)}


def ends(rows):
    return {row[:3:2] for row in rows}


def resolved(source, *arguments, **options):
    return kbsparql.connect(source, jobs=1).resolve(*arguments, **options)


@pytest.fixture
def books():
    return loaded(BOOKS)


@pytest.fixture(scope="module")
def people():
    """Some have a namesake in their town, who is someone else."""
    luck, quads = random.Random(0), []

    def word():
        return "".join(luck.choice("bdgklmnprst") + luck.choice("aeiou") for _ in range(3))

    name = town = None
    for number in range(600):
        if not number or luck.random() > 0.2:
            name, town = f"{word()} {word()}", ex(f"town{luck.randrange(60)}")
        born = f"19{luck.randrange(10, 99)}-0{luck.randrange(1, 9)}-{luck.randrange(10, 28)}"
        values = {
            "called": ox.Literal(name),
            "born": ox.Literal(born),
            "in": town,
            "motto": ox.Literal(word()),
        }
        quads += (ox.Quad(ex(f"p{number}"), ex(key), value) for key, value in values.items())
    return planted(quads, 0.4)


def with_links(quads, pairs):
    store = ox.Store()
    store.extend([*quads, *(ox.Quad(one, SAME_AS, other) for one, other in pairs)])
    return store


def test_two_vocabularies_are_matched_whatever_the_iris(books):
    assert ends(resolved(BOOKS).statements) == TWINS
    nodes = sorted({quad.subject for quad in books}, key=str)
    numbers = random.Random(0).sample(range(999), len(nodes))
    new = {node: ex(f"n{number}") for node, number in zip(nodes, numbers, strict=True)}
    scrambled = with_links((ox.Quad(*(new.get(it, it) for it in quad.triple)) for quad in books), [])
    assert set(map(frozenset, ends(resolved(scrambled).statements))) == {
        frozenset(map(new.get, it)) for it in TWINS
    }


def test_a_match_of_neighbours_tells_for_a_pair():
    def similarity(**options):
        return next(
            row.similarity for row in resolved(BOOKS, **options).statements if row[:3:2] == both("a5")
        )

    assert similarity() > similarity(exclude=["lib:author", "shop:by", "owl:sameAs"]) + 0.1


@pytest.mark.parametrize(
    "spellings",
    [
        ("1946-02-21", "February 21, 1946", "21st Feb. 1946", "21.02.1946", "1946-02-21T00:00:00Z"),
        ("12", "012", "12.0", "1.2e1"),
        ("Inès Carvalhal", "CARVALHAL, Ines", "<b>In&egrave;s</b> Carvalhal"),
    ],
)
def test_notations_make_no_difference(spellings):
    assert len({frozenset(grams_of(ox.Literal(it))) for it in spellings}) == 1
    assert set(grams_of(ox.Literal(spellings[0]))) != set(grams_of(ox.Literal(spellings[0][:-1] + "3")))


def test_a_similarity_is_never_called_a_confidence(cli, tmp_path):
    file = tmp_path / "same.trig"
    rows = cli("resolve", BOOKS, "--into", file, "--format", "json").records()
    assert len(rows) == 10 and all("confidence" not in row and row["similarity"] >= 0.5 for row in rows)
    shown = [cli("review", file, "--reject", rows[0]["id"]), cli("review", file, "--list")]
    shown += cli("runs", file, "latest", "--top", 3), cli("runs", file, "latest", "--format", "csv")
    assert all("similarity" in it.out and "confidence" not in it.out + it.err for it in shown)
    assert "onfidence" not in file.read_text()
    assert [row.id for row in kbsparql.statements(file, "latest", top=3)] == [row["id"] for row in rows[:3]]
    assert (kbsparql.runs(file)[0].confidence, kbsparql.reviews(file)[0].confidence) == (None, None)
    assert cli("resolve", BOOKS, "--min-confidence", 0.9).fails_with("--min-similarity")


def test_nothing_is_merged_and_undo_restores(books):
    before = set(books)
    first = resolved(books)
    between = set(books)
    assert before < between and not list(books.quads_for_pattern(None, SAME_AS, None))
    second = resolved(books, subject_class="http://library.example/Book")
    assert (second.statements, second.superseded) == ([], 0)
    third = resolved(books, limit=2, reification="rdf12")
    assert third.superseded == 10
    for run in third, second:
        kbsparql.undo(books, run)
    assert set(books) == between
    kbsparql.undo(books, first)
    assert set(books) == before


def test_what_is_known_is_not_suggested(books, tmp_path):
    file = tmp_path / "same.trig"
    rows = resolved(BOOKS, into=file).statements
    kbsparql.review(file, accept=rows[0], reject=rows[1])
    assert ends(resolved(BOOKS, into=file).statements) == TWINS - ends(rows[:2])
    (a, b), (c, d) = both("a1"), both("b2")
    different = ox.NamedNode(terms.OWL + "differentFrom")
    books.extend([ox.Quad(a, SAME_AS, ex("x")), ox.Quad(b, SAME_AS, ex("x")), ox.Quad(d, different, c)])
    assert ends(resolved(books).statements) == TWINS - {(a, b), (c, d)}
    books.add(ox.Quad(both("Book")[0], ox.NamedNode(terms.OWL + "disjointWith"), both("Item")[1]))
    assert ends(resolved(books).statements) == {both(f"a{number}") for number in range(2, 6)}


def test_materialize_and_resolve_leave_each_other_alone(books):
    def materialized(*pairs):
        rows = [kbsparql.Statement(one, SAME_AS, other, 0.9, "") for one, other in pairs]
        run = Run(rows, {SAME_AS: 0.1}, Origin("f", None, {}, (), in_place=True))
        with open_kept(books, to_write=True) as target:
            return writing.write(run, target, writing.Seen(lambda _: True))

    first = materialized(both("a1"), both("a6"))
    found = resolved(books)
    assert (ends(found.statements), found.superseded) == (TWINS - {both("a1")}, 0)
    second = materialized(both("a2"), both("a6"))
    assert (ends(second.statements), second.superseded) == ({both("a6")}, 2)
    assert [(run.command, run.open) for run in kbsparql.runs(books)][1:] == [
        ("resolve", 9),
        ("materialize", 1),
    ]
    for run in found, second, first:
        kbsparql.undo(books, run)
    assert set(books) == set(loaded(BOOKS))


def test_known_links_give_confidences_that_hold(people):
    quads, pairs = people
    store, hidden = with_links(quads, pairs[::2]), set(map(frozenset, pairs[1::2]))
    found = resolved(store, 0.5).statements
    right = [frozenset(row[:3:2]) in hidden for row in found]
    assert sum(right) > 0.7 * len(hidden)
    assert -0.05 < statistics.fmean(right) - statistics.fmean(row.confidence for row in found) < 0.2
    assert {(it.confidence, it.similarity) for it in kbsparql.statements(store, "latest")} == {
        it[3:5] for it in found
    }


def test_look_alikes_are_not_suggested_where_every_duplicate_is_linked(people):
    quads, pairs = people
    assert resolved(with_links(quads, pairs)).statements == []


def test_reviews_calibrate_once_some_are_rejections(people):
    quads, pairs = people
    store, true = with_links(quads, []), set(map(frozenset, pairs))
    rows = resolved(store, min_similarity=0.4).statements
    right, wrong = (
        [row for row in rows[::2] if (frozenset(row[:3:2]) in true) == it] for it in (True, False)
    )
    kbsparql.review(store, accept=right)
    assert resolved(store, dry_run=True).statements[0].confidence is None
    kbsparql.review(store, reject=wrong)
    found = resolved(store).statements
    assert len(found) > 50 and statistics.fmean(frozenset(row[:3:2]) in true for row in found) > 0.9


def test_blank_nodes_and_odd_graphs(books):
    books.extend(
        ox.Quad(ox.BlankNode("b"), q.predicate, q.object) for q in list(books) if q.subject == both("b6")[0]
    )
    run = resolved(books)
    assert (ends(run.statements), run.about_blank_nodes) == (TWINS, 1)
    for triples in [("a", "p", "a")], [("a", terms.SAME_AS, "b")], random_triples(0):
        assert resolved(store_of(triples), min_similarity=0.9).statements == []
    only_text = with_links(
        [ox.Quad(ex(it), ex("p"), ox.Literal(it[:-1])) for it in ("one1", "one2", "two1")], []
    )
    assert ends(resolved(only_text).statements) == {(ex("one1"), ex("one2"))}
    with pytest.raises(kbsparql.UsageError, match="similarity is between"):
        resolved(books, min_similarity=2)


def test_a_relationship_in_a_database_keeps_the_similarity():
    run = resolved(BOOKS, limit=1)
    quads = next(run.entries(ox.DefaultGraph())).quads(run.options.form)
    properties = predictions.prediction_of(quads).properties
    assert "confidence" not in properties and set(predictions.quads_of(properties)) == set(quads)


@pytest.mark.parametrize("budget", [12, 1000])
def test_nearest_matches_numpy(budget):
    luck = np.random.default_rng(0)
    marks = (luck.random((30, 20)) * (luck.random((30, 20)) < 0.2)).astype(np.float32)
    found = np.empty((25, 4), np.int32)
    matching.nearest(*(rows_of(sparse.csr_array(it)) for it in (marks, marks.T)), 5, budget, found)
    affordable = np.cumsum((marks > 0) * (marks > 0).sum(axis=0), axis=1) <= budget
    products = (marks * affordable) @ marks.T * (1 - np.eye(30))
    best = np.argsort(-products, axis=1)[:, :4]
    assert (found == np.where(np.take_along_axis(products, best, 1) > 0, best, -1)[5:]).all()


def test_agree_matches_numpy():
    luck, count = np.random.default_rng(0), 8
    has = luck.random((count, 4, 2 * count)) < 0.15
    has[:, :2, count:] = has[:, 2:, :count] = False
    alike = np.maximum(np.eye(count), luck.random((count, count)) * (luck.random((count, count)) < 0.3))
    grams = luck.random((count, 6)) * (luck.random((count, 6)) < 0.5) + np.eye(count, 6)[np.arange(count) % 6]
    grams /= grams.sum(axis=1, keepdims=True)
    covered = grams @ (grams > 0).T
    spelt = np.maximum(0, ((covered + covered.T) / 2 - matching.BY_CHANCE) / (1 - matching.BY_CHANCE))
    match, weights = linalg.block_diag(alike, spelt), has * (0.1 + luck.random(has.shape))
    facts = matching.Facts(
        np.append(0, np.cumsum(has.any(axis=2).sum(axis=1))),
        np.nonzero(has.any(axis=2))[1].astype(np.int32),
        np.append(0, np.cumsum(has.sum(axis=2)[has.any(axis=2)])),
        np.nonzero(has)[2].astype(np.int32),
        weights[has].astype(np.float32),
    )
    together, pairs = np.eye(4, dtype=bool), np.argwhere(np.ones((count, count))).astype(np.int32).copy()
    together[2, 3] = True
    expected = []
    for one, other in pairs:
        for relation in np.flatnonzero(has[one].any(axis=1)):
            own = weights[one, relation]
            shares = (match * has[other][:, None]).max(axis=2) @ own / own.sum()
            others = has[other, relation].sum()
            across = matching.ACROSS * shares[~together[relation]].max()
            expected.append((shares[relation] if others else across, others))
    found = matching.Agreement(*(np.empty(len(expected), it) for it in (np.float32, np.int32, np.int32)))
    matching.agree(facts, *(rows_of(sparse.csr_array(it)) for it in (grams, alike)), together, pairs, found)
    np.testing.assert_allclose(np.column_stack(found[:2]), expected, atol=1e-5)
