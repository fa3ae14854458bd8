"""Finding statement nodes that repeat a predicate's links, as Wikidata's p:P19/ps:P19 repeats wdt:P19.

In place a link cannot be hidden together with its restatements, so a model would learn only to copy them.
"""

from collections import Counter
from collections.abc import Sequence

from kbsparql import terms
from kbsparql.store.lookups import Link, Lookups

_LINKS_TRIED = 50
_WIDEST_GROUP = 100
_RESTATED_SHARE = 0.2


def _namesake_links(lookups: Lookups, subjects: set[str], predicate: str) -> list[Link]:
    """By the other predicates whose IRIs have the same last part."""
    name = terms.split_iri(predicate)[1]
    groups = [
        group
        for _, batch in lookups.groups(sorted(subjects))
        for group in batch
        if not group.way.is_inverse
        and group.size <= _WIDEST_GROUP
        and group.way.predicate != predicate
        and terms.split_iri(group.way.predicate)[1] == name
    ]
    return [link for batch in lookups.links_of(groups) for link in batch]


def restating(lookups: Lookups, predicate: str, sample: Sequence[Link]) -> list[tuple[str, str]]:
    """The predicates to and from such nodes. sample: of the predicate's links, in random order."""
    pairs = {link[::2] for link in sample[:_LINKS_TRIED]}
    into = _namesake_links(lookups, {subject for subject, _ in pairs}, predicate)
    leading_to = {node: (subject, first) for subject, first, node in into}
    counts: Counter[tuple[str, str]] = Counter()
    for node, second, object in _namesake_links(lookups, set(leading_to), predicate):
        subject, first = leading_to[node]
        counts[first, second] += first != second and (subject, object) in pairs
    return sorted(steps for steps, count in counts.items() if count >= _RESTATED_SHARE * len(pairs))
