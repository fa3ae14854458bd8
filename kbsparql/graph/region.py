"""The part of a store's graph that has been pulled, and pulling what some walks need."""

import itertools
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, Trie, complete_rows, distinct, distinct_rows, ids
from kbsparql.graph.conventions import Conventions
from kbsparql.graph.evidence import Path
from kbsparql.graph.pulled import WIDEST_GROUP, PulledGraph
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.term_index import TermIndex
from kbsparql.graph.tokens import Tokens
from kbsparql.store.lookups import Group, Link, Lookups, Way

# Sums of probabilities depend on the numbering in their last digits, so a little more is pulled.
_MARGIN = 1.001
_HIDDEN_EDGES = 1


class Walks(NamedTuple):
    """From each source along the paths. Where an answer is given and stated, that edge is hidden."""

    relation: int
    paths: Sequence[Path]
    sources: Sequence[str]
    answers: Sequence[str] | None = None


def _rows(flat: array[int]) -> Array:
    return np.array(flat, np.int32).reshape(-1, 3)


def _trie_to(prefixes: Collection[Path]) -> tuple[Trie, dict[Path, int]]:
    nodes = [(), *sorted({path[:length] for path in prefixes for length in range(1, len(path) + 1)})]
    node_of = {path: node for node, path in enumerate(nodes)}
    steps = ids([-1, *(path[-1] for path in nodes[1:])])
    return Trie(ids([node_of[path[:-1]] for path in nodes]), steps), node_of


