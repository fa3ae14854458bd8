"""Search, and what an entity's page costs."""

import cProfile
import pstats

import pyoxigraph as ox
import pytest
from graphs import DEMO, EX, ex, loaded

import kbsparql
from kbsparql.server.edition import Edition
from kbsparql.server.workbench import entity, search
from kbsparql.store.union import Union

LABEL = ox.NamedNode("http://www.w3.org/2000/01/rdf-schema#label")
HUBS = {"Small": 60, "Large": 10_000}
LABELS = ["Łódź", "Lodz Film School", "Old Lodz", "Lodzer Zeitung", "The Lodzer", "Wlodzimierz"]


@pytest.fixture(scope="module")
def edition(demo):
    store = loaded(DEMO)
    for hub, count in HUBS.items():
        store.extend(ox.Quad(ex(f"{hub}{it}"), ex("inCountry"), ex(hub)) for it in range(count))
    store.extend(ox.Quad(ex(f"Large{it}"), LABEL, ox.Literal(label)) for it, label in enumerate(LABELS))
    store.add(ox.Quad(ex("Large4"), ex("borders"), ex("Large5")))
    connection = kbsparql.connect(store, demo)
    return Edition(0, Union.copied(connection._source), {}, connection._state(), [])


def found(edition, sought, most=10):
    model = edition.model()
    return [model.names.label(model.names.entity_term(it)) for it in search.found(model, sought, most)]


def calls(function, *arguments):
    function(*arguments)  # so that nothing is done for the first time
    with cProfile.Profile() as profile:
        function(*arguments)
    return pstats.Stats(profile).total_calls


def test_the_best_matches_come_first(edition):
    assert found(edition, "LODZ") == found(edition, "Ło\u0301dz\u0301") == LABELS
    assert found(edition, "larg", 3) == ["Large", "The Lodzer", "Wlodzimierz"]  # the most linked
    assert found(edition, "school, lodz") == ["Lodz Film School"]
    assert found(edition, "lodz nowhere") == found(edition, "...") == []


@pytest.mark.parametrize("sought", [EX + "Large2", f"<{EX}Large2>", "ex:Large2", "large2"])
def test_an_entity_is_found_by_its_iri_or_id(edition, sought):
    assert found(edition, sought)[0] == "Old Lodz"


def test_a_search_stops_at_its_first_matches(edition):
    assert calls(search.search_view, edition, "large") < 1.2 * calls(search.search_view, edition, "small")


@pytest.mark.parametrize("view", [entity.entity_view, entity.doubts])
@pytest.mark.parametrize("into", ["", EX + "inCountry"])
def test_an_entity_with_10000_links_takes_no_more_calls_than_one_with_60(edition, view, into):
    small, large = (calls(view, edition, EX + hub, "", into, "1") for hub in HUBS)
    assert large < 1.2 * small


def test_a_late_page_takes_no_more_calls_than_the_first(edition):
    asked = edition, EX + "Large", "", EX + "inCountry"
    assert "9,951–10,000 of 10,000" in entity.entity_view(*asked, "200").html
    assert calls(entity.entity_view, *asked, "200") < 1.2 * calls(entity.entity_view, *asked, "1")
