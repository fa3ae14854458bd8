"""Entities that a connected source gains after training, and blank nodes that it relabels."""

import numpy as np
import pyoxigraph as ox
import pytest
from click.testing import CliRunner
from graphs import DEMO, EX, FILMS, RDF_TYPE, ex, loaded, nodes, snapshot_of, store_of

import kbsparql
from benchmarks import new_entities
from kbsparql.core.arrays import NOBODY
from kbsparql.features import fold_in
from kbsparql.graph.counterparts import counterparts

NEW_ACTOR = [
    ("jones", RDF_TYPE, "Actor"),
    ("jones", "played", "vader"),
    ("vader", RDF_TYPE, "Character"),
    ("vader", "characterIn", "starWars"),
]
CLUBS = 4


def grown(store, triples):
    store.extend(ox.Quad(*triple) for triple in nodes(triples))
    return store


def factors_of(model):
    return model._state().predictor.ranker.families.factors.A


def vector(model, name):
    return factors_of(model)[model.names.entity(ex(name))]


def club_links():
    """A member likes three of the club's five things, and lives in its town."""
    for member in range(80):
        club = member % CLUBS
        yield f"member{member}", "livesIn", f"town{club}"
        for turn in range(3):
            yield f"member{member}", "likes", f"thing{club}_{(member + turn) % 5}"


def newcomer(club):
    return [(f"new{club}", "likes", f"thing{club}_{thing}") for thing in range(3)]


@pytest.fixture(scope="module")
def clubs():
    store = store_of(club_links())
    store.add(ox.Quad(ex("new0"), ex("name"), ox.Literal("Known by name only")))
    return kbsparql.train(store, effort="quick", families="latent", jobs=1)


@pytest.fixture(scope="module")
def joined(clubs):
    links = [link for club in range(CLUBS) for link in newcomer(club)]
    return kbsparql.connect(store_of([*club_links(), *links]), clubs, jobs=1)


def test_an_entity_added_after_training_is_predicted_queried_and_materialized(films):
    store = loaded(FILMS)
    kb = kbsparql.connect(store, films, jobs=1)
    with pytest.raises(kbsparql.UnknownTermError):
        kb.predict(ex("jones"), ex("starredIn"))
    grown(store, NEW_ACTOR)
    assert kb.predict(ex("jones"), ex("starredIn"), top=1)[0].object == ex("starWars")
    assert kb.query("SELECT (kb:object(ex:jones, ex:starredIn) AS ?film) {}")[0]["film"] == ex("starWars")
    written = kb.materialize(0.1, predicates=ex("starredIn"), dry_run=True).statements
    assert [one.object for one in written if one.subject == ex("jones")] == [ex("starWars")]


def test_factors_alone_place_a_newcomer(joined):
    towns = {ex(f"new{club}"): ex(f"town{club}") for club in range(CLUBS)}
    for member, town in towns.items():
        assert joined.predict(member, ex("livesIn"), top=1)[0].object == town
        assert joined.query(f"SELECT (kb:object({member}, <{EX}livesIn>) AS ?t) {{}}")[0]["t"] == town
    written = joined.materialize(0.001, predicates=ex("livesIn"), per_subject=1, dry_run=True).statements
    assert {one.subject: one.object for one in written if one.subject in towns} == towns


def test_known_factors_stay_and_new_ones_look_like_them(clubs, joined):
    members = np.array([vector(clubs, f"member{member}") for member in range(80)])
    assert np.array_equal(members, [vector(joined, f"member{member}") for member in range(80)])
    lengths = np.linalg.norm(members, axis=1)
    for club in range(CLUBS):
        own = vector(joined, f"new{club}")
        assert 0.7 * lengths.min() < np.linalg.norm(own) <= lengths.max()
        assert np.argmax(members @ own / lengths) % CLUBS == club


def test_the_latent_family_backs_a_new_entity_in_a_full_model(demo, monkeypatch):
    store = grown(loaded(DEMO), [("newton2", RDF_TYPE, "Scientist"), ("newton2", "bornIn", "Paris")])

    def guess():
        kb = kbsparql.connect(store, demo, jobs=1)
        return kb.explain(*kb.predict(ex("newton2"), ex("nationality"), top=1)[0][:3])

    folded = guess()
    monkeypatch.setattr(fold_in._Fit, "descend", lambda *_: None)
    assert folded.object == ex("France")
    assert folded.shares["latent"] > 1.5 * guess().shares["latent"] > 0


def test_entities_linked_only_to_new_ones_get_factors(clubs):
    chain = [*newcomer(1), ("new1", "livesIn", "hamlet"), ("hermit", "livesIn", "hamlet")]
    kb = kbsparql.connect(store_of([*club_links(), *chain, ("castaway", "livesIn", "isle")]), clubs, jobs=1)
    assert kb.predict(ex("hermit"), ex("likes"), top=1)[0].object.value.startswith(EX + "thing1")
    assert np.linalg.norm(vector(kb, "castaway")) > 0
    assert kb.predict(ex("castaway"), ex("likes"), top=1)[0].confidence < 0.01


def test_neither_order_nor_threads_nor_other_newcomers_matter(clubs, joined, tmp_path):
    links = [*club_links(), *(link for club in range(CLUBS) for link in newcomer(club))]
    path = tmp_path / "backwards.nt"
    path.write_text("".join(f"{s} {p} {o} .\n" for s, p, o in nodes(links[::-1])))
    asked = nodes((f"new{club}", "livesIn", "town1") for club in range(CLUBS))
    assert np.array_equal(kbsparql.connect(path, clubs, jobs=4).score(asked), joined.score(asked))
    alone = kbsparql.connect(store_of([*club_links(), *newcomer(1)]), clubs)
    np.testing.assert_allclose(vector(alone, "new1"), vector(joined, "new1"), atol=1e-3)


