"""The questions that features may ask of a graph."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array, Lists, Reach, Steps, Trie, ids
from kbsparql.graph.given_paths import GivenPaths
from kbsparql.graph.profiles import Profiles
from kbsparql.graph.tokens import Tokens
from kbsparql.parallel import blocks

Path = tuple[int, ...]
"""The relations that a walk follows. Predicate p is relation 2p, and its inverse 2p + 1.
A single step past the relations is one of the `GivenPaths`."""


def reverse(path: Path) -> Path:
    return tuple(relation ^ 1 for relation in reversed(path))


class Evidence(Protocol):
    """All that features know of a graph."""

    @property
    def entity_count(self) -> int: ...

    @property
    def relation_count(self) -> int: ...

    @property
    def edge_count(self) -> int: ...

    @property
    def profile_width(self) -> int: ...

    @property
    def types(self) -> sparse.csr_array:
        """Entry (e, c) is 1 if entity e has the class of type column c."""

    @property
    def tokens(self) -> Tokens: ...

    @property
    def has_marks(self) -> bool:
        """Whether the profiles have any column for a class or for a token of literals."""

    @property
    def steps(self) -> Steps:
        """The edges, for kernels."""

    def edges(self, relation: int) -> tuple[Array, Array]:
        """The sources and answers of a relation's edges."""

    def examples(self, relation: int) -> tuple[Array, Array]:
        """Those of its edges that can be learned from."""

    def answers(self, relation: int, sources: Array) -> Lists:
        """The stated answers of each source."""

    def answer_counts(self, relation: int, sources: Array) -> Array: ...

    def connecting_paths(
        self, relation: int, sources: Array, answers: Array, budget: int
    ) -> Iterator[tuple[Path, int]]:
        """Paths that join these edges' ends without the edge itself, with how many they join.

        Those that join many, in few steps, come first. `budget` bounds the search per edge.
        """

    def walk(
        self, trie: Trie, sources: Array, relation: int, hidden: Array, breadth: float
    ) -> Iterator[tuple[slice, Reach]]:
        """Walk from each source, with its edge of `relation` to hidden[i] taken out.

        Yields consecutive blocks of the sources. A Reach is valid until the next is asked for.
        """

    @property
    def given(self) -> GivenPaths:
        """The user's property paths, which `walk` takes like any other."""

    @property
    def profiles(self) -> Profiles:
        """The types and relations at and around each entity."""


def triples_of(relation: int, sources: Array, answers: Array) -> Array:
    """Edges as rows of subject, predicate and object."""
    subjects, objects = (answers, sources) if relation & 1 else (sources, answers)
    return ids(np.column_stack([subjects, np.full(len(sources), relation // 2), objects]))


def by_predicate(triples: Array, most: int) -> list[Array]:
    """The rows in blocks of one predicate, within which a subject's rows are together."""
    order = np.lexsort((triples[:, 0], triples[:, 1]))
    runs = np.split(order, np.flatnonzero(np.diff(triples[order, 1])) + 1)
    return [run[block] for run in runs for block in blocks(len(run), most)]
