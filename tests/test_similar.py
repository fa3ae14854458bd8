"""`similar`, kb:similarity and kb:similar."""

from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen

import numpy as np
import pyoxigraph as ox
import pytest
from graphs import DEMO, FILMS, ex, loaded

import kbsparql


def test_it_ranks_by_the_cosine(demo, demo_file, cli):
    state = demo._state()
    A = state.predictor.ranker.families.factors.A
    own = A[state.names.entity("ex:Sweden")]
    cosines = A @ own / np.linalg.norm(A, axis=1) / np.linalg.norm(own)
    rows = cli("similar", demo_file, "Sweden", "--top", 5, "--format", "json").records()
    assert [row["similarity"] for row in rows] == pytest.approx(np.sort(cosines)[::-1][1:6], abs=1e-5)
    assert {ex("Norway"), ex("Finland"), ex("Denmark")} & {ox.NamedNode(row["entity"]) for row in rows}
    assert cli("similar", demo_file, "ex:Swedn").fails_with("Did you mean")


def test_a_new_entity_is_placed_by_its_links(demo):
    store = loaded(DEMO)
    store.extend([ox.Quad(ex("copy"), it.predicate, it.object) for it in store if it.subject == ex("Sweden")])
    assert ex("Sweden") in [row.entity for row in kbsparql.connect(store, demo).similar(ex("copy"), top=3)]


def test_the_functions_rank_as_the_method_does(films):
    everything = films.similar("ex:ford", top=10**6)
    ranks = " ".join(map(str, range(1, len(everything) + 2)))
    query = f"""SELECT ?it (kb:similarity(?it, ex:ford) AS ?near) (kb:similar(ex:nobody) AS ?none)
        {{ VALUES ?rank {{ {ranks} }} BIND(kb:similar(ex:ford, ?rank) AS ?it) }} ORDER BY ?rank"""
    answer = kbsparql.connect(FILMS, films).answer(query, lambda rows: list(map(tuple, rows)))
    assert [(it, float(near.value)) for it, near, _ in answer.result[:-1]] == everything
    assert answer.unbound["kb:similar: the rank is past the last one"] == 1
    assert answer.unbound["kb:similar: the term is not an entity of the graph"] == len(everything) + 1


def test_a_model_without_factors_says_so_and_is_served():
    model = kbsparql.train(FILMS, "ex:starredIn", families=["paths"], effort="quick", jobs=1)
    with pytest.raises(kbsparql.UsageError, match="no latent factors"):
        model.similar("ex:ford")
    with kbsparql.serve(FILMS, model, port=0, jobs=1, wait=False) as server:

        def ask(call):
            with urlopen(server.url + "?query=" + quote(f"SELECT ({call} AS ?it) {{}}")) as response:
                return response.read()

        assert b"starWars" in ask("kb:object(ex:ford, ex:starredIn)")
        with pytest.raises(HTTPError) as refusal:
            ask("kb:similar(ex:ford)")
        assert refusal.value.code == 400 and b"no latent factors" in refusal.value.read()
