"""Whole models with each solver, the export of their factors, and collective classification."""

import csv
import io

import numpy as np
import pyoxigraph as ox
import pytest
from graphs import DEMO, EX, FILMS, RDF_TYPE, ROOT, ex, loaded, nodes, store_of
from test_new_entities import CLUBS, club_links, grown, newcomer

import kbsparql

PRESIDENTS = ROOT / "fixtures/presidents.ttl"
LEFT_OUT = {"gore": "democratic", "carter": "democratic", "quayle": "republican", "hoover": "republican"}
HOMELESS = [(f"member{club}", "livesIn", f"town{club}") for club in range(CLUBS)]
LINKS = sorted(set(club_links()) - set(HOMELESS))


def trained(solver, jobs=1, **options):
    return kbsparql.train(
        store_of(LINKS), effort="quick", families="latent", solver=solver, jobs=jobs, **options
    )


@pytest.fixture(scope="module", params=["als", "logistic"])
def clubs(request):
    return trained(request.param)


def test_the_factors_alone_find_missing_links(clubs):
    for member, lives_in, town in nodes(HOMELESS):
        best, second = clubs.predict(member, lives_in, top=2)
        assert best.object == town and best.confidence > 3 * second.confidence


def test_newcomers_are_folded_in(clubs):
    links = [link for club in range(CLUBS) for link in newcomer(club)]
    kb = kbsparql.connect(
        store_of([*LINKS, *links, ("new1", "livesIn", "hut"), ("monk", "livesIn", "hut")]), clubs
    )
    for club in 0, 2, 3:
        assert kb.predict(ex(f"new{club}"), ex("livesIn"), top=1)[0].object == ex(f"town{club}")
    found = kb.factors()
    assert found.A[found.entities == EX + "monk"].any()


def test_neither_threads_nor_saving_change_the_model(clubs, tmp_path, cli):
    solver, asked = clubs.info().solver, nodes(HOMELESS)
    trained(solver, jobs=3).save(path := tmp_path / "clubs.kbm")
    again = kbsparql.load(path)
    assert all(map(np.array_equal, again.factors(), clubs.factors(), strict=True))
    assert np.array_equal(again.score(asked), clubs.score(asked))
    assert f"solver {solver}" in cli("info", path).out


@pytest.mark.parametrize("solver", ["als", "logistic"])
def test_a_time_limit_stops_a_solver(solver):
    with pytest.raises(kbsparql.UsageError, match="time limit"):
        trained(solver, time_limit=0.01)


def test_exported_least_squares_factors_approximate_the_graph():
    found = trained("als").factors()
    entity, predicate = ({name: at for at, name in enumerate(names)} for names in found[:2])
    scores = found.A @ found.R @ found.A.T
    homes = [scores[predicate[EX + p], entity[EX + s], entity[EX + o]] for s, p, o in LINKS if p == "livesIn"]
    assert np.mean(homes) == pytest.approx(0.9, abs=0.15)
    np.testing.assert_allclose(found.R_inverse, found.R.transpose(0, 2, 1), atol=1e-5)


def test_a_solver_that_cannot_apply_is_refused():
    with pytest.raises(kbsparql.UsageError, match="softmax, als, logistic"):
        kbsparql.train(FILMS, solver="svd")
    with pytest.raises(kbsparql.UsageError, match="latent family"):
        kbsparql.train(FILMS, solver="als", families="paths")
    with pytest.raises(kbsparql.UsageError, match="--solver cannot be used when reading in place"):
        kbsparql.train(loaded(FILMS), ex("starredIn"), solver="als", read="in-place")


def test_arrays_and_rows_hold_the_same_factors(films, films_file, cli, tmp_path):
    found, path = films.factors(), tmp_path / "films.npz"
    assert cli("factors", films_file, "--output", path).status == 0
    with np.load(path, allow_pickle=False) as saved:
        assert all(np.array_equal(saved[name], array) for name, array in found._asdict().items())
    rows = cli("factors", films_file, "--format", "json").records()
    assert [row.pop("entity") for row in rows] == found.entities.tolist()
    assert np.array_equal([list(row.values()) for row in rows], found.A)
    _, *rows = csv.reader(io.StringIO(cli("factors", films_file, "--predicates", "--format", "csv").out))
    last = [row[3:] for row in rows if row[:2] == [found.predicates[-1], "R_inverse"]]
    assert np.array_equal(np.array(last, float), found.R_inverse[-1])
    found.A[:] = 0
    assert films.factors().A.any()


def test_an_export_replaces_only_an_export(films, films_file, cli, tmp_path):
    films.factors().save(own := tmp_path / "own.npz")
    assert cli("factors", films_file, "--output", own).status == 0
    np.savez(other := tmp_path / "other.npz", A=[1])
    assert cli("factors", films_file, "--output", other).fails_with("not overwritten")
    assert np.load(other)["A"] == [1]
    assert cli("factors", films_file, "--output", tmp_path / "rows.csv").fails_with(".npz")
    with pytest.raises(kbsparql.WriteError):
        films.factors().save(films_file)


def test_a_party_is_predicted_from_the_neighbours_party():
    model = kbsparql.train(PRESIDENTS, "ex:party", "quick", families="paths", jobs=1)
    found = {(row.subject, row.object) for row in model.predict(predicate="ex:party", top=4)}
    assert found == {(ex(person), ex(party)) for person, party in LEFT_OUT.items()}
    assert model.info().solver is None
    with pytest.raises(kbsparql.UsageError, match="no latent factors"):
        model.factors()


def test_a_class_is_predicted_from_links_alone(demo):
    links = [("lyon2", "inCountry", "France"), ("poet", "bornIn", "lyon2"), ("poet", "wroteIn", "French")]
    kb = kbsparql.connect(grown(loaded(DEMO), links), demo, jobs=1)
    for entity, kind in ("lyon2", "City"), ("poet", "Writer"):
        assert kb.predict(ex(entity), ox.NamedNode(RDF_TYPE), top=1)[0].object == ex(kind)