def test_nothing_is_fitted_without_new_entities(films, monkeypatch):
    monkeypatch.delattr(fold_in, "_Fit")
    assert np.array_equal(factors_of(kbsparql.connect(FILMS, films)), factors_of(films))


def test_a_new_entity_with_only_a_literal_has_zero_factors(clubs):
    store = store_of(club_links())
    store.add(ox.Quad(ex("stranger"), ex("name"), ox.Literal("Stranger")))
    assert not vector(kbsparql.connect(store, clubs), "stranger").any()


def turtle(path, lines):
    prefixes = f"@prefix : <{EX}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ."
    path.write_text("\n".join([prefixes, *lines]))
    return path


HOMES = [
    *(
        f":p{n} a :Kind{n % 3} ; :home [ :at [ :in :town{n % 3} ] ] ; :visits :town{n % 3} ."
        for n in range(18)
    ),
    *(f":Kind{n} rdfs:subClassOf [ :near :town{n} ] ." for n in range(3)),
]


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    path = turtle(tmp_path_factory.mktemp("homes") / "homes.ttl", HOMES)
    return kbsparql.train(path, ex("visits"), effort="quick", jobs=1), path


def test_blank_nodes_keep_their_factors_and_type_columns_under_other_labels(homes, tmp_path):
    model, path = homes
    asked = nodes((f"p{n}", "visits", f"town{town}") for n in range(18) for town in range(3))
    assert np.array_equal(kbsparql.connect(path, model).score(asked), model.score(asked))

    def types(one):
        graph = one._state().snapshot.graph
        return graph.instances.toarray()[one.names.entity(ex("p0")), graph.classes] * (graph.classes >= 0)

    for source in turtle(tmp_path / "backwards.ttl", HOMES[::-1]), loaded(path):
        kb = kbsparql.connect(source, model, jobs=1)
        np.testing.assert_allclose(kb.score(asked), model.score(asked), rtol=1e-4)
        assert np.array_equal(types(kb), types(model))
    edited = [
        *HOMES[::-1][:2],
        ":Kind0 rdfs:subClassOf _:c . :Extra rdfs:subClassOf _:c . _:c :near :town0 .",
    ]
    kb = kbsparql.connect(turtle(tmp_path / "edited.ttl", [*edited, *HOMES[:18]]), model)
    assert types(model).sum() == 2 and np.array_equal(types(kb), types(model))


def test_a_negative_follows_its_blank_node(homes, tmp_path):
    store = loaded(homes[1])
    home = next(store.quads_for_pattern(ex("p1"), ex("home"), None)).object
    model = kbsparql.train(store, ex("home"), "quick", negatives=[(ex("p0"), ex("home"), home)], jobs=1)
    state = kbsparql.connect(homes[1], model)._state()
    (own,) = state.snapshot.graph.answers(2 * state.predicted(ex("home")), [state.names.entity(ex("p1"))])[1]
    assert state.snapshot.negatives[:, 2].tolist() == [own]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (":a :p [] . :b :p [] .", ":b :p [] . :a :p [] .", [1, 0]),
        (":a :p [] . :b :p [] .", ":c :p [] . :a :p [] . :b :p [ :p :a ] .", [NOBODY, 0, NOBODY]),
        (":a :p [], [] .", ":a :p [], [], [] .", [0, 1, NOBODY]),
        (":a :p _:x, _:y . _:x :p :a .", ":a :p _:x, _:y . :a :p _:z . _:z :p :a .", [1, NOBODY, 0]),
        (
            ':a :p [ rdfs:label "x" ], [ rdfs:label "y" ] .',
            ':a :p [ rdfs:label "y" ], [ rdfs:label "x" ] .',
            [1, 0],
        ),
        # An edit further along a chain leaves a node's own links as they were.
        (":a :p _:x . _:x :p _:y . _:y :p :b .", ":a :p _:x . _:x :p _:y . _:y :p :c .", [0, NOBODY]),
        # Only their blank neighbours tell these apart.
        (
            ":a :p _:x, _:y . _:x :p _:v . _:y :p _:w . _:v :p :b . _:w :p :c .",
            ":a :p _:x, _:y . _:x :p _:v . _:y :p _:w . _:v :p :c . _:w :p :b .",
            [1, 0, 3, 2],
        ),
    ],
)
def test_a_blank_node_is_known_by_its_links(old, new, expected, tmp_path):
    was, now = (snapshot_of(turtle(tmp_path / f"{n}.ttl", [text])) for n, text in enumerate([old, new]))
    assert counterparts(was, now)[now.entities.starting_with("_:")].tolist() == expected


def test_the_benchmark_compares_three_ways(tmp_path):
    links = list(club_links())
    splits = {"valid": links[::10], "test": links[3::10]}
    splits["train"] = sorted(set(links) - {*splits["valid"], *splits["test"]})
    for name, rows in splits.items():
        (tmp_path / f"{name}.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    result = CliRunner().invoke(
        new_entities.main, [str(tmp_path), "--effort", "quick"], catch_exceptions=False
    )
    rows = [line.split(" | ") for line in result.stdout.splitlines()[2:]]
    assert [row[1] for row in rows] == ["retrained", "folded in", "zero factors"]
    assert len({row[3] for row in rows}) > 1
