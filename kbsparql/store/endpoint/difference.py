"""What a change adds and removes, compared by value, since servers respell literals."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pyoxigraph import Literal, Quad

from kbsparql.store.change import canonical_quads


def by_value(quads: Iterable[Quad]) -> dict[Quad, Quad]:
    """Each quad, under its form with a canonical literal."""
    given = list(quads)
    return dict(zip(canonical_quads(given), given, strict=True))


def _place(quad: Quad) -> object:
    return quad.subject, quad.predicate, quad.graph_name


class Difference(NamedTuple):
    """Both as `by_value` gives them."""

    removed: dict[Quad, Quad]
    added: dict[Quad, Quad]

    @staticmethod
    def made_by(remove: Iterable[Quad], add: Iterable[Quad], present: Iterable[Quad]) -> Difference:
        """Only what would change, so that the inverse restores exactly what was there."""
        there, wanted = by_value(present), by_value(add)
        return Difference(
            {key: there[key] for key in by_value(remove) if key in there and key not in wanted},
            {key: quad for key, quad in wanted.items() if key not in there},
        )

    @property
    def quads(self) -> list[Quad]:
        return [*self.removed.values(), *self.added.values()]

    def undoing(self, present: list[Quad], before: list[Quad] | None) -> Difference:
        """What takes back the part that was made. `before` reveals the literals that the server rounded.

        What never arrived is not deleted. Virtuoso would refuse a bad literal again, and delete 1 for true.
        """
        arrived = list(self.added.values())
        if before is not None:
            places, old = set(map(_place, arrived)), set(before)
            arrived += (
                it
                for it in present
                if isinstance(it.object, Literal) and it not in old and _place(it) in places
            )
        return Difference.made_by(arrived, self.removed.values(), present)

    def unmet(self, present: Iterable[Quad]) -> Iterator[str]:
        there = by_value(present)
        yield from (f"it still shows {quad}" for key, quad in self.removed.items() if key in there)
        yield from (f"it does not show {quad}" for key, quad in self.added.items() if key not in there)
