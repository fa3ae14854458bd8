"""Finding the entities that may be alike, and comparing their facts."""

from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import NOBODY, Array
from kbsparql.core.jit import kernel, part

MOST_COMPARED = 64
"""Of the facts in a group. Those of a larger one are sampled."""
ACROSS = 0.9
"""What a match counts if it is with a fact of another relation."""
BY_CHANCE = 0.15
"""The share of its grams that a literal has in common with unrelated ones."""


class Rows(NamedTuple):
    """A CSR matrix with sorted columns: int64, int32 and float32."""

    offsets: Array
    columns: Array
    values: Array


class Facts(NamedTuple):
    """A group is the facts of one entity and relation, as in `Adjacency`.

    value: an entity, or the number of entities plus a literal. A group has only one of the two kinds.
    weight: float32, above 0. How much it says about an entity that it has this fact.
    """

    first_group: Array
    relation: Array
    first_fact: Array
    value: Array
    weight: Array


class Agreement(NamedTuple):
    """For each group of each pair's first entity.

    share: float32, of the group's weight that the second entity matches.
    others: int32, how many facts of that relation the second has.
    across: int32, if it has none, the relation that matched best instead, or NOBODY.
    """

    share: Array
    others: Array
    across: Array


@kernel
def nearest(held: Rows, holders: Rows, start: int, budget: int, out: Array) -> None:
    """For the entities from `start` on, the others with the largest product of rows, or NOBODY.

    held: (entities, marks), the rarest mark first. holders: its transpose. out: int32 (some, most).
    An entity's marks count until they have `budget` holders together, so the work is linear.
    """
    total = np.zeros(len(held.offsets) - 1, np.float32)
    touched, best = np.empty(budget, np.int32), np.empty(out.shape[1], np.float32)
    for row in range(len(out)):
        entity, count, left = start + row, 0, budget
        for at in range(held.offsets[entity], held.offsets[entity + 1]):
            first, last = holders.offsets[held.columns[at]], holders.offsets[held.columns[at] + 1]
            left -= last - first
            if left < 0:
                break
            for place in range(first, last):
                other = holders.columns[place]
                touched[count] = other
                count += total[other] == 0
                total[other] += held.values[at] * holders.values[place]
        best[:], out[row], total[entity] = 0, NOBODY, 0
        for other in touched[:count]:
            place = len(best) - 1
            if total[other] > best[place]:
                while place and total[other] > best[place - 1]:
                    best[place], out[row, place] = best[place - 1], out[row, place - 1]
                    place -= 1
                best[place], out[row, place] = total[other], other
            total[other] = 0


@part
def _covered(grams: Rows, literal: int, other: int) -> float:
    """How much of each literal is in the other, on average and beyond chance. A row of `grams` sums to 1."""
    if literal == other:
        return 1.0
    at, place, shared = grams.offsets[literal], grams.offsets[other], 0.0
    while at < grams.offsets[literal + 1] and place < grams.offsets[other + 1]:
        mine, theirs = grams.columns[at], grams.columns[place]
        shared += (grams.values[at] + grams.values[place]) * (mine == theirs) / 2
        at, place = at + (mine <= theirs), place + (theirs <= mine)
    return max(0.0, (shared - BY_CHANCE) / (1 - BY_CHANCE))


@part
def _mark(facts: Facts, entity: int, group_of: Array, is_set: bool) -> None:
    for group in range(facts.first_group[entity], facts.first_group[entity + 1]):
        group_of[facts.relation[group]] = group if is_set else NOBODY


@part
def _best(facts: Facts, grams: Rows, alike: Rows, value: int, group: int) -> float:
    """The best match of a value among those of a group."""
    entities, best = len(facts.first_group) - 1, 0.0
    first, last = facts.first_fact[group], facts.first_fact[group + 1]
    if (value < entities) != (facts.value[first] < entities):
        return best
    if value >= entities:
        for fact in range(first, last):
            best = max(best, _covered(grams, value - entities, facts.value[fact] - entities))
        return best
    for at in range(alike.offsets[value], alike.offsets[value + 1]):
        if alike.values[at] > best:
            low, high = first, last - 1
            while low < high:
                middle = (low + high) >> 1
                if facts.value[middle] < alike.columns[at]:
                    low = middle + 1
                else:
                    high = middle
            if facts.value[low] == alike.columns[at]:
                best = alike.values[at]
    return best


@part
def _share(facts: Facts, grams: Rows, alike: Rows, group: int, other: int) -> float:
    first, last = facts.first_fact[group], facts.first_fact[group + 1]
    matched = total = 0.0
    for fact in range(first, last, 1 + (last - first - 1) // MOST_COMPARED):
        matched += facts.weight[fact] * _best(facts, grams, alike, facts.value[fact], other)
        total += facts.weight[fact]
    return matched / total


@kernel
def agree(facts: Facts, grams: Rows, alike: Rows, together: Array, pairs: Array, out: Agreement) -> None:
    """How far each pair's second entity has the facts of its first. pairs: int32 (n, 2).

    alike: (entities, entities), how well one stands for another as a value, with 1 on the diagonal.
    together: bool (relations, relations). A relation that the second lacks is looked for among its
    others, but not among those that are used together with it, as a birthplace is with a place of death.
    """
    theirs, done = np.full(len(together), NOBODY, np.int32), 0
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        _mark(facts, other, theirs, True)
        for group in range(facts.first_group[one], facts.first_group[one + 1]):
            relation, share, others, across = facts.relation[group], 0.0, 0, NOBODY
            same = theirs[relation]
            if same != NOBODY:
                share = _share(facts, grams, alike, group, same)
                others = facts.first_fact[same + 1] - facts.first_fact[same]
            else:
                for instead in range(facts.first_group[other], facts.first_group[other + 1]):
                    if not together[relation, facts.relation[instead]]:
                        found = ACROSS * _share(facts, grams, alike, group, instead)
                        if found > share:
                            share, across = found, facts.relation[instead]
            out.share[done], out.others[done], out.across[done] = share, others, across
            done += 1
        _mark(facts, other, theirs, False)
