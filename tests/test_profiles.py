import numpy as np
import pytest
from graphs import RDF_TYPE, SUBCLASS, ex, random_triples, snapshot_of, store_of


def typed_graph(seed):
    random = np.random.default_rng(seed)
    types = [(f"e{e}", RDF_TYPE, f"c{c}") for e, c in random.integers(0, [12, 8], (15, 2))]
    hierarchy = [(f"c{a}", SUBCLASS, f"c{b}") for a, b in random.integers(8, size=(9, 2))]  # has cycles
    return store_of(random_triples(seed, entities=12, links=50) + types + hierarchy)


@pytest.mark.parametrize("seed", range(5))
def test_types_are_type_then_any_number_of_subclass_steps(seed):
    store = typed_graph(seed)
    snapshot = snapshot_of(store)
    found = {
        tuple(map(snapshot.names.entity_term, pair))
        for pair in zip(*snapshot.graph.instances.nonzero(), strict=True)
    }
    assert found == {tuple(row) for row in store.query(f"SELECT ?e ?c {{ ?e a/<{SUBCLASS}>* ?c }}")}


@pytest.mark.parametrize("way", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_an_answer_without_its_edge_has_the_profile_it_would_have_had(seed, way):
    snapshot = snapshot_of(typed_graph(seed))
    graph, predicate = snapshot.graph, snapshot.names.predicate(ex("p0"))
    sources, answers = graph.edges(2 * predicate + way)
    found = graph.profiles.without_edges(2 * predicate + way, sources, answers).toarray()
    rows = np.flatnonzero(graph.links[:, 1] == predicate)
    expected = [
        graph.without(row).profiles.matrix.toarray()[answer]
        for row, answer in zip(rows, answers, strict=True)
    ]
    np.testing.assert_allclose(found, expected, atol=1e-6)
