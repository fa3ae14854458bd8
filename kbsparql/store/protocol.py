"""What kbsparql needs from anything that holds RDF."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Protocol, runtime_checkable

from pyoxigraph import NamedNode, Quad

from kbsparql.store.change import Change


class Store(Protocol):
    @property
    def name(self) -> str:
        """Names it in messages."""

    @property
    def prefixes(self) -> dict[str, str]:
        """The prefixes that it declares. Complete once `quads` has been read."""

    def quads(self) -> Iterator[Quad]:
        """Everything in every graph."""

    def version(self) -> Hashable:
        """Changes whenever the quads do."""


@runtime_checkable
class Stepping(Protocol):
    """A store object. Its version is a sum, which takes a pass to find."""

    def version_step(self, change: Change) -> int:
        """What this change, which has just been made, added to the version."""


class Target(Protocol):
    """A place that keeps runs. It is read in a few large look-ups, each over all its graphs."""

    @property
    def name(self) -> str: ...

    @property
    def has_graphs(self) -> bool:
        """Whether it keeps named graphs."""

    @property
    def has_triple_terms(self) -> bool:
        """Whether it keeps RDF 1.2."""

    def refresh(self) -> None:
        """Catch up with what others have written since it was opened."""

    def about(self, subjects: Collection[NamedNode]) -> Iterator[Quad]: ...

    def having(self, predicate: NamedNode, object: NamedNode | None = None) -> Iterator[Quad]: ...

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        """Remove, then add, and drop the graphs that this empties. On an error nothing has changed."""
