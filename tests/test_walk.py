"""Walks, against Oxigraph's property paths and against matrix products."""

import itertools

import numpy as np
import pytest
from graphs import DEMO, loaded, random_triples, snapshot_of, store_of

import kbsparql
from kbsparql.core.arrays import NOBODY, ids
from kbsparql.features.trie import PathTrie
from kbsparql.graph import walking


def walk(graph, paths, sources, breadth=np.inf, relation=0, hidden=None):
    """{(source's position, path): {entity: probability}}"""
    trie, found = PathTrie(paths), {}
    hidden = np.full(len(sources), NOBODY) if hidden is None else hidden
    for block, reach in graph.walk(trie.trie, ids(sources), relation, hidden, breadth):
        for query, position in enumerate(range(block.start, block.stop)):
            for path, node in zip(paths, trie.rules, strict=True):
                start, stop = reach.offsets[query * trie.nodes + node :][:2]
                entities = reach.entities[start:stop].tolist()
                assert len(set(entities)) == len(entities)
                found[position, path] = dict(
                    zip(entities, reach.probability[start:stop].tolist(), strict=True)
                )
    return found


def by_matrices(graph, rows, path, source, breadth):
    mass = np.eye(graph.entity_count)[source]
    for relation in path:
        edges = np.zeros((graph.entity_count,) * 2)
        subjects, _, objects = rows[rows[:, 1] == relation // 2].T
        edges[(objects, subjects) if relation & 1 else (subjects, objects)] = 1
        share = mass / np.maximum(edges.sum(axis=1), 1)
        mass = np.where(share >= 1 / breadth, share, 0) @ edges
        mass[source] = 0
    return {entity: mass[entity] for entity in np.flatnonzero(mass).tolist()}


def some_paths(graph, seed):
    random = np.random.default_rng(seed)
    short = [
        path for length in (1, 2) for path in itertools.product(range(graph.relation_count), repeat=length)
    ]
    return short + list({tuple(random.integers(graph.relation_count, size=4).tolist()) for _ in range(40)})


@pytest.mark.parametrize("breadth", [np.inf, 17.3])
@pytest.mark.parametrize("seed", range(3))
def test_probabilities_match_matrix_products(seed, breadth):
    graph = snapshot_of(store_of(random_triples(seed))).graph
    paths, sources = some_paths(graph, seed), range(graph.entity_count)
    for (source, path), reached in walk(graph, paths, sources, breadth).items():
        assert reached == pytest.approx(by_matrices(graph, graph.links, path, source, breadth), rel=1e-4)


@pytest.mark.parametrize("relation", range(4))
def test_a_hidden_edge_leaves_no_trace(relation):
    """Not even in the number of edges at its far end, from which a model would learn the answer."""
    graph = snapshot_of(store_of(random_triples(relation, entities=12))).graph
    paths, (sources, answers) = some_paths(graph, 0), graph.edges(relation)
    rows = np.flatnonzero(graph.links[:, 1] == relation // 2)
    for (i, path), reached in walk(graph, paths, sources, np.inf, relation, answers).items():
        rest = np.delete(graph.links, rows[i], axis=0)
        if sources[i] != answers[i]:
            assert reached == pytest.approx(by_matrices(graph, rest, path, sources[i], np.inf), rel=1e-4)


def test_walks_that_overflow_the_buffer_are_the_same(monkeypatch):
    graph = snapshot_of(store_of(random_triples(0))).graph
    paths, sources = some_paths(graph, 0), range(graph.entity_count)
    roomy = walk(graph, paths, sources)
    monkeypatch.setattr(walking, "_WALK_BUFFER", 7)
    assert walk(graph, paths, sources) == roomy


def test_no_sources_and_no_paths():
    graph = snapshot_of(store_of(random_triples(0))).graph
    assert walk(graph, [(0,)], []) == walk(graph, [], [1, 2]) == {}


def pairs(store, pattern):
    return {(row["x0"], row["end"]) for row in store.query(f"SELECT DISTINCT ?x0 ?end {{ {pattern} }}")}


def never_returning(steps):
    names = [f"?x{i}" for i in range(len(steps))] + ["?end"]
    return " ".join(
        f"{names[i]} {step} {names[i + 1]} FILTER({names[i + 1]} != ?x0)" for i, step in enumerate(steps)
    )


@pytest.mark.parametrize("seed", ["demo", 0, 1, 2])
def test_learned_paths_reach_what_oxigraph_reaches(seed, demo):
    """A walk reaches what its property path reaches, with two exceptions.

    It never returns to where it began, and it skips a step that would leave an edge less
    probability than 1 / breadth.
    """
    store = loaded(DEMO) if seed == "demo" else store_of(random_triples(seed))
    model = demo if seed == "demo" else kbsparql.train(store, effort="quick", families="paths")
    state, names = model._state(), model.names
    graph, families = state.snapshot.graph, state.predictor.ranker.families
    learned = sorted({path for part in families.path_models.values() for path in part.paths})
    if len(learned) > 50:
        learned = [learned[i] for i in np.random.default_rng(0).choice(len(learned), 50, replace=False)]
    assert len(learned) > 10
    everyone = range(graph.entity_count)
    term = [names.entity_term(entity) for entity in everyone]
    free, narrow = (walk(graph, learned, everyone, breadth) for breadth in (np.inf, 6.5))
    same = differ = pruned = 0
    for path in learned:
        reached = {(term[source], term[end]) for source in everyone for end in free[source, path]}
        in_oxigraph = pairs(store, f"?x0 {names.property_path(path)} ?end")
        assert reached <= in_oxigraph
        assert reached == pairs(store, never_returning([names.property_path((step,)) for step in path]))
        # Where no prefix of the path leads back to the source, the two are simply equal.
        prefixes = (names.property_path(path[:length]) for length in range(1, len(path) + 1))
        returning = {s for prefix in prefixes for s, end in pairs(store, f"?x0 {prefix} ?end") if s == end}
        assert {s for s, _ in in_oxigraph - reached} <= returning
        same, differ = same + (reached == in_oxigraph), differ + (reached != in_oxigraph)
        for source in everyone:
            assert narrow[source, path].keys() <= free[source, path].keys()
            assert all(chance >= 1 / 6.5 for chance in narrow[source, path].values())
            pruned += len(free[source, path]) - len(narrow[source, path])
    assert differ and pruned and (same or seed != "demo")


def all_connecting_paths(graph, relation, source, answer, longest):
    edges = [(s, 2 * p, o) for s, p, o in graph.links.tolist()]
    edges += [(o, r + 1, s) for s, r, o in edges]
    found, frontier = set(), {((), source)}
    for _ in range(longest):
        frontier = {((*path, r), o) for path, at in frontier for s, r, o in edges if s == at and o != source}
        found |= {path for path, at in frontier if at == answer}
        frontier = {(path, at) for path, at in frontier if at != answer}
    return found - {(relation,)}


@pytest.mark.parametrize("seed", range(5))
def test_mining_finds_the_paths_that_a_plain_search_finds(seed):
    graph = snapshot_of(store_of(random_triples(seed, entities=25, links=45))).graph
    total = 0
    for source, answer in zip(*graph.edges(0), strict=True):
        if source != answer:
            mined = {path for path, _ in graph.connecting_paths(0, ids([source]), ids([answer]), 5000)}
            assert {path for path in mined if len(path) <= 4} == all_connecting_paths(
                graph, 0, source, answer, 4
            )
            total += len(mined)
    assert total > 20
