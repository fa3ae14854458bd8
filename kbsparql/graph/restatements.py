"""Links that say again what another link says, and so give it away.

A fact is restated by an inverse, duplicate, sub- or super-property between the same two entities or
their owl:sameAs copies, by a statement node between them, and, for a type, by a type above or below it.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kbsparql import terms
from kbsparql.core.arrays import (
    NOBODY,
    Array,
    Lists,
    distinct,
    distinct_except,
    distinct_rows,
    ids,
    offsets_of,
    run_starts,
    union,
)
from kbsparql.core.restating import Retellings, restating_each
from kbsparql.graph.axioms import Axioms
from kbsparql.graph.evidence import Path, reverse
from kbsparql.graph.hierarchy import incidence, reachable
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.term_index import TermIndex
from kbsparql.once import built_once
from kbsparql.parallel import Shared

_IMPLIED_SHARE = 0.8
_LEAST_SHARED = 5
_DENSEST = 0.5  # a relation that joins most of its sources and answers covers others by chance
_RESTATED_SHARE = 0.2
_CLAIMS_PER_PART = 3_000_000
_MOST_COPIES = 20  # more are a mistake in the data, and the work grows with their square

_NONE, _NO_LISTS = ids([]), Lists.empty(0)
NO_RETELLINGS = Retellings(
    _NONE.reshape(0, 3), _NONE, _NO_LISTS, _NONE, _NONE, _NO_LISTS, NOBODY, _NO_LISTS.offsets, _NO_LISTS
)
"""For a kernel that will not look."""


class _Facts(NamedTuple):
    """What the links say, sorted by the pair of ends. A statement node has a row for each of its two links.

    way: 2w if way w leads from the first end to the second, and 2w + 1 if back. The first ways are
    the predicates.
    """

    pair: Array
    way: Array
    link: Array


class _Claims(NamedTuple):
    """The same in one direction, unsorted. The ends are things, and the ways are not doubled."""

    subject: Array
    way: Array
    object: Array
    link: Array

    def facts(self, forth: Array, back: Array) -> _Facts:
        """Of those in two masks."""
        subject, way, object, link = self
        pairs = np.append(subject[forth], object[back]).astype(np.int64) << 32
        pairs |= np.append(object[forth], subject[back])
        order = np.argsort(pairs, kind="stable")
        ways, links = np.append(2 * way[forth], 2 * way[back] + 1), np.append(link[forth], link[back])
        return _Facts(pairs[order], ways[order], links[order])


class Restatements(Shared):
    def __init__(
        self, graph: LinkGraph, declared: Axioms, entities: TermIndex, predicates: TermIndex
    ) -> None:
        self._graph, self._declared, self._predicates = graph, declared, predicates
        self._entities, self._same_as = entities, predicates.find(terms.OWL + "sameAs")

    @built_once
    def _thing(self) -> Array:
        """A number per entity, which its copies share."""
        count = self._graph.entity_count
        same = incidence(*self._graph.edges(2 * self._same_as), (count, count))
        if not same.nnz:  # csgraph is slow to import
            return np.arange(count, dtype=np.int32)
        copies = sparse.csgraph.connected_components(same)[1]
        return ids(np.where(np.bincount(copies)[copies] <= _MOST_COPIES, copies, count + np.arange(count)))

    @built_once
    def _node_links(self) -> Array:
        """Rows of the one link to a node and a link from it. The node is blank, or as in Wikidata's
        p:P19/ps:P19 the two predicates have one name. Any other is a thing in its own right."""
        links, count = self._graph.links, self._graph.entity_count
        into = np.zeros(count, np.int64)
        into[links[:, 2]] = np.arange(len(links))
        outward = np.flatnonzero(np.bincount(links[:, 2], minlength=count)[links[:, 0]] == 1)
        inward, keys = into[links[outward, 0]], self._predicates.keys
        name = np.unique([terms.split_iri(key)[1] for key in keys], return_inverse=True)[1]
        first, second = links[inward, 1], links[outward, 1]
        is_node = (name[first] == name[second]) & (first != second)
        is_node |= np.isin(links[outward, 0], self._entities.starting_with("_:"))
        return np.column_stack([inward, outward])[is_node]

    @built_once
    def _node_ways(self) -> tuple[Array, Array]:
        """The distinct pairs of predicates through statement nodes, and each row's place among them."""
        return np.unique(self._graph.links[self._node_links, 1], axis=0, return_inverse=True)

    def _claims(self) -> _Claims:
        links, nodes = self._graph.links, self._node_links
        ways = ids(self._graph.predicate_count + self._node_ways[1])
        through = links[nodes[:, 0], 0], ways, links[nodes[:, 1], 2]
        subjects, ways, objects = (np.concatenate([a, b, b]) for a, b in zip(links.T, through, strict=True))
        rows = np.concatenate([np.arange(len(links), dtype=np.int32), *ids(nodes.T)])
        return _Claims(self._thing[subjects], ways, self._thing[objects], rows)

    @property
    def _way_count(self) -> int:
        return 2 * (self._graph.predicate_count + len(self._node_ways[0]))

    @built_once
    def _facts(self) -> _Facts:
        """Only those that can restate another: their way has a twin, or one of their ends a copy."""
        claims, (predicates, ways) = self._claims(), self._twins.nonzero()
        is_twinned, has_copy = np.zeros(self._way_count, bool), np.bincount(self._thing) > 1
        is_twinned[np.append(predicates, ways // 2)[np.tile(ways != 2 * predicates, 2)]] = True
        kept = is_twinned[claims.way] | has_copy[claims.subject] | has_copy[claims.object]
        return claims.facts(kept, kept)

    def _holding(self, facts: _Facts) -> sparse.csr_array:
        """Entry (pair, way) is 1 if the way joins that pair of different things."""
        apart = facts.pair >> 32 != facts.pair & 0xFFFFFFFF
        pair = np.cumsum(run_starts(facts.pair)) - 1
        return incidence(pair[apart], facts.way[apart], (len(pair), self._way_count)).sign()

    @built_once
    def _holds(self) -> sparse.csc_array:
        return self._holding(self._facts).tocsc()

    def _overlaps(self) -> tuple[sparse.coo_array, Array]:
        """How many pairs each two ways share, and how many things each way starts from."""
        claims, ways = self._claims(), self._way_count
        shared, starts = sparse.csr_array((ways, ways)), np.zeros(ways, np.int64)
        parts = len(claims.way) // _CLAIMS_PER_PART + 1  # by the first end, to bound memory
        for part in range(parts):
            facts = claims.facts(claims.subject % parts == part, claims.object % parts == part)
            holds = self._holding(facts)
            shared = shared + holds.T @ holds
            starts += np.bincount(distinct_rows(facts.way, facts.pair >> 32)[:, 0], minlength=ways)
        return shared.tocoo(), starts

    @built_once
    def _twins(self) -> sparse.csr_array:
        """Entry (p, way) is not 0 if the one implies the other, by the data or by declaration."""
        count, ways, (shared, starts) = self._graph.predicate_count, self._way_count, self._overlaps()
        size = shared.diagonal()
        # A few values, such as genders, are dense however they are spread.
        is_dense = (size > _DENSEST * starts * starts[np.arange(ways) ^ 1]) & (
            size > 2 * starts.reshape(-1, 2).max(axis=1).repeat(2)
        )
        a, b = shared.coords
        is_implied = shared.data >= np.maximum(_IMPLIED_SHARE * size[a], _LEAST_SHARED)
        found = is_implied & (~is_dense[b] | (shared.data >= _IMPLIED_SHARE * size[b]))
        implied = incidence(a[found], b[found], (ways, ways)) + sparse.eye_array(ways)
        own = 2 * self._declared.terms.find_all(list(self._predicates.keys))
        relations = np.column_stack([own, own + 1]).ravel()
        known = np.flatnonzero(relations >= 0)
        a, b = self._declared.implied_relations(relations[known])[relations[known]][
            :, relations[known]
        ].nonzero()
        implied = implied + incidence(known[a], known[b], (ways, ways))
        return (implied + implied.T).tocsr()[: 2 * count : 2]

    @built_once
    def retellings(self) -> Retellings:
        graph, facts, count = self._graph, self._facts, self._graph.entity_count
        typing, subclass = graph.type_predicate, graph.edges(2 * graph.subclass_predicate)
        typed, classes = graph.edges(2 * typing)
        twins = self._twins.multiply((np.arange(graph.predicate_count) != self._same_as)[:, None]).tocsr()
        twins.eliminate_zeros()  # the copies are what owl:sameAs links state
        return Retellings(
            ids(graph.links),
            ids(self._thing),
            Lists.grouped(facts.pair >> 32, facts.pair & 0xFFFFFFFF, 2 * count),
            ids(facts.link),
            ids(facts.way),
            Lists.of_rows(twins),
            int(typing),
            np.count_nonzero(graph.links[:, 1] < typing) + offsets_of(np.bincount(typed, minlength=count)),
            Lists.of_rows(reachable(np.append(classes, subclass[0]), incidence(*subclass, (count, count)))),
        )

    def _counts(self, triples: Array) -> Array:
        return restating_each(self.retellings, ids(triples), np.zeros((0, 2), np.int32))

    def _restating(self, triples: Array) -> tuple[Array, Array, Array]:
        counts = self._counts(triples)
        found = np.empty((counts.sum(), 2), np.int32)
        restating_each(self.retellings, ids(triples), found)
        return np.repeat(np.arange(len(triples)), counts), found[:, 0], found[:, 1]

    def of(self, triples: Array) -> tuple[Array, Array]:
        """Pairs of a triple's place and the row of a link that restates it. It need not be stated."""
        return self._restating(triples)[:2]

    def are_restated(self, triples: Array) -> Array:
        return self._counts(triples) > 0

    def with_theirs(self, rows: Array) -> Array:
        """These link rows, and those that restate them."""
        return union(rows, self.of(self._graph.links[rows])[1])

    @built_once
    def shares(self) -> Array:
        """Per predicate, the share of its links that are restated."""
        graph = self._graph
        restated = np.bincount(graph.links[:, 1], self.are_restated(graph.links), graph.predicate_count)
        return restated / np.maximum(graph.link_counts, 1)

    @built_once
    def predicates(self) -> Array:
        """Those with so many restated links that learning would lean on them."""
        return np.flatnonzero(
            (self.shares >= _RESTATED_SHARE) & (self.shares * self._graph.link_counts >= _LEAST_SHARED)
        )

    def halves(self, predicate: int) -> tuple[int, int]:
        """Of the pairs that another way joins, how many the predicate joins too, and how many not."""
        others = distinct_except(self._twins[[predicate]].indices, 2 * predicate)
        pairs = distinct(self._holds[:, others].indices)
        stated = int(np.isin(pairs, self._holds[:, [2 * predicate]].indices).sum())
        return stated, len(pairs) - stated

    @built_once
    def scaffolding(self) -> Array:
        """The predicates to and from statement nodes that restate others, if they do little else."""
        graph = self._graph
        if not len(self._node_links):
            return np.zeros(0, int)
        is_twinned = np.isin(graph.predicate_count + self._node_ways[1], self._twins.indices // 2)
        used = np.bincount(
            graph.links[distinct(self._node_links[is_twinned]), 1], minlength=graph.predicate_count
        )
        return np.flatnonzero(used > _IMPLIED_SHARE * graph.link_counts)

    def paths(self, predicate: int) -> list[Path]:
        """What restates a predicate's links, the commonest first."""
        graph = self._graph
        by = self._restating(graph.links[graph.links[:, 1] == predicate])[2]
        ways, counts = np.unique(by[by != NOBODY], return_counts=True)
        found: list[Path] = []
        for way in ways[np.argsort(-counts, kind="stable")].tolist():
            if way == 2 * predicate:
                found.append((2 * self._same_as, way))
            elif way < graph.relation_count:
                found.append((way,))
            else:
                steps = tuple((2 * self._node_ways[0][way // 2 - graph.predicate_count]).tolist())
                found.append(reverse(steps) if way & 1 else steps)
        if NOBODY in by:
            found.append((2 * predicate, 2 * graph.subclass_predicate))
        return found
