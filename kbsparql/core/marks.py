"""What the marks of two entities, their classes or tokens, say of a link. Lists of marks are sorted."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import lookup
from kbsparql.core.arrays import NOBODY, Array, Lists
from kbsparql.core.jit import Pinned, kernel, part, unpin

SMOOTHING = 2.0
LEAST_LIFT = 3.0
COLUMNS = 9

_MOST_SUGGESTED = 10
_STRONGEST = 8.0


class Tally(NamedTuple):
    """A relation's edges by the marks of their sources.

    marks: per answer, those of its sources, and in `counts` how many of them have each.
    holders: per mark, the sources that have it.
    """

    marks: Lists
    counts: Array
    holders: Array


class Ends(NamedTuple):
    """Per entity, a relation's edges from it and to it. `sources` have any from them."""

    leaving: Array
    arriving: Array
    sources: int


class Kind(NamedTuple):
    """One kind of mark. held: per entity, or no lists if it is not used. leads: per mark, likely answers."""

    held: Lists
    forth: Tally
    back: Tally
    leads: Lists


class Clues(NamedTuple):
    classes: Kind
    tokens: Kind
    forth: Ends
    back: Ends
    rarity: Array


@part
def _is_no_source(ends: Ends, source: int, hidden: int) -> bool:
    """Whether `hidden` is another source, and has no other edge."""
    return bool(hidden != NOBODY and hidden != source and ends.leaving[hidden] == 1)


@part
def usual_share(ends: Ends, source: int, answer: int, hidden: int) -> Any:
    """The share of the other sources that have the answer. hidden: a source whose edge to it is not seen."""
    others = ends.sources - (ends.leaving[source] > 0) - _is_no_source(ends, source, hidden)
    return (ends.arriving[answer] - (hidden != NOBODY) + 0.5) / (others + 1)


@part
def lifts(
    held: Lists, tally: Tally, ends: Ends, source: int, answer: int, hidden: int
) -> tuple[float, float]:
    """How much likelier than usual the source's marks make the answer, as two logs within bounds.

    With n other sources that have a mark, c of them with this answer, these are the log of the highest
    (c + SMOOTHING · usual) / (n + SMOOTHING) / usual if above 1, and
    Σ log((c + ½) / (n · usual + ½)) / √marks.
    """
    if len(held.offsets) == 1 or held.offsets[source] == held.offsets[source + 1]:
        return 0.0, 0.0
    first, last = held.offsets[source], held.offsets[source + 1]
    low, end = tally.marks.offsets[answer], tally.marks.offsets[answer + 1]
    usual, is_source = usual_share(ends, source, answer, hidden), ends.leaving[source] > 0
    best, total, product = usual, 0.0, 1.0
    for at in range(first, last):
        mark = held.entities[at]
        is_hidden = hidden == source or (hidden != NOBODY and lookup.is_listed(held, hidden, mark))
        others = (
            np.float64(tally.holders[mark]) - is_source - (is_hidden and _is_no_source(ends, source, hidden))
        )
        if others <= 0:
            continue
        low = lookup.first_not_below(tally.marks.entities, low, end, mark)
        is_tallied = low < end and tally.marks.entities[low] == mark
        alike = np.float64(tally.counts[low]) - is_hidden if is_tallied else np.float64(0)
        best = max(best, (alike + SMOOTHING * usual) / (others + SMOOTHING))
        product *= (alike + 0.5) / (others * usual + 0.5)
        if not 1e-100 < product < 1e100:  # a logarithm for each mark would cost more than the rest
            total, product = total + np.log(product), 1.0
    summed = (total + np.log(product)) / np.sqrt(last - first)
    return min(np.log(best / usual), _STRONGEST), min(max(summed, -_STRONGEST), _STRONGEST)


@part
def shared(held: Lists, weights: Array, source: int, answer: int) -> float:
    """Grows with the weights of the marks that two different entities both have."""
    if len(held.offsets) == 1 or source == answer:
        return 0.0
    total, at, other = np.float32(0), held.offsets[source], held.offsets[answer]
    while at < held.offsets[source + 1] and other < held.offsets[answer + 1]:
        mark, others_mark = held.entities[at], held.entities[other]
        if mark == others_mark:
            total += weights[mark]
        at, other = at + int(mark <= others_mark), other + int(others_mark <= mark)
    return 2 * np.log1p(2.0 * total)


@part
def describe(pinned: Pinned[Clues], source: int, answer: int, hidden: int, out: Array) -> None:
    """Fill `out` with the lifts of the classes and of the tokens, each forth and back, and `shared`.

    hidden: an answer of the source that no candidate may see, lest the one that does not stand out.
    """
    clues = unpin(pinned)
    classes, tokens, own = clues.classes, clues.tokens, source if answer == hidden else NOBODY
    out[0], out[1] = lifts(classes.held, classes.forth, clues.forth, source, answer, own)
    out[2], out[3] = lifts(classes.held, classes.back, clues.back, answer, source, hidden)
    out[4], out[5] = lifts(tokens.held, tokens.forth, clues.forth, source, answer, own)
    out[6], out[7] = lifts(tokens.held, tokens.back, clues.back, answer, source, hidden)
    out[8] = shared(tokens.held, clues.rarity, source, answer)


@part
def _gather(kind: Kind, source: int, is_seen: Array, found: Array, count: int) -> int:
    """Add the answers that the source's marks lead to, and that are not yet seen."""
    if len(kind.held.offsets) > 1:
        for at in range(kind.held.offsets[source], kind.held.offsets[source + 1]):
            mark = kind.held.entities[at]
            for lead in range(kind.leads.offsets[mark], kind.leads.offsets[mark + 1]):
                found[count] = kind.leads.entities[lead]
                count += is_seen[found[count]] == 0
                is_seen[kind.leads.entities[lead]] = 1
    return count


@kernel
def suggestions(pinned: Pinned[Clues], sources: Array, hidden: Array, barred: Lists, blank: Array) -> Lists:
    """A few candidates for each source, which no path need reach. The strongest come first."""
    clues, offsets = unpin(pinned), np.zeros(len(sources) + 1, np.int64)
    best, strengths = np.empty(len(sources) * _MOST_SUGGESTED + 1, np.int32), np.empty(_MOST_SUGGESTED + 1)
    found, row = np.empty(len(clues.forth.leaving) + 1, np.int32), np.empty(COLUMNS, np.float32)
    for query in range(len(sources)):
        source, kept, own = sources[query], 0, best[offsets[query] :]
        count = _gather(clues.tokens, source, blank, found, _gather(clues.classes, source, blank, found, 0))
        for at in range(barred.offsets[query], barred.offsets[query + 1]):
            blank[barred.entities[at]] = 0
        for answer in found[:count]:
            if not blank[answer]:
                continue
            blank[answer] = 0
            # Judged without the hidden edge, which may be all that led here.
            describe(pinned, source, answer, hidden[query], row)
            strength, place = max(max(row[0], row[4]) - np.log(LEAST_LIFT), 0.0) + row[8], kept
            if strength > 0:
                while place and (strengths[place - 1], -own[place - 1]) < (strength, -answer):
                    strengths[place], own[place] = strengths[place - 1], own[place - 1]
                    place -= 1
                strengths[place], own[place], kept = strength, answer, min(kept + 1, _MOST_SUGGESTED)
        offsets[query + 1] = offsets[query] + kept
    return Lists(offsets, best[: offsets[-1]])
