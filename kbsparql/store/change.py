"""A difference to a store."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pyoxigraph import Literal, Quad

from kbsparql import terms
from kbsparql.store.literals import canonical
from kbsparql.store.quads import with_object


class Change(NamedTuple):
    """removed: quads that the store holds. added: quads that it does not."""

    removed: list[Quad]
    added: list[Quad]

    @property
    def quads(self) -> list[Quad]:
        return self.removed + self.added

    @property
    def may_alter_facts(self) -> bool:
        """A model reads nothing in our own graphs but the reviews."""
        return not all(
            terms.is_ours(quad.graph_name) and not terms.is_ours(quad.subject, terms.REVIEW)
            for quad in self.quads
        )


def canonical_quads(quads: Sequence[Quad]) -> list[Quad]:
    """As an Oxigraph store gives them back."""
    written = list({quad.object: None for quad in quads if isinstance(quad.object, Literal)})
    pairs = zip(written, canonical(written), strict=True)
    changed: dict[Any, Literal] = {before: after for before, after in pairs if before != after}
    return [with_object(quad, changed[quad.object]) if quad.object in changed else quad for quad in quads]
