"""The confidence of a triple. Every one that kbsparql reports comes from `judge`."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import chance
from kbsparql.core.arrays import Array
from kbsparql.core.jit import Pinned, kernel, part, unpin
from kbsparql.core.objection import Bars, objection
from kbsparql.core.restating import Retellings, restating

LEAST = 1e-300  # 0 is kept for what is ruled out


class Judge(NamedTuple):
    """For one predicate. feedback: a factor for each path of its lead direction, and a last for no path.

    functional: whether it is declared so, and whether its inverse is.
    """

    predicate: int
    leads_from_subject: bool
    scale: chance.Scale
    feedback: Array
    functional: tuple[bool, bool]
    bars: Bars
    heeds_restatements: bool
    retellings: Retellings


@part
def judge(pinned: Pinned[Judge], subject: int, object: int, forth: Any, back: Any, room: Array) -> float:
    """forth, back: the SIDE records from the subject and from the object. room: for the inputs."""
    by = unpin(pinned)
    if objection(by.bars, subject, object):
        return 0.0
    lead, other = (forth, back) if by.leads_from_subject else (back, forth)
    told = by.retellings
    is_restated = by.heeds_restatements and restating(told, subject, by.predicate, object, told.links[:0]) > 0
    found = chance.calibrated(by.scale, lead, other, is_restated, room) * by.feedback[int(lead.rule)]
    if by.functional[0]:
        found = min(found, chance.exclusive_ceiling(forth.odds))
    if by.functional[1]:
        found = min(found, chance.exclusive_ceiling(back.odds))
    return max(found, LEAST)


@kernel
def judge_all(pinned: Pinned[Judge], subjects: Array, objects: Array, forth: Array, back: Array) -> Array:
    out, room = np.empty(len(subjects)), np.empty(chance.INPUTS)
    for i in range(len(subjects)):
        out[i] = judge(pinned, subjects[i], objects[i], forth[i], back[i], room)
    return out
