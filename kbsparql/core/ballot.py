"""The features of the vote, for one candidate of one query."""

from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import linear, marks, pairs, profile, rescal, walk
from kbsparql.core.arrays import NOBODY, Array, Lists, Steps
from kbsparql.core.jit import Pinned, kernel, part, unpin

_MOST_COMPARED_ANSWERS = 16
_MOST_COMPARED_SOURCES = 12

LINK_COLUMNS = {
    "path score": "paths",
    "reached": "paths",
    "damped path score": "paths",
    "strongest path": "paths",
    "paths that reach": "paths",
    "is the source": "relations",
    "linked this way": "relations",
    "linked the other way": "relations",
    "common neighbours": "relations",
    "type score": "types",
    "relation score": "relations",
    "answers already": "relations",
    "times answered": "relations",
    "degree": "relations",
    "latent score": "latent",
    "latent lead": "latent",
    "inverse latent score": "latent",
    "like the source": "latent",
    "like the answers": "latent",
    "like one answer": "latent",
    "like its sources": "latent",
    "like one of its sources": "latent",
    "graph score": "graph",
    "graph lead": "graph",
    "mixture": "both",
    "clear graph lead": "graph",
    "clear latent lead": "latent",
    "graph score by answers": "graph",
    "latent score by answers": "latent",
}
FIRST_CLUE = len(LINK_COLUMNS)
_Columns = namedtuple("_Columns", [name.replace(" ", "_") for name in LINK_COLUMNS])  # type: ignore[misc]
AT: Any = _Columns(*range(FIRST_CLUE))


class Voters(NamedTuple):
    """What the families know of one relation.

    prior: per entity, its float32 log probability, which is parts @ prior_mix - log_total.
    A, compact: the factors, in both forms. core, inverse_core: theirs, for each direction.
    """

    relation: int
    width: int
    steps: Steps
    neighbours: pairs.Neighbours
    profiles: profile.Rows
    readout: Array
    parts: Array
    expectation: profile.Expectation
    prior: Array
    prior_mix: Array
    log_total: float
    self_score: float
    uses_links: bool
    A: Array
    compact: rescal.Compact
    core: Array
    inverse_core: Array
    clues: Pinned[marks.Clues]


class Views(NamedTuple):
    """What the families know of each query, whatever the candidate.

    known: the stated answers but the hidden one, whose prior and its parts are without its edge.
    busy: grows with their number.
    vectors, inverse_vectors: the source's factors through each core.
    """

    sources: Array
    hidden: Array
    known: Lists
    busy: Array
    hidden_parts: Array
    hidden_prior: Array
    vectors: Array
    inverse_vectors: Array


@kernel
def views(pinned: Pinned[Voters], sources: Array, hidden: Array) -> Views:
    voters, count = unpin(pinned), len(sources)
    steps, relation, A = voters.steps, voters.relation, voters.A
    offsets = np.zeros(count + 1, np.int64)
    for query in range(count):
        first, last = walk.edges_of(steps, relation, sources[query])
        offsets[query + 1] = offsets[query] + last - first - (hidden[query] != NOBODY)
    known, busy = np.empty(offsets[-1] + 1, np.int32), np.empty(count)
    parts, prior = np.zeros((count, voters.parts.shape[1]), np.float32), np.zeros(count)
    vectors, inverse = np.zeros((count, A.shape[1]), np.float32), np.zeros((count, A.shape[1]), np.float32)
    for query in range(count):
        source, size = sources[query], offsets[query]
        busy[query] = np.log1p(offsets[query + 1] - size) / 4
        first, last = walk.edges_of(steps, relation, source)
        for edge in range(first, last):
            known[size] = steps.targets[edge]
            size += steps.targets[edge] != hidden[query]
        if hidden[query] != NOBODY:
            rows = voters.profiles
            start, end = rows.columns.offsets[hidden[query]], rows.columns.offsets[hidden[query] + 1]
            values = np.empty(end - start, np.float32)
            profile.without_edge(rows, voters.neighbours, relation, source, hidden[query], False, values)
            for at in range(start, end):
                for k in range(parts.shape[1]):
                    parts[query, k] += values[at - start] * voters.readout[rows.columns.entities[at], k]
            prior[query] = linear.weigh(parts[query], voters.prior_mix) - voters.log_total
        rescal.add_product(A[source], voters.core, vectors[query])
        for k in range(A.shape[1]):
            inverse[query, k] = rescal.dot(voters.inverse_core[k], A[source])
    return Views(sources, hidden, Lists(offsets, known[:-1]), busy, parts, prior, vectors, inverse)


