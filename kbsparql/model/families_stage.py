"""The first stage: fitting each family's own weights on one graph."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array
from kbsparql.features import neighbourhood, path_search, paths
from kbsparql.features.factors import Factors
from kbsparql.features.paths import PathModel
from kbsparql.features.settings import Effort
from kbsparql.graph.evidence import Evidence, Path, reverse
from kbsparql.model.families import Families
from kbsparql.parallel import Workers, random_stream

_LEAST_PATHS = 20
_PATHS_PER_EDGE = 1.0
_EDGES_FOR_MOST_EXAMPLES = 40_000


@dataclass(frozen=True)
class Bared:
    """A graph that lacks some links together with their restatements, and a graph of those links."""

    rest: Evidence
    links: Evidence


def _sample(
    graph: Evidence, bare: Evidence | None, relation: int, count: float, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The sources and answers to learn from, and which of them the graph states. Up to half are bare."""
    (sources, answers), degree = graph.examples(relation), graph.profiles.degree
    # An answer's only edge teaches that answers have no edges, which no real candidate shows.
    usable = np.flatnonzero((degree[answers] > 1) & (degree[sources] > 1))
    chosen = random.permutation(usable if len(usable) else len(sources))[: int(count)]
    if bare is None:
        return sources[chosen], answers[chosen], np.ones(len(chosen), bool)
    stated = len(sources)
    sources, answers = map(np.append, (sources, answers), bare.edges(relation), strict=True)
    lacking = stated + np.flatnonzero(np.minimum(degree[sources], degree[answers])[stated:] > 0)
    chosen = random.permutation(
        np.append(random.permutation(lacking)[: int(count / 2)], chosen)[: int(count)]
    )
    return sources[chosen], answers[chosen], chosen < stated


def fit_families(
    whole: Evidence,
    bared: Bared | None,
    predicates: Sequence[int],
    names: tuple[str, ...],
    factors: Factors,
    effort: Effort,
    seed: int,
    workers: Workers,
    found: Mapping[int, list[Path]] | None = None,
) -> Families:
    """Fit types, relations and paths for both directions of each predicate.

    A restatement alone would answer every example, so a predicate with bare links learns from those too.
    found: by relation, the paths to choose from, in place of mining any.
    """
    sizes = {predicate: len(whole.examples(2 * predicate)[0]) for predicate in predicates}

    def material(predicate: int) -> tuple[Evidence, Evidence | None]:
        if bared and all(len(part.edges(2 * predicate)[0]) for part in (bared.rest, bared.links)):
            return bared.rest, bared.links
        return whole, None

    # With few predicates there is time to look at more edges of each.
    scale = max(1.0, math.sqrt(40 / len(predicates)))
    nothing = sparse.csr_array((1, whole.profile_width), dtype=np.float32)

    def affordable(predicate: int) -> Effort:
        """Few edges cannot tell many paths apart."""
        return replace(
            effort, paths=min(effort.paths, _LEAST_PATHS + int(_PATHS_PER_EDGE * sizes[predicate]))
        )

    def mine(predicate: int) -> list[Path]:
        if "paths" not in names or found is not None:
            return []
        (graph, bare), random = material(predicate), random_stream(seed, "mine", predicate)
        sources, answers, _ = _sample(graph, bare, 2 * predicate, effort.mined_pairs * scale**2, random)
        return path_search.mine(graph, 2 * predicate, sources, answers, affordable(predicate))

    mined = dict(zip(predicates, workers.farm(mine, predicates, "Finding paths"), strict=True))

    def fit(relation: int) -> tuple[sparse.csr_array, PathModel]:
        if not sizes[relation // 2]:  # its only link is held out
            return nothing, paths.untrained([], np.zeros(0))
        (graph, bare), random = material(relation // 2), random_stream(seed, "fit", relation)
        count = scale * effort.examples * math.sqrt(min(sizes[relation // 2], _EDGES_FOR_MOST_EXAMPLES))
        sources, answers, is_stated = _sample(graph, bare, relation, count, random)
        rows = (
            neighbourhood.answer_rows(graph, relation, sources[is_stated], answers[is_stated])
            if is_stated.any()
            else nothing[:0]
        )
        if not is_stated.all():
            rows = sparse.vstack([graph.profiles.matrix[answers[~is_stated]], rows], format="csr")
            rows = rows[np.argsort(np.argsort(is_stated, kind="stable"))]
        weights = neighbourhood.fit_weights(
            graph, relation, answers, rows, names, effort.tries_penalties, random
        )
        prior = neighbourhood.Prior(graph, relation, weights, "relations" in names)
        candidates = [reverse(path) if relation & 1 else path for path in mined[relation // 2]]
        candidates = candidates if found is None else found[relation]
        trial = slice(-max(effort.mined_pairs // 3, len(sources) // 6), None)
        chosen = path_search.select(
            graph, relation, candidates, sources[trial], answers[trial], affordable(relation // 2)
        )
        model = paths.untrained(*graph.given.added_to(*chosen, relation, sources, effort.breadth))
        return sparse.csr_array(weights[None]), paths.fit(
            graph, relation, model, prior, (sources, answers, prior.parts_of(rows)), effort, random
        )

    relations = [2 * predicate + way for predicate in predicates for way in (0, 1)]
    fitted = dict(zip(relations, workers.farm(fit, relations, "Weighing paths"), strict=True))
    rows = [
        fitted[relation][0] if relation in fitted else nothing for relation in range(whole.relation_count)
    ]
    path_models = {relation: fitted[relation][1] for relation in sorted(fitted)}
    return Families(names, effort.breadth, sparse.vstack(rows, format="csr"), path_models, factors)
