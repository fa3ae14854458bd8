"""What kbsparql needs from anything that holds RDF."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Protocol

from pyoxigraph import Quad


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


class Target(Protocol):
    """A place that predictions can be written to."""

    @property
    def name(self) -> str: ...

    def our_quads(self) -> list[Quad]:
        """What earlier runs wrote here."""

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        """Remove, then add. On an error nothing has changed."""
