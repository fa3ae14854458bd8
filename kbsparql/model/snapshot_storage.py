"""A model's copy of its graph as named arrays, and back."""

from dataclasses import asdict
from typing import Any

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.graph.axioms import Axioms
from kbsparql.graph.conventions import Conventions
from kbsparql.graph.path_binding import restored
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.tokens import BINS, Vocabulary
from kbsparql.model.checked_arrays import CheckedArrays

_INDEXES = ("entities", "predicates", "attributes", "classes")
_JUDGED = ("accepted", "denied", "negatives")


def stored(snapshot: Snapshot) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header's fields, and the arrays."""
    arrays = {name: getattr(snapshot, name) for name in ("links", "literals", "tokens", *_JUDGED)}
    arrays["axioms"] = snapshot.axioms.rows
    arrays |= {"vocabulary.counts": snapshot.vocabulary.counts, "vocabulary.edges": snapshot.vocabulary.edges}
    indexes = {name: getattr(snapshot, name) for name in _INDEXES}
    indexes |= {"axioms": snapshot.axioms.terms, "vocabulary": snapshot.vocabulary.tokens}
    for index, terms in indexes.items():
        for part, texts in vars(terms).items():
            arrays |= {f"{index}.{part}.offsets": texts.offsets, f"{index}.{part}.data": texts.data}
    paths = list(snapshot.names.given_paths.values())
    fields = {"prefixes": snapshot.prefixes, "id_base": snapshot.id_base, "paths": paths}
    return fields | {
        "conventions": asdict(snapshot.conventions),
        "looks_around": snapshot.looks_around,
    }, arrays


def loaded(fields: dict[str, Any], arrays: CheckedArrays) -> Snapshot:
    entities, predicates, attributes, classes, declared = map(arrays.index, (*_INDEXES, "axioms"))
    links, accepted, denied, negatives = (
        arrays.ids(name, [len(entities), len(predicates), len(entities)], None, 3)
        for name in ("links", *_JUDGED)
    )
    tokens, conventions = arrays.index("vocabulary"), fields["conventions"]
    vocabulary = Vocabulary(
        tokens,
        arrays.ids("vocabulary.counts", 2**31, len(tokens), least=2),
        arrays.shaped("vocabulary.edges", np.float64, len(attributes), BINS - 1),
    )
    return Snapshot(
        links,
        arrays.ids("literals", [len(entities), len(attributes)], None, 2),
        arrays.ids("tokens", [len(entities), len(tokens)], None, 2),
        accepted,
        denied,
        negatives,
        entities,
        predicates,
        attributes,
        classes,
        vocabulary,
        Conventions(**conventions | {"label_predicates": tuple(conventions["label_predicates"])}),
        Axioms(declared, arrays.ids("axioms", len(declared), None, 3)),
        fields["prefixes"],
        fields["id_base"],
        tuple(restored(text, predicates) for text in fields["paths"]),
        links[:0] if "in_place" in fields else None,
        bool(fields["looks_around"]),
    )
