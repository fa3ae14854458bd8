"""The signs of a link and the graph that takes changes, against plain sets and matrices."""

import itertools

import numpy as np
import pytest
from graphs import RDF_TYPE, SUBCLASS, random_triples, snapshot_of, store_of

from kbsparql.core import inspecting, nearness, peers
from kbsparql.core.arrays import ids
from kbsparql.core.inspecting import AT
from kbsparql.features.paths import PathModel
from kbsparql.graph import editable
from kbsparql.model.families import Families
from kbsparql.model.inspector import Inspector

NONE = ids([]).reshape(0, 3)


def graph_of(seed):
    typed = [(f"e{n}", RDF_TYPE, f"c{n % 3}") for n in range(0, 30, 2)] + [("c0", SUBCLASS, "c1")]
    return snapshot_of(store_of(random_triples(seed, links=90) + typed)).graph


def families_of(graph, seed):
    random, relations = np.random.default_rng(seed), range(graph.relation_count)
    paths = [path for length in (1, 2) for path in itertools.product(relations, repeat=length)]
    models = {
        relation: PathModel(paths, random.normal(0.3, 0.5, (len(paths), 2)).astype(np.float32), None, 0.0)
        for relation in relations
    }
    return Families(("paths",), 1000.0, None, models, None)


def edges_of(links):
    return {edge for s, p, o in links for edge in ((s, 2 * p, o), (o, 2 * p + 1, s))}