class Region:
    """Numbers its terms as they come. If a request fails or passes the budget, what it holds stays valid."""

    def __init__(self, lookups: Lookups, left_out: Collection[str] = ()) -> None:
        self.lookups, self._left_out = lookups, left_out
        self._entities: dict[str, int] = defaultdict(itertools.count().__next__)
        self._predicates: dict[str, int] = defaultdict(itertools.count().__next__)
        self._links, self._sizes = array("i"), array("i")
        self._degree: dict[str, int] = {}
        self._asked: dict[str, set[str]] = defaultdict(set)

    @property
    def predicates(self) -> list[str]:
        return list(self._predicates)

    def include(self, entities: Iterable[str]) -> Array:
        return ids([self._entities[key] for key in entities])

    def add(self, links: Iterable[Link]) -> None:
        """Links that the store states."""
        for s, p, o in links:
            self._links.extend((self._entities[s], self._predicates[p], self._entities[o]))

    def _note(self, group: Group) -> None:
        relation = 2 * self._predicates[group.way.predicate] + group.way.is_inverse
        self._sizes.extend((self._entities[group.entity], relation, group.size))

    def count(self, entities: Iterable[str]) -> None:
        """Find the sizes of all their groups."""
        for batch, groups in self.lookups.groups(sorted(set(entities) - self._degree.keys())):
            self._degree |= dict.fromkeys(batch, 0)
            for group in groups:
                if group.way.predicate not in self._left_out:
                    self._note(group)
                    self._degree[group.entity] += group.size

    def is_linked(self, entity: str) -> bool:
        """Of an entity that has been counted."""
        return self._degree[entity] > 0

    def _graph(self) -> PulledGraph:
        nothing, links = ids([]).reshape(0, 2), distinct_rows(*_rows(self._links).T[[1, 0, 2]])[:, [1, 0, 2]]
        count, sizes = len(self._entities), distinct_rows(*_rows(self._sizes).T)
        return PulledGraph(
            count,
            len(self._predicates),
            0,
            ids(links),
            nothing,
            ids([]),
            NOBODY,
            NOBODY,
            Tokens.none(count),
            sizes=sizes,
        )

    def _pull(self, widest: dict[int, Array]) -> None:
        """widest: by relation and entity, up to what size a group is wanted, or 0."""
        keys, predicates = list(self._entities), self.predicates
        wanted = np.flatnonzero(sum((own > 0 for own in widest.values()), np.zeros(len(keys), bool)))
        self.count(keys[entity] for entity in wanted.tolist())
        graph, groups = self._graph(), []
        for relation, own in sorted(widest.items()):
            entities = np.flatnonzero(own)
            sizes, way = graph.size_of(relation, entities), Way(predicates[relation // 2], bool(relation & 1))
            lacking = (sizes <= own[entities]) & (graph.held_of(relation, entities) < sizes)
            found = zip(entities[lacking].tolist(), sizes[lacking].tolist(), strict=True)
            groups += [Group(keys[entity], way, size) for entity, size in found]
        for links in self.lookups.links_of(sorted(groups)):
            self.add(links)

    def pull(self, entities: Sequence[str], predicates: Iterable[str] | None, widest: int) -> list[str]:
        """Their groups up to this size, both ways, of these predicates or all. Returns where those lead."""
        self.count(entities)
        numbers, own = self.include(entities), np.zeros(len(self._entities), np.uint16)
        own[numbers] = widest
        chosen = [self._predicates[key] for key in (self.predicates if predicates is None else predicates)]
        self._pull({2 * predicate + way: own for predicate in chosen for way in (0, 1)})
        graph, keys = self._graph(), list(self._entities)
        sources, relations, answers = graph.directed()
        taken = np.isin(sources, numbers) & np.isin(relations // 2, chosen)
        taken &= graph.size_of(relations, sources) <= widest
        return sorted(keys[entity] for entity in distinct(answers[taken]).tolist())

    def follow(self, schema: TermIndex, walks: Sequence[Walks], breadth: float) -> None:
        """Pull, a step at a time, the edges that these walks take, and their sources' stated answers.

        schema: the predicates by which their relations are numbered.
        """
        own = [2 * self._predicates[key] + way for key in schema.keys for way in (0, 1)]
        walks = [
            it._replace(relation=own[it.relation], paths=[tuple(own[s] for s in path) for path in it.paths])
            for it in walks
        ]
        for it in walks:
            self.include([*it.sources, *(it.answers or ())])
        for depth in range(max((len(path) for it in walks for path in it.paths), default=1)):
            graph = self._graph()
            widest: dict[int, Array] = defaultdict(lambda: np.zeros(len(self._entities), np.uint16))
            for it in walks:
                self._widen(widest, graph, it, depth, _MARGIN * breadth)
                if not depth:
                    widest[it.relation][self.include(it.sources)] = WIDEST_GROUP
            self._pull(widest)

    def _widen(
        self, widest: dict[int, Array], graph: PulledGraph, walks: Walks, depth: int, breadth: float
    ) -> None:
        """To the fan-out that the walks would accept for their step after `depth` others."""
        onward = sorted({(path[:depth], path[depth]) for path in walks.paths if len(path) > depth})
        if not onward:
            return
        trie, node_of = _trie_to([prefix for prefix, _ in onward])
        row_of = np.full(len(node_of), NOBODY)
        last = sorted({node_of[prefix] for prefix, _ in onward})
        row_of[last] = np.arange(len(last))
        sources = self.include(walks.sources)
        hidden = np.full_like(sources, NOBODY)
        if walks.answers is not None:
            answers = self.include(walks.answers)
            hidden = np.where(graph.states(walks.relation, sources, answers), answers, NOBODY)
        accepted = np.zeros((len(last), graph.entity_count), np.uint16)
        for block, reach in graph.walk(trie, sources, walks.relation, hidden, breadth):
            offsets = reach.offsets[: (block.stop - block.start) * len(node_of) + 1]
            rows = np.repeat(np.tile(row_of, block.stop - block.start), np.diff(offsets))
            at = np.flatnonzero(rows != NOBODY)
            fan_out = (breadth * reach.probability[at] + _HIDDEN_EDGES).astype(np.uint16)
            np.maximum.at(accepted.reshape(-1), rows[at] * graph.entity_count + reach.entities[at], fan_out)
        for prefix, relation in onward:
            np.maximum(widest[relation], accepted[row_of[node_of[prefix]]], out=widest[relation])

    def _pull_from(self, subjects: Iterable[str], predicate: str) -> bool:
        """Whether there was anything left to ask."""
        new = sorted(set(subjects) - self._asked[predicate])
        for batch, links in self.lookups.links_from(new, predicate):
            self._asked[predicate].update(batch)
            self.add(links)
            for subject, size in Counter(link[0] for link in links).items():
                self._note(Group(subject, Way(predicate), size))
        return bool(new)

    def classes_of(self, entities: Sequence[str], conventions: Conventions) -> list[str]:
        """Those that they are stated to have."""
        self._pull_from(entities, conventions.type_predicate)
        subjects, links = self.include(entities), _rows(self._links)
        return self._objects(links[np.isin(links[:, 0], subjects)], conventions.type_predicate)

    def _objects(self, links: Array, *predicates: str) -> list[str]:
        keys = list(self._entities)
        wanted = [self._predicates[key] for key in predicates if key in self._predicates]
        return [keys[entity] for entity in distinct(links[np.isin(links[:, 1], wanted), 2]).tolist()]

    def pull_types(self, conventions: Conventions) -> None:
        """The classes of every entity so far, with their superclasses."""
        typing, subclass = conventions.type_predicate, conventions.subclass_predicate
        is_open = typing not in self._left_out
        self._pull_from(self._entities if is_open else (), typing)
        while is_open and subclass not in self._left_out:
            is_open = self._pull_from(self._objects(_rows(self._links), typing, subclass), subclass)

    def snapshot(
        self, like: Snapshot, accepted: Sequence[Link] = (), denied: Sequence[Link] = ()
    ) -> Snapshot:
        """With the schema, axioms and negatives of `like`, and entities in sorted order."""
        keys = list(self._entities)
        entities = TermIndex.of(keys)
        entity, predicate = entities.find_all(keys), like.predicates.find_all(self.predicates)
        (s, p, o), (owner, relation, size) = _rows(self._links).T, _rows(self._sizes).T
        links = complete_rows(np.column_stack([predicate[p], entity[s], entity[o]]))
        sizes = np.column_stack([entity[owner], 2 * predicate[relation // 2] + relation % 2, size])

        snapshot = replace(
            like,
            entities=entities,
            links=ids(distinct_rows(*links.T)[:, [1, 0, 2]]),
            sizes=distinct_rows(*sizes[sizes[:, 1] >= 0].T),
        )
        judged = accepted, denied, like.keys_of(like.negatives)
        true, false, negatives = (complete_rows(snapshot.rows_of(given)) for given in judged)
        return replace(snapshot, accepted=true, denied=false, negatives=negatives)
