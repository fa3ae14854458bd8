"""Which predicates give a graph's types, subclasses and labels."""

from dataclasses import dataclass, replace

import numpy as np

from kbsparql import terms
from kbsparql.core.arrays import distinct
from kbsparql.graph.names import Names
from kbsparql.options import GraphOptions, local_language
lazy from kbsparql.graph.raw import RawGraph

_WIKIDATA, _WIKIDATA_ENTITY = terms.WELL_KNOWN_PREFIXES["wdt"], terms.WELL_KNOWN_PREFIXES["wd"]
USUAL_TYPE_PREDICATES = terms.TYPE, _WIKIDATA + "P31"
USUAL_SUBCLASS_PREDICATES = terms.SUBCLASS, _WIKIDATA + "P279"


@dataclass(frozen=True)
class Conventions:
    """Full IRIs. label_predicates: the user's, which come before the usual ones."""

    type_predicate: str
    subclass_predicate: str
    label_predicates: tuple[str, ...]
    language: str

    @staticmethod
    def of(raw: RawGraph, names: Names, given: GraphOptions) -> Conventions:
        def chosen(term: terms.TermLike | None, *usual: str) -> str:
            if term is not None:
                return names.predicate_term(names.predicate(term)).value
            # Wikidata's dumps use rdf:type as well, but only for a few kinds of node.
            return max(usual, key=lambda iri: len(distinct(raw.rows_of(iri)[:, 2])))

        return Conventions(
            chosen(given.type_predicate, *USUAL_TYPE_PREDICATES),
            chosen(given.subclass_predicate, *USUAL_SUBCLASS_PREDICATES),
            (),
            local_language(),
        ).relabelled(names, given)

    def relabelled(self, names: Names, given: GraphOptions) -> Conventions:
        predicates = tuple(names.predicate_keys(term)[0] for term in given.label_predicates)
        return replace(
            self,
            label_predicates=predicates or self.label_predicates,
            language=given.language or self.language,
        )

    def labels(self, raw: RawGraph) -> dict[str, str]:
        """By key."""
        numbers = [raw.number(iri) for iri in (*self.label_predicates, *terms.LABEL_PREDICATES)]
        rows = raw.rows[np.isin(raw.rows[:, 1], numbers) & raw.is_literal[raw.rows[:, 2]]]
        found = ((raw.keys[s], raw.keys[p], raw.literals[o]) for s, p, o in rows.tolist())
        labels = terms.best_labels(found, self.language, self.label_predicates)
        # Wikidata labels the entity wd:P27, and links by wdt:P27.
        direct = (it for it in labels if it.startswith(_WIKIDATA_ENTITY + "P"))
        return {_WIKIDATA + it.removeprefix(_WIKIDATA_ENTITY): labels[it] for it in direct} | labels
