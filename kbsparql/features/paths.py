"""The path family (PRA), fitted on top of the type and relation scores."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import sparse

from kbsparql.core import linear, path_features
from kbsparql.core.arrays import Array, Lists, Reach, ids, offsets_of
from kbsparql.core.scratch import blank
from kbsparql.features import vcrf
from kbsparql.features.neighbourhood import Prior
from kbsparql.features.trie import PathTrie
from kbsparql.graph.evidence import Evidence, Path
from kbsparql.graph.walking import Walking
from kbsparql.once import built_once
lazy from kbsparql.features.settings import Effort

_TOUCHED_RIVALS = 20
_DRAWN_RIVALS = 8
_FLATTER = 0.7
_EVEN_PART = 0.25
_PENALTY = vcrf.Penalty(voted=0.003, uniform=0.003)
_RATE = (0.1, 1.2, 0.2)
_EPOCHS = 4
_LEAST_FOR_A_FIRST_FIT = 40
_PRIOR_AS_IT_IS = np.array([1, 1, 0, 0, 0], np.float32)


@dataclass(frozen=True)
class PathModel:
    """A relation's graph score: its paths, a mix of the prior's parts, and a term for the source itself."""

    paths: Sequence[Path]
    weights: Array  # float32 (paths, 2): for being reached, and for the root of the probability
    prior_mix: Array
    self_score: float

    @built_once
    def trie(self) -> PathTrie:
        return PathTrie(self.paths)

    @built_once
    def node_weights(self) -> Array:
        weights = np.zeros((self.trie.nodes, 2), np.float32)
        weights[self.trie.rules] = self.weights
        return weights

    def prior_scores(self, parts: Array) -> Array:
        return linear.weigh_rows(parts, np.array(self.prior_mix, np.float64))

    def walk(
        self, graph: Evidence | Walking, relation: int, sources: Array, hidden: Array, breadth: float
    ) -> Iterator[tuple[slice, Reach, Lists, Array]]:
        """Per block of sources: the walks, the entities they touch, and `sum_paths` of those."""
        for block, reach in graph.walk(self.trie.trie, sources, relation, hidden, breadth):
            queries, rules = block.stop - block.start, self.trie.rules
            yield (
                block,
                reach,
                *path_features.sum_paths(
                    reach, queries, rules, self.node_weights, graph.entity_count, blank(graph.entity_count)
                ),
            )


def untrained(paths: list[Path], precision: Array) -> PathModel:
    """Rough weights from each path's precision, good enough to tell which rivals are worth sampling."""
    weights = np.zeros((len(paths), 2), np.float32)
    weights[:, 1] = np.sqrt(precision)
    return PathModel(paths, weights, _PRIOR_AS_IT_IS, 0.0)


def _rows(
    graph: Evidence,
    relation: int,
    model: PathModel,
    prior: Prior,
    edges: tuple[Array, Array, Array],
    breadth: float,
    random: np.random.Generator,
) -> tuple[sparse.csr_array, Array, Array]:
    """The examples, as features, rows per example and bias. Each edge is hidden from its walk."""
    sources, answers, answer_parts = edges
    # Without an even part, entities that the prior rules out would never oppose a weight in their favour.
    chance = scipy.special.softmax(_FLATTER * model.prior_scores(prior.parts))
    chance = (1 - _EVEN_PART) * chance + _EVEN_PART / graph.entity_count
    scores = np.log(chance / chance.max()) / _FLATTER
    draws = random.choice(graph.entity_count, (len(sources), _DRAWN_RIVALS), p=chance)
    draw_bias = np.where(draws == sources[:, None], -50.0, -np.log(_DRAWN_RIVALS * chance[draws]))
    # The source is always a rival, so that the model learns whether loops occur.
    draws = ids(np.column_stack([draws, sources]))
    draw_bias = np.column_stack([draw_bias, np.zeros(len(sources))])
    luck = random.random(len(sources))

    pieces = []
    for block, reach, touched, sums in model.walk(graph, relation, sources, answers, breadth):
        stated = graph.answers(relation, sources[block])
        # An example need not be stated, and is no rival of its own either way.
        entities = np.insert(stated.entities, stated.offsets[:-1], answers[block])
        known = Lists(stated.offsets + np.arange(len(stated.offsets)), entities)
        rows, bias = path_features.sample_rivals(
            touched,
            sums[0],
            answers[block],
            known,
            scores,
            draws[block],
            draw_bias[block],
            _TOUCHED_RIVALS,
            luck[block],
        )
        found = path_features.path_rows(
            reach, model.trie.nodes, model.trie.rules, rows, bias, graph.entity_count
        )
        pieces.append(
            (rows.lengths(), rows.entities, bias, np.diff(found.first_entry), found.columns, found.values)
        )
    lengths, entities, bias, entries, columns, values = map(np.concatenate, zip(*pieces, strict=True))

    parts = prior.parts[entities]
    parts[offsets_of(lengths)[:-1]] = answer_parts
    is_source = entities == np.repeat(sources, lengths)
    walked = sparse.csr_array(
        (values, columns, ids(offsets_of(entries))), shape=(len(entities), 2 * len(model.paths))
    )
    features = sparse.hstack(
        [walked, sparse.csr_array(np.column_stack([parts, 4 * is_source]).astype(np.float32))], format="csr"
    )
    return features, lengths, bias + parts @ _PRIOR_AS_IT_IS


def fit(
    graph: Evidence,
    relation: int,
    model: PathModel,
    prior: Prior,
    edges: tuple[Array, Array, Array],
    effort: Effort,
    random: np.random.Generator,
) -> PathModel:
    """Learn the weights of model.paths from these edges, and drop the paths that get none.

    edges: the sources, the answers, and the prior's parts of those.
    A first fit on a few edges shows which rivals are hard; the second samples those.
    """
    paths = model.paths
    # One family per path length. Family 0 holds the prior's parts and the source itself.
    family = np.concatenate([np.repeat([len(path) for path in paths], 2), np.zeros(Prior.PARTS + 1)]).astype(
        int
    )
    log_sizes = np.arange(family.max() + 1) * math.log(graph.relation_count)
    rate = np.concatenate([np.tile(_RATE[:2], len(paths)), np.full(Prior.PARTS + 1, _RATE[2])])
    total = len(edges[0])
    first = max(_LEAST_FOR_A_FIRST_FIT, total // 6)
    for count in (first, total) if total > 2 * first else (total,):
        part = edges[0][:count], edges[1][:count], edges[2][:count]
        features, lengths, bias = _rows(graph, relation, model, prior, part, effort.breadth, random)
        first_row = offsets_of(lengths)
        penalty = _PENALTY.per_feature(family, log_sizes, features[first_row[:-1]])
        epochs = max(_EPOCHS, min(20, 600 // count))
        examples = vcrf.examples_of(features, first_row, bias)
        if count == total and effort.tries_penalties:
            penalty = vcrf.chosen_penalty(examples, penalty, rate, epochs, random, family)
        fitted = vcrf.fit(examples, penalty, rate, epochs, random).astype(np.float32)
        weights, mix, self_score = np.split(fitted, [2 * len(paths), -1])
        model = PathModel(paths, weights.reshape(-1, 2), _PRIOR_AS_IT_IS + mix, 4 * float(self_score[0]))
    kept = np.flatnonzero(model.weights.any(axis=1))
    return PathModel(
        [paths[i] for i in kept.tolist()], model.weights[kept], model.prior_mix, model.self_score
    )
