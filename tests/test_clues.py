"""The kernels of the clues against plain NumPy, and the clues against their own edge."""

import numba
import numpy as np
import pytest
from graphs import RDF_TYPE, ex, random_triples, snapshot_of, store_of

from kbsparql.core import marks
from kbsparql.core.arrays import NOBODY, Lists, ids
from kbsparql.core.jit import pin
from kbsparql.core.scratch import blank
from kbsparql.features.clues import clues_of
from kbsparql.model.ballot import COLUMN, Panel, Queries
from kbsparql.options import FAMILIES

LIFTS, SHARED, DESCRIBE = map(numba.njit, (marks.lifts, marks.shared, marks.describe))


def lists_of(mask):
    return Lists.grouped(*np.nonzero(mask), len(mask))


def test_kernels():
    random = np.random.default_rng(0)
    held, edges = random.random((20, 9)) < 0.3, random.random((20, 20)) < 0.08
    counts, is_source, weights = 1.0 * edges.T @ held, edges.any(axis=1), random.random(9, np.float32)
    tally = marks.Tally(lists_of(counts), *map(np.float32, (counts[counts > 0], 1.0 * is_source @ held)))
    ends = marks.Ends(ids(edges.sum(axis=1)), ids(edges.sum(axis=0)), int(is_source.sum()))
    for source, answer in np.ndindex(20, 20):
        is_other = np.arange(20) != source
        share = (edges[is_other, answer].sum() + 0.5) / (is_source[is_other].sum() + 1)
        others = held[:, held[source]] & is_other[:, None]
        n, c = others[is_source].sum(axis=0), others[edges[:, answer]].sum(axis=0)
        best = np.log((c + marks.SMOOTHING * share) / (n + marks.SMOOTHING) / share).max(initial=0)
        summed = np.log((c + 0.5) / (n * share + 0.5)).sum() / np.sqrt(max(1, len(n)))
        found = LIFTS(
            lists_of(held), tally, ends, source, answer, source if edges[source, answer] else NOBODY
        )
        np.testing.assert_allclose(found, [best, summed], atol=1e-5)
        both = (held[source] & held[answer]) @ weights * (source != answer)
        assert SHARED(lists_of(held), weights, source, answer) == pytest.approx(2 * np.log1p(2 * both))


def described(clues, source, answer, hidden=NOBODY):
    row = np.empty(marks.COLUMNS, np.float32)
    DESCRIBE(pin(clues), source, answer, hidden, row)
    return row


@pytest.mark.parametrize("way", [0, 1])
def test_no_candidate_has_other_clues_than_if_a_hidden_edge_were_not_there(way):
    types = [(f"e{e}", RDF_TYPE, f"c{e % classes}-{classes}") for e in range(12) for classes in (2, 5)]
    snapshot = snapshot_of(store_of(random_triples(0, entities=12, links=50) + types))
    graph, predicate = snapshot.graph, snapshot.names.predicate(ex("p0"))
    relation, found, expected = 2 * predicate + way, [], []
    clues, rows = clues_of(graph, relation, FAMILIES), np.flatnonzero(graph.links[:, 1] == predicate)
    for row, source, hidden in zip(rows, *graph.edges(relation), strict=True):
        lacking = clues_of(graph.without(row), relation, FAMILIES)
        for candidate in range(graph.entity_count):
            found.append(described(clues, int(source), candidate, int(hidden)))
            expected.append(described(lacking, int(source), candidate))
    assert np.array(found)[:, :4].any(axis=0).all()
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_hidden_link_and_its_rivals_have_the_features_of_a_graph_without_it(demo):
    """Else the vote learns to tell the hidden link by what only its rivals can see."""
    ranker = demo._state().predictor.ranker
    graph, is_predicted = ranker.graph, demo._state().predictor.can_judge(ranker.graph.links)
    # These also hold the query's normaliser, or the types and relations of a rival's neighbours.
    shifting = "graph", "latent score", "latent lead", "mixture", "type score", "relation score"
    columns = [at for name, at in COLUMN.items() if not any(word in name for word in shifting)]
    for row in np.random.default_rng(0).choice(np.flatnonzero(is_predicted), 20):
        source, predicate, answer = graph.links[row]
        if predicate == graph.type_predicate:  # its classes are never used to predict it
            continue
        others = ids([it for it in range(graph.entity_count) if it != source])
        targets, lacking = Lists(np.array([0, len(others)]), others), graph.without(row)
        ballots = [
            next(
                Panel(own, ranker.families, 2 * predicate).ballots(
                    Queries(ids([source]), ids([hidden]), targets)
                )
            )[1]
            for own, hidden in ((graph, answer), (lacking, NOBODY))
        ]
        np.testing.assert_allclose(*(it.features[~it.listed][:, columns] for it in ballots), atol=1e-4)


def test_suggestions_are_the_strongest_leads_that_are_not_barred():
    random = np.random.default_rng(0)
    kinds = random.integers(30, size=(300, 8))
    types = [(f"e{e}", RDF_TYPE, f"c{kind}") for e, row in enumerate(kinds) for kind in row]
    links = [(f"e{e}", "p", f"a{row[0]}-{random.integers(2)}") for e, row in enumerate(kinds)]
    snapshot = snapshot_of(store_of(types + links))
    graph, relation = snapshot.graph, 2 * snapshot.names.predicate(ex("p"))
    sources, clues, zeros = graph.edges(relation)[0], clues_of(graph, relation, FAMILIES), blank(1000)
    barred = graph.answers(relation, sources)
    found = marks.suggestions(pin(clues), sources, np.full_like(sources, NOBODY), barred, zeros)

    def own(lists, at):
        return lists.entities[lists.offsets[at] : lists.offsets[at + 1]].tolist()

    for query, source in enumerate(sources):
        leads = {lead for mark in own(clues.classes.held, source) for lead in own(clues.classes.leads, mark)}
        lifts = [(-described(clues, source, lead)[0], lead) for lead in leads - {*own(barred, query)}]
        strong = [lead for lift, lead in sorted(lifts) if -lift > np.log(marks.LEAST_LIFT)]
        assert own(found, query) == strong[:10]
    assert found.lengths().max() == 10 and not zeros.any()


def test_the_inverse_relations_counts_give_the_same_clues(demo):
    def flat(value):
        return [it for part in value for it in flat(part)] if isinstance(value, tuple) else [value]

    graph = demo._state().snapshot.graph
    for relation in range(graph.relation_count):
        shared = clues_of(graph, relation, FAMILIES, clues_of(graph, relation ^ 1, FAMILIES))
        assert all(map(np.array_equal, flat(shared), flat(clues_of(graph, relation, FAMILIES)), strict=True))
