"""A graph as the model sees it, with its terms."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kbsparql import terms
from kbsparql.core.arrays import Array, complete_rows, distinct, distinct_rows, rows_among
from kbsparql.errors import UsageError
from kbsparql.graph.axioms import Axioms
from kbsparql.graph.constraints import Constraints
from kbsparql.graph.conventions import Conventions
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.names import Names
from kbsparql.graph.restatements import Restatements
from kbsparql.graph.term_index import TermIndex
from kbsparql.graph.tokens import Tokens, Vocabulary
from kbsparql.once import built_once
from kbsparql.parallel import Shared
from kbsparql.store.property_path import PropertyPath
lazy from kbsparql.graph.pulled import PulledGraph
lazy from kbsparql.graph.triples import TripleLike


@dataclass(frozen=True)
class Snapshot(Shared):
    """predicates link entities, attributes give them literals, and classes are the type columns.

    accepted and denied: rows like those of links, which the source records as judged true and false.
    negatives: false ones that were given to training, and so stay with the model.
    tokens: int32 (n, 2) rows of an entity and a token of the vocabulary, which its literals give it.
    links, literals and looks_around are those of `LinkGraph`. paths: the user's, bound to these predicates.
    sizes: those of `PulledGraph`, if this is only a part of the graph.
    """

    links: Array
    literals: Array
    tokens: Array
    accepted: Array
    denied: Array
    negatives: Array
    entities: TermIndex
    predicates: TermIndex
    attributes: TermIndex
    classes: TermIndex
    vocabulary: Vocabulary
    conventions: Conventions
    axioms: Axioms
    prefixes: dict[str, str]
    id_base: str | None
    paths: tuple[PropertyPath, ...] = ()
    sizes: Array | None = None
    looks_around: bool = True

    @built_once
    def graph(self) -> LinkGraph:
        graph = LinkGraph(
            len(self.entities),
            len(self.predicates),
            len(self.attributes),
            self.links,
            self.literals,
            self.entities.find_all(list(self.classes.keys)),
            self.predicates.find(self.conventions.type_predicate),
            self.predicates.find(self.conventions.subclass_predicate),
            Tokens.of(self.tokens, len(self.entities), self.vocabulary),
            self.paths,
            self.looks_around,
        )
        return graph if self.sizes is None else PulledGraph.of(graph, self.sizes)

    def _graph_arrays(self) -> list[Array]:
        texts = self.entities.keys, self.axioms.terms.keys
        flat = (array for it in texts for array in (it.offsets, it.data))
        return [self.links, self.literals, self.tokens, self.axioms.rows, *flat]

    def sharing_graph_of(self, other: Snapshot) -> Snapshot | None:
        """With the indexes of the snapshot that it was read like, or None if their graphs differ."""
        is_whole = self.sizes is None and other.sizes is None
        if not (
            is_whole and all(map(np.array_equal, self._graph_arrays(), other._graph_arrays(), strict=True))
        ):
            return None
        shared = replace(self, links=other.links, negatives=other.negatives, classes=other.classes)
        vars(shared).update(graph=other.graph, restatements=other.restatements)
        return shared

    def rows_of(self, triples: Sequence[tuple[str, str, str]]) -> Array:
        """From their keys, with NOBODY for one that is unknown."""
        indexes = self.entities, self.predicates, self.entities
        return np.column_stack(
            [index.find_all([it[at] for it in triples]) for at, index in enumerate(indexes)]
        )

    def keys_of(self, rows: Array) -> list[tuple[str, str, str]]:
        entities, predicates = self.entities.keys, self.predicates.keys
        return [(entities[s], predicates[p], entities[o]) for s, p, o in rows.tolist()]

    @built_once
    def valued(self) -> list[str]:
        """The predicates that have literals among the objects of their links."""
        has_value = np.isin(self.links[:, 2], self.entities.starting_with(terms.LITERAL_START))
        return [self.predicates.keys[number] for number in distinct(self.links[has_value, 1]).tolist()]

    @property
    def false(self) -> Array:
        return distinct_rows(*np.concatenate([self.denied, self.negatives]).T)

    def denying(self, triples: Sequence[TripleLike]) -> Snapshot:
        """With these as its negatives."""
        if not triples:
            return self
        rows = complete_rows(self.names.rows(triples))
        if not len(rows):
            raise UsageError(f"None of the {len(triples):,} negatives has terms that are in the graph.")
        log = logging.getLogger(__name__)
        if len(rows) < len(triples):
            log.warning(f"{len(triples) - len(rows):,} negative(s) are ignored: a term is not in the graph.")
        if stated := np.count_nonzero(rows_among(rows, self.links)):
            log.warning(f"{stated:,} negative(s) are also stated as facts. They remain evidence.")
        return replace(self, negatives=rows)

    @built_once
    def constraints(self) -> Constraints:
        return Constraints(self.graph, self.false, self.axioms, self.entities, self.predicates)

    @built_once
    def restatements(self) -> Restatements:
        return Restatements(self.graph, self.axioms, self.entities, self.predicates)

    def states_facts(self, predicate: int) -> bool:
        """False for RDF's, RDFS's and OWL's own, other than rdf:type, and for those of statement nodes."""
        return (
            not terms.is_axiom(self.predicates.keys[predicate])
            and predicate not in self.restatements.scaffolding
        )

    @built_once
    def names(self) -> Names:
        return Names(self.entities, self.predicates, self.attributes, self.prefixes, self.id_base, self.paths)
