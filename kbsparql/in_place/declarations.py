"""The axioms that can rule out some triples, found by starting from their predicates and classes."""

from collections.abc import Sequence

from kbsparql.core.arrays import ids
from kbsparql.graph.axioms import Axioms
from kbsparql.graph.pulled import WIDEST_GROUP
from kbsparql.graph.raw import RawGraph
from kbsparql.store.lookups import Link, Lookups, Way
from kbsparql.terms import OWL, RDFS, SUBCLASS, TYPE

_UPWARDS = (RDFS + "subPropertyOf", RDFS + "domain", RDFS + "range", SUBCLASS)
_MUTUAL = tuple(OWL + name for name in ("equivalentProperty", "inverseOf", "equivalentClass"))
_DISJOINT = OWL + "disjointWith", OWL + "complementOf"


def axioms_of(links: Sequence[Link], subclass_predicate: str = SUBCLASS) -> Axioms:
    keys = sorted({SUBCLASS, *(key for link in links for key in link)})
    numbers = {key: number for number, key in enumerate(keys)}
    rows = ids([numbers[key] for link in links for key in link]).reshape(-1, 3)
    return Axioms.of(
        RawGraph(rows, rows[:0], rows[:0], keys, numbers, {}, {}, "", {}, None), subclass_predicate
    )


def has_disjoint_classes(lookups: Lookups) -> bool:
    return any(map(lookups.is_used, _DISJOINT))


def declarations(lookups: Lookups, about: Sequence[str], subclass_predicate: str) -> Axioms:
    """about: predicates and classes."""
    followed = {Way(it) for it in (*_UPWARDS, subclass_predicate)}
    followed |= {Way(it, back) for it in (*_MUTUAL, *_DISJOINT) for back in (False, True)}
    links: list[Link] = []
    seen: set[str] = set()
    fresh = set(about)
    while fresh:
        seen |= fresh
        groups = [
            group
            for _, own in lookups.groups(sorted(fresh))
            for group in own
            if (group.way in followed or group.way == Way(TYPE)) and group.size <= WIDEST_GROUP
        ]
        found = [link for batch in lookups.links_of(groups) for link in batch]
        links += found
        fresh = {end for link in found if link[1] not in (TYPE, *_DISJOINT) for end in link[::2]} - seen
    return axioms_of(links, subclass_predicate)
