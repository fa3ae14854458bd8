"""Putting into words what speaks against a link, and what the graph leads one to expect instead."""

from collections.abc import Iterator

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, ids
from kbsparql.core.inspecting import AT
from kbsparql.tasks import path_evidence
from kbsparql.tasks.findings import Finding
from kbsparql.tasks.scene import JUDGED, Scene

_PATHS_SHOWN = 2
_CLEAR_MISFIT = 1.5
_MUCH_LIKELIER = 20
_FEW_WITH_SEVERAL = 0.1
_PLACES = "subject", "object"


def _holders(scene: Scene, mark: int) -> str:
    names, relations = scene.model.names, scene.model.snapshot.graph.relation_count
    if mark >= relations:
        return f"of the class {names.label(names.entity_term(mark - relations))}"
    return f"that are the {_PLACES[mark & 1]} of {names.label(names.predicate_term(mark // 2))}"


def _takes_one(scene: Scene, relation: int) -> bool:
    _, sources, single = scene.model.inspector.places.sizes[relation].tolist()
    return sources - single <= _FEW_WITH_SEVERAL * sources


def _expected(scene: Scene, link: Array, rivals: Array) -> list[int]:
    """Where one value is usual, another that is stated is the one to expect."""
    stated = scene.graph.answers(2 * link[1], link[:1]).entities
    others = stated[stated != link[2]][: len(rivals)]
    return (others if len(others) and _takes_one(scene, 2 * link[1]) else rivals[rivals != NOBODY]).tolist()


def _reasons(scene: Scene, link: Array, ends: Array, oddest: Array, is_reversed: bool) -> Iterator[str]:
    names, sizes = scene.model.names, scene.model.inspector.places.sizes
    predicate = names.label(names.predicate_term(link[1]))
    if is_reversed:
        yield "With subject and object swapped it would be plausible."
    for way in 1, 0:
        mark, alike, others = oddest[way].tolist()
        if ends[way, AT.misfit] > _CLEAR_MISFIT:
            yield (
                f"{scene.label(scene.term(link[2 * way]))} does not fit: of the {others:,} other entities "
                f"{_holders(scene, mark)}, {f'only {alike:,}' if alike else 'none'} "
                f"{'are' if alike > 1 else 'is'} the {_PLACES[way]} of {predicate}."
            )
    for way in 0, 1:
        if not ends[way, AT.has_no_answer] and _takes_one(scene, 2 * link[1] + way):
            _, sources, single = sizes[2 * link[1] + way].tolist()
            yield (
                f"The {_PLACES[way]} has another {_PLACES[1 - way]} for {predicate}, "
                f"while {single:,} of {sources:,} have just one."
            )
    if not (ends[:, AT.path_score] > 0).any():
        yield f"None of the paths that usually go with {predicate} speaks for it."


def findings(
    scene: Scene, links: Array, p_values: Array, fails: Array, with_paths: Array
) -> Iterator[Finding]:
    """links: of one predicate."""
    found, predicate = scene.inspect(links), int(links[0, 1])
    back = scene.verdicts(ids(links[:, ::-1]), np.full(len(links), JUDGED)).p_value
    is_reversed = (back > np.maximum(_MUCH_LIKELIER * p_values, 0.1)) & ~scene.graph.holds(links[:, ::-1])
    for i, link in enumerate(links):
        rivals = _expected(scene, link, found.rivals[i, 0])
        subject, paths = int(link[0]), []
        if rivals and with_paths[i]:
            why = path_evidence.heaviest(scene, predicate, subject, rivals[0], _PATHS_SHOWN, only_for=True)
            paths = path_evidence.named(why, scene.model.names, scene.triple_terms)
        reason = " ".join(_reasons(scene, link, found.ends[i], found.oddest[i], is_reversed[i]))
        yield Finding(
            *scene.triple_terms(*link.tolist()),
            float(p_values[i]),
            bool(fails[i]),
            list(map(scene.term, rivals)),
            reason
            or "The paths and neighbours of its ends support it less than they do nearly all true triples.",
            paths,
        )
