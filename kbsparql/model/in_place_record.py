"""What a model that was trained in place keeps instead of its graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pyoxigraph import NamedNode


class Anchor(NamedTuple):
    """For one relation, all that would otherwise be summed over the entities at hand.

    pool: the IRIs that are candidates even where no path leads.
    log_outside: of the summed exp(prior score) of training's other entities.
    log_total, log_edges: the prior's `Expectation`.
    """

    pool: list[str]
    log_outside: float
    log_total: float
    log_edges: float


class Measured(NamedTuple):
    """The figures of a `Rule`, from training's samples."""

    path: str
    weight: float
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class InPlace:
    """links and entities: how many training pulled. anchors: by relation. The others: by predicate."""

    links: int
    entities: int
    anchors: dict[int, Anchor]
    link_counts: dict[int, int]
    rules: dict[int, list[Measured]]

    def stored(self) -> dict[str, Any]:
        return vars(self)

    @staticmethod
    def loaded(fields: dict[str, Any], relations: Sequence[int]) -> InPlace:
        """Raises ValueError, LookupError or TypeError unless it describes these relations."""
        predicates, anchors = [relation // 2 for relation in relations], {}
        for relation in relations:
            pool, *sums = fields["anchors"][str(relation)]
            anchors[relation] = Anchor([NamedNode(key).value for key in pool], *map(float, sums))
        return InPlace(
            int(fields["links"]),
            int(fields["entities"]),
            anchors,
            {p: int(fields["link_counts"][str(p)]) for p in predicates},
            {
                p: [Measured(str(path), *map(float, figures)) for path, *figures in fields["rules"][str(p)]]
                for p in predicates
            },
        )