def listed(graph, steps, relations):
    everyone, graph = ids(range(graph.entity_count)), editable.EditableGraph(steps, steps)
    found = ((relation, graph.answers(relation, everyone)) for relation in range(relations))
    return [
        (s, r, o) for r, it in found for s, o in zip(it.owners().tolist(), it.entities.tolist(), strict=True)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_an_edited_graph_is_the_graph_of_its_links(seed, monkeypatch):
    monkeypatch.setattr(editable, "_LEAST_ROOM", 0)  # so that it often runs out
    base, random = graph_of(seed), np.random.default_rng(seed)
    before, graph = [part.copy() for part in base.steps], Inspector(base).editable()
    links = set(map(tuple, base.links.tolist()))
    for turn in range(40):
        added = random.integers(0, [30 + 4 * turn, base.predicate_count, 40], (turn % 7, 3))
        removed = np.vstack([random.permutation(sorted(links))[: turn % 5], added[:1], [0, 0, 1]])
        gone, come = graph.change(ids(removed), ids(added))
        if turn % 4:
            links = links - set(map(tuple, removed.tolist())) | set(map(tuple, added.tolist()))
        else:
            graph.change(come, gone)
        assert listed(graph, graph.steps, base.relation_count) == sorted(
            edges_of(links), key=lambda it: (it[1], it)
        )
        near = {(s, r, o) for s, _, o in edges_of(links) if s != o for r in (0, 1)}
        assert set(listed(graph, graph.neighbours, 2)) == near
    assert all(map(np.array_equal, before, base.steps, strict=True))


@pytest.mark.parametrize("seed", range(2))
def test_a_stated_link_has_the_signs_that_it_would_have_unstated(seed):
    base = graph_of(seed)
    inspector, families, loops = (
        Inspector(base),
        families_of(base, seed),
        base.links[:, 0] == base.links[:, 2],
    )
    graph, looped = inspector.editable(), base.links[loops, 0]
    # An entity that links to itself is its own peer, and so gives a little away.
    for link in base.links[loops | ~np.isin(base.links[:, ::2], looped).any(axis=1), None]:
        stated = inspector.inspect(graph, families, link)
        graph.change(link, NONE)
        unstated = inspector.inspect(graph, families, link)
        graph.change(NONE, link)
        compared = 2 * inspecting.SIGNS if link[0, 0] == link[0, 2] else None
        np.testing.assert_allclose(stated.signs[:, :compared], unstated.signs[:, :compared], atol=1e-4)


def test_the_chance_and_the_fit_of_an_answer_match_sets():
    base = graph_of(0)
    inspector, families, count = Inspector(base), families_of(base, 0), base.entity_count
    edges, graph = edges_of(base.links.tolist()), inspector.editable()
    marks = [{r for s, r, _ in edges if s == e} for e in range(count)]
    for entity, kind in zip(*base.instances.nonzero(), strict=True):
        marks[entity].add(base.relation_count + kind)
    for source, answer in [(5, 9), (8, 3), (20, 21), (4, 4)]:
        assert not any(it[::2] == (source, answer) for it in edges)
        found = inspector.inspect(graph, families, ids([[source, 0, answer]]))
        ((_, _, touched, sums),) = families.path_models[0].walk(graph, 0, ids([source]), ids([-1]), 1000)
        score, times = np.zeros(count), np.bincount([o for _, r, o in edges if r == 0], minlength=count)
        score[touched.entities] = sums[0, : len(touched.entities)]
        weight = (times + (np.sum(times == 1) + 1) / count) * np.exp(score)
        weight[[it for it in touched.entities if (source, 0, it) in edges]] = 0
        assert found.ends[0, 0, AT.log_chance] == pytest.approx(
            np.log(weight[answer] / weight.sum()), abs=1e-4
        )
        rivals = [it for it in np.argsort(-weight) if score[it] > 0 and it != answer and weight[it]]
        assert found.rivals[0, 0].tolist() == [*rivals, -1, -1, -1][:3]
        others = [own for entity, own in enumerate(marks) if entity != source]
        usual = (sum(0 in own for own in others) + 0.5) / count
        lifts = [
            np.log(
                (sum({0, m} <= own for own in others) + 0.5) / (sum(m in own for own in others) * usual + 0.5)
            )
            for m in marks[source] - {0}
        ]
        wanted = min(0, *lifts), max(0, *lifts)
        assert found.ends[0, 0, [AT.lowest_lift, AT.highest_lift]] == pytest.approx(wanted, abs=1e-5)


def test_likeness_matches_sets():
    base = graph_of(1)
    edges, having, links = edges_of(base.links.tolist()), ids([20] * base.relation_count), base.edges(0)
    found = peers.likeness(base.steps, having, base.entity_count, 0, *links)
    assert found[:, 0].sum() > 5
    for row, source, answer in zip(found, *links, strict=True):
        own = [(r, o) for s, r, o in edges - edges_of([(source, 0, answer)]) if s == source]
        others = [s for s, r, o in edges if (r, o) == (0, answer) and s != source]
        holders = {edge: sum(it[1:] == edge for it in edges) - 1 for edge in own}
        rarity = {
            edge: np.log(base.entity_count / count) / np.sqrt(sum(it[0] == edge[0] for it in own))
            for edge, count in holders.items()
            if count
        }
        if not (others and rarity):
            assert not row.any()
        elif len(own) <= 16:
            shared = [sum(it for edge, it in rarity.items() if (s, *edge) in edges) for s in others]
            wanted = np.log(np.array([np.mean(shared), max(shared)]) / sum(rarity.values()) + [0.01, 0.02])
            assert row[1:3] == pytest.approx(wanted, abs=1e-4)


def test_nearness_matches_matrix_products():
    base = snapshot_of(store_of(random_triples(2, entities=60, links=60))).graph
    count, graph = base.entity_count, Inspector(base).editable()
    pairs = ids(
        [pair for pair in [*base.links[:10, ::2], *np.reshape(range(20), (-1, 2))] if pair[0] != pair[1]]
    )
    found = nearness.nearness(graph.neighbours, 50, pairs, np.zeros_like(pairs), np.zeros(256, np.float32))
    assert 0 < found[:, 1].mean() < 1
    for row, (subject, object) in zip(found, pairs, strict=True):
        near = np.zeros((count, count))
        near[base.links[:, 0], base.links[:, 2]] = near[base.links[:, 2], base.links[:, 0]] = 1
        near[subject, object] = near[object, subject] = near[range(count), range(count)] = 0
        degree, visits = np.maximum(near.sum(axis=1), 1), np.eye(count)[[subject, object]]
        mass = visits.copy()
        for _ in range(6):
            mass = np.where(mass / degree >= 1 / 4000, mass / degree, 0) @ near
            mass[[0, 1], [subject, object]] = 0
            visits += mass
        met = (visits.prod(axis=0) / degree).sum()
        wanted = [np.log(100 * met + 0.01), float(met > 0), *np.log(np.count_nonzero(visits, axis=1))]
        assert row[:4] == pytest.approx(wanted, abs=1e-3)
