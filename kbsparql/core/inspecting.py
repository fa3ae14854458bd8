"""What speaks for and against a link, seen from one of its ends with the link itself hidden.

Nothing here was fitted to an entity. So a link looks the same whether or not training saw it, and a
change to the graph counts at once.
"""

from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import lookup, walk
from kbsparql.core.arrays import NOBODY, Array, Lists, Steps
from kbsparql.core.jit import Pinned, kernel, part, unpin

_SIGNS = (
    *("path_score", "reached", "strongest_path", "paths_that_reach", "log_chance", "log_lift"),
    *("best_rival", "best_rivals_paths", "known_lift", "is_loop", "answers", "has_no_answer"),
    *("degree", "is_alone", "marks", "lowest_lift", "highest_lift", "mean_lift", "misfit", "best_fit"),
    *("sources", "answers_each", "only_answers"),
)
SIGNS = len(_SIGNS)
AT: Any = namedtuple("AT", _SIGNS)(*range(SIGNS))
RIVALS = 3


class Places(NamedTuple):
    """Which entities are sources of each relation. An entity's marks are its relations, then its classes.

    counted: the graph that was tallied. marks, counts: per relation, its sources' marks, and how many have
    each. holders: per mark. sizes: per relation, its edges, its sources, and those with a single edge.
    above: per entity, the marks that it gives its instances. typing: the relation to classes, or negative.
    """

    counted: Steps
    entity_count: int
    marks: Lists
    counts: Array
    holders: Array
    sizes: Array
    above: Lists
    typing: int


@part
def _fan_out(steps: Steps, relation: int, entity: int) -> int:
    first, last = walk.edges_of(steps, relation, entity)
    return last - first


@part
def _marks_of(
    by: Places, steps: Steps, relation: int, source: int, answer: int, out: Array
) -> tuple[int, int]:
    """List the source's marks, less the relation itself and what it owes to any link with the answer.

    Returns their number, and its degree.
    """
    count = degree = 0
    for other in range(len(steps.directory)):
        first, last = walk.edges_of(steps, other, source)
        to_answer = lookup.holds(steps.targets, first, last, answer)
        is_itself = other == relation or (other == relation ^ 1 and answer == source)
        degree += last - first - (to_answer and is_itself)
        out[count] = other
        count += last - first > to_answer and other != relation
    if by.typing >= 0:
        first, last = walk.edges_of(steps, by.typing, source)
        for edge in range(first, last):
            own = steps.targets[edge]
            if own < by.entity_count and own != answer:
                for at in range(by.above.offsets[own], by.above.offsets[own + 1]):
                    out[count] = by.above.entities[at]
                    count += count + 1 < len(out)
    return count, degree


@part
def _fit(by: Places, relation: int, source: int, marks: Array, out: Array, oddest: Array) -> None:
    """How many of the other entities with each mark are sources, against how many would be by chance."""
    is_old = source < by.entity_count
    is_counted = is_old and _fan_out(by.counted, relation, source) > 0
    usual = (by.sizes[relation, 1] - is_counted + 0.5) / by.entity_count
    low, high = by.marks.offsets[relation], by.marks.offsets[relation + 1]
    lowest = highest = total = misfit = 0.0
    best = usual / 20
    for mark in marks:
        at = lookup.first_not_below(by.marks.entities, low, high, mark)
        alike = max(by.counts[at] - is_counted, 0) if at < high and by.marks.entities[at] == mark else 0
        others = max(by.holders[mark] - is_old, alike)
        lift = np.log((alike + 0.5) / (others * usual + 0.5))
        lowest, highest, total = min(lowest, lift), max(highest, lift), total + lift
        best = max(best, alike / (others + 2))
        odd = np.log1p(others * usual) / (1 + alike) * (lift < 0)
        if odd > misfit:
            misfit, oddest[0], oddest[1], oddest[2] = odd, mark, alike, others
    out[AT.lowest_lift], out[AT.highest_lift], out[AT.mean_lift] = lowest, highest, total / max(len(marks), 1)
    out[AT.misfit], out[AT.best_fit] = misfit, np.log(best)


@kernel
def signs(
    places: Pinned[Places],
    steps: Steps,
    relation: int,
    sources: Array,
    answers: Array,
    hidden: Array,
    touched: Lists,
    sums: Array,
) -> tuple[Array, Array, Array]:
    """Per edge: its signs; the likeliest unstated answers that a path reaches, or NOBODY; and the source's
    mark that fits worst or NOBODY, with how many other holders of it are sources, and how many there are.

    hidden: the answer if the edge is stated, else NOBODY. touched, sums: see `sum_paths`.
    An answer's chance is in proportion to exp(path score) · (its edges + spare).
    """
    by, count = unpin(places), len(sources)
    out, rivals = np.zeros((count, SIGNS), np.float32), np.full((count, RIVALS + 1), NOBODY, np.int32)
    oddest, marks = np.full((count, 3), NOBODY, np.int32), np.empty(2 * len(by.holders) + 1, np.int32)
    edges, heights = max(by.sizes[relation, 0], 1), np.empty(RIVALS + 1)
    spare = (by.sizes[relation ^ 1, 2] + 1) / by.entity_count
    for i in range(count):
        source, answer, row, is_stated = sources[i], answers[i], out[i], hidden[i] != NOBODY
        first, last = walk.edges_of(steps, relation, source)
        rest, reached, known, own = edges + spare * by.entity_count, 0.0, 0.0, 0.0
        heights[:] = 0
        for at in range(touched.offsets[i], touched.offsets[i + 1]):
            entity, score = touched.entities[at], min(float(sums[0, at]), 60.0)
            prior = _fan_out(steps, relation ^ 1, entity) - (entity == hidden[i]) + spare
            rest, weight = rest - prior, prior * np.exp(score)
            if entity == answer:
                own, row[AT.reached], row[AT.strongest_path] = score, 1, np.arcsinh(sums[1, at])
                row[AT.paths_that_reach] = np.log1p(sums[2, at])
            elif lookup.holds(steps.targets, first, last, entity):
                known += score
                continue
            elif score > 0 and weight > heights[RIVALS - 1]:
                place = RIVALS
                while place and heights[place - 1] < weight:
                    heights[place], rivals[i, place] = heights[place - 1], rivals[i, place - 1]
                    place -= 1
                heights[place], rivals[i, place] = weight, entity
                if not place:
                    row[AT.best_rivals_paths] = np.arcsinh(score)
            reached += weight
        total, others = reached + max(rest, 1.0), last - first - is_stated
        prior = _fan_out(steps, relation ^ 1, answer) - is_stated + spare
        row[AT.path_score], row[AT.log_lift] = np.arcsinh(own), max(own - np.log(total / edges), -12.0)
        row[AT.log_chance] = max(own + np.log(prior / total), -25.0)
        row[AT.best_rival], row[AT.is_loop] = np.log(heights[0] / total + 1e-4), source == answer
        row[AT.known_lift] = np.arcsinh(known / max(others, 1))
        row[AT.answers], row[AT.has_no_answer] = np.log1p(others), others == 0
        marked, degree = _marks_of(by, steps, relation, source, answer, marks)
        row[AT.degree], row[AT.is_alone], row[AT.marks] = np.log1p(degree), degree == 0, np.log1p(marked)
        _fit(by, relation, source, marks[:marked], row, oddest[i])
        having = max(by.sizes[relation, 1], 1)
        row[AT.sources], row[AT.answers_each] = np.log(having), np.log(edges / having)
        row[AT.only_answers] = np.log((by.sizes[relation, 2] + 0.5) / edges)
    return out, rivals[:, :RIVALS], oddest