@part
def describe(
    pinned: Pinned[Voters],
    seen: Views,
    query: int,
    totals: Array,
    entity: int,
    by_paths: Array,
    common: float,
    out: Array,
) -> float:
    """Fill `out` with the features, and return the log of the entity's expected edges.

    totals: the query's two log normalisers. by_paths, common: see `sum_paths` and `pairs.spread`.
    """
    voters = unpin(pinned)
    source, is_hidden = seen.sources[query], entity == seen.hidden[query]
    known = seen.known.entities[seen.known.offsets[query] : seen.known.offsets[query + 1]]
    parts = seen.hidden_parts[query] if is_hidden else voters.parts[entity]
    by_prior = np.float32(seen.hidden_prior[query]) if is_hidden else voters.prior[entity]
    by_graph = by_paths[0] + by_prior + voters.self_score * (entity == source) - totals[0]
    busy = seen.busy[query]
    for column in range(len(out)):
        out[column] = 0
    if by_paths[2]:
        out[AT.path_score] = by_paths[0]
        out[AT.reached] = by_paths[0] != 0
        out[AT.damped_path_score] = np.arcsinh(by_paths[0])
        out[AT.strongest_path] = by_paths[1]
        out[AT.paths_that_reach] = np.log1p(by_paths[2])
    out[AT.is_the_source] = 4 * (entity == source)
    out[AT.type_score], out[AT.relation_score] = parts[0], parts[1]
    out[AT.answers_already], out[AT.times_answered], out[AT.degree] = parts[2], parts[3], parts[4]
    out[AT.graph_score] = by_graph
    out[AT.graph_lead] = max(by_graph, -4.0)
    out[AT.clear_graph_lead] = max(by_graph, -2.0)
    out[AT.graph_score_by_answers] = by_graph * busy
    if voters.uses_links:
        links = pairs.links_between(voters.neighbours, source, entity)
        along, against = (links[1], links[0]) if voters.relation & 1 else links
        out[AT.linked_this_way], out[AT.linked_the_other_way] = 3 * (along > is_hidden), 3 * (against > 0)
        out[AT.common_neighbours] = np.log1p(np.float32(3) * common)
    if voters.A.shape[1]:
        factors = voters.compact
        by_latent = min(rescal.score(factors, entity, seen.vectors[query]) - max(totals[1], -50.0), 0.0)
        out[AT.latent_score] = by_latent
        out[AT.latent_lead] = max(by_latent, -4.0)
        out[AT.clear_latent_lead] = max(by_latent, -2.0)
        out[AT.latent_score_by_answers] = by_latent * busy
        out[AT.mixture] = np.logaddexp(by_graph, by_latent)
        out[AT.inverse_latent_score] = rescal.score(factors, entity, seen.inverse_vectors[query])
        out[AT.like_the_source] = 4 * rescal.cosine(factors, source, entity)
        used = min(len(known), _MOST_COMPARED_ANSWERS)
        mean, highest = rescal.likeness(factors, entity, known, used, NOBODY, used)
        out[AT.like_the_answers], out[AT.like_one_answer] = 4 * mean, 4 * highest
        first, last = walk.edges_of(voters.steps, voters.relation ^ 1, entity)
        pointing = voters.steps.targets[first:last]
        mean, highest = rescal.likeness(
            factors, source, pointing, len(pointing), source, _MOST_COMPARED_SOURCES
        )
        out[AT.like_its_sources], out[AT.like_one_of_its_sources] = 4 * mean, 4 * highest
    if len(out) > FIRST_CLUE:
        marks.describe(voters.clues, source, entity, seen.hidden[query], out[FIRST_CLUE:])
    return profile.log_expected(voters.expectation, parts[0], parts[1])
