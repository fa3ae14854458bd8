"""The figures of the rules, which a model without its graph cannot work out later."""

import numpy as np

from kbsparql.core.arrays import NOBODY, Array
from kbsparql.features.trie import PathTrie
from kbsparql.graph.evidence import Path, reverse
from kbsparql.model.in_place_record import Measured
from kbsparql.model.ranker import Ranker
from kbsparql.model.trained import Trained
from kbsparql.tasks import path_evidence
from kbsparql.tasks.rules import lone_weight


def paths_from(ranker: Ranker, relation: int) -> list[Path]:
    """The paths of both directions, as they run from this relation's sources."""
    return [reverse(path) if relation & 1 else path for path in path_evidence.paths_of(ranker, relation // 2)]


def measured(
    model: Trained, relation: int, sample: Array, link_count: int, sources: Array, chances: Array
) -> list[Measured]:
    """The most useful first. From a sample of the links and one of the sources, pulled for `paths_from`."""
    ranker, predicate = model.predictor.ranker, relation // 2
    graph, trie, breadth = ranker.graph, PathTrie(paths_from(ranker, relation)), ranker.families.breadth
    ends = sample[:, 0].copy(), sample[:, 2].copy()
    added = np.concatenate(list(path_evidence.contributions(ranker, predicate, *ends)))
    starts, answers = ends[:: -1 if relation & 1 else 1]
    recall = (trie.hits(graph, relation, starts, answers, answers, breadth)[0] > 0).mean(axis=0)
    nobody = np.full_like(sources, NOBODY)
    unstated = (1 / chances) @ trie.hits(graph, relation, sources, nobody, nobody, breadth)[1]
    # An exception or two may have escaped the sample.
    unstated, found = unstated + (1 / chances.max() - 1), recall * link_count
    paths, hits = path_evidence.paths_of(ranker, predicate), np.count_nonzero(added, axis=0)
    return [
        Measured(
            model.names.property_path(paths[i]),
            float(added[:, i].sum() / hits[i]) if hits[i] else lone_weight(model, predicate, paths[i]),
            float(found[i] / (found[i] + unstated[i])) if found[i] else 0.0,
            float(recall[i]),
            float(2 * found[i] / (found[i] + unstated[i] + link_count)),
        )
        for i in np.argsort(-added.sum(axis=0), kind="stable")
    ]
