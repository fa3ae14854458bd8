"""Where the boxes and arrows of the evidence go, in pixels."""

from collections.abc import Sequence
from typing import NamedTuple

from kbsparql.display.lettering import two_lines
from kbsparql.display.shown import Shown

MOST_LANES, MOST_STEPS = 8, 4

_BOX_WIDTH, _BOX_HEIGHT, _ARROW_LENGTH, _LANE_HEIGHT, _LEAST_WIDTH = 144, 42, 128, 62, 860
_CHAIN_WIDTH, _CHAIN_PITCH = 280, 88
_BOX_FONT, _ARROW_FONT, _CORNER, _TOP = 13, 12, 12, 22
_LEFT, _RIGHT, _UP, _DOWN = 180, 0, 270, 90


class Hop(NamedTuple):
    """A `Step`, as it is shown."""

    predicate: Shown
    end: Shown
    is_forward: bool


class Lane(NamedTuple):
    number: int
    hops: list[Hop]
    is_against: bool


class Box(NamedTuple):
    """x, y: its upper left corner. is_end: it is the subject or the object."""

    term: Shown
    lines: list[str]
    x: float
    y: float
    width: float
    is_end: bool
    height: float = _BOX_HEIGHT


class Arrow(NamedTuple):
    """line: SVG path data. head: x, y and angle. at: the middle of the label's last line, or its start."""

    predicate: Shown
    lines: list[str]
    line: str
    head: tuple[float, float, int]
    at: tuple[float, float]


class Group(NamedTuple):
    """kind: predicted, stated, for or against. mark: the number of its lane, with x and y."""

    kind: str
    arrows: list[Arrow]
    boxes: list[Box]
    mark: tuple[int, float, float] | None = None


class Drawing(NamedTuple):
    width: float
    height: float
    groups: list[Group]


def _box(term: Shown, x: float, y: float, is_end: bool, width: float = _BOX_WIDTH) -> Box:
    return Box(term, two_lines(term.label, (width - 12) / _BOX_FONT), x, y, width, is_end)


def _label(predicate: Shown, room: float) -> list[str]:
    return two_lines(predicate.label, (room - 16) / _ARROW_FONT)


def graph(subject: Shown, link: Hop, is_stated: bool, lanes: Sequence[Lane]) -> Drawing:
    """The link runs along the top. Each path leaves the subject below it, in a lane of its own."""
    steps = max((len(lane.hops) for lane in lanes), default=1)
    width = max(_LEAST_WIDTH, (steps + 1) * _BOX_WIDTH + steps * _ARROW_LENGTH - 40)
    left, right, y = _BOX_WIDTH + 1, width - _BOX_WIDTH - 1, _TOP + _BOX_HEIGHT / 2
    label = _label(link.predicate, right - left)
    arrow = Arrow(link.predicate, label, f"M{left} {y}H{right}", (right, y, _RIGHT), (width / 2, y - 8))
    ends = [_box(subject, 1, _TOP, True), _box(link.end, right, _TOP, True)]
    groups = [Group("stated" if is_stated else "predicted", [arrow], ends)]
    for place, lane in enumerate(lanes):
        starts_against = lane.is_against and place > 0 and not lanes[place - 1].is_against
        y += _LANE_HEIGHT + 10 * (place == 0) + 20 * starts_against
        # The first lane is the innermost, so that none crosses another.
        inset = round(_BOX_WIDTH * (len(lanes) - place) / (len(lanes) + 1))
        groups.append(_lane(lane, inset, y, width))
    return Drawing(width, y + _BOX_HEIGHT / 2 + 2, groups)


def _lane(lane: Lane, inset: float, y: float, width: float) -> Group:
    count, top, margin = len(lane.hops), _TOP + _BOX_HEIGHT, _BOX_WIDTH - 20
    length = (width - 2 * margin - (count - 1) * _BOX_WIDTH) // count
    arrows, boxes = [], []
    for place, hop in enumerate(lane.hops):
        left = margin + place * (length + _BOX_WIDTH)
        start, back = f"M{left} {y}", (left, y, _LEFT)
        finish, on = f"H{left + length}", (left + length, y, _RIGHT)
        if place == 0:
            start, back = f"M{inset} {top}V{y - _CORNER}q0 {_CORNER} {_CORNER} {_CORNER}", (inset, top, _UP)
        if place == count - 1:
            finish = f"H{width - inset - _CORNER}q{_CORNER} 0 {_CORNER} -{_CORNER}V{top}"
            on = width - inset, top, _UP
        else:
            boxes.append(_box(hop.end, left + length, y - _BOX_HEIGHT / 2, False))
        label, head = _label(hop.predicate, length), on if hop.is_forward else back
        arrows.append(Arrow(hop.predicate, label, start + finish, head, (left + length / 2, y - 7)))
    return Group("against" if lane.is_against else "for", arrows, boxes, (lane.number, inset + 3, y - 3))


def chain(subject: Shown, lane: Lane) -> Drawing:
    """One path from the top down, for a narrow page."""
    arrows, boxes, x = [], [_box(subject, 1, 1, True, _CHAIN_WIDTH - 2)], 28
    for place, hop in enumerate(lane.hops, 1):
        bottom = 1 + place * _CHAIN_PITCH
        top, label = bottom - _CHAIN_PITCH + _BOX_HEIGHT, _label(hop.predicate, _CHAIN_WIDTH - x)
        head = (x, bottom, _DOWN) if hop.is_forward else (x, top, _UP)
        at = x + 14, (top + bottom) / 2 - 3 + 7 * len(label)
        arrows.append(Arrow(hop.predicate, label, f"M{x} {top}V{bottom}", head, at))
        boxes.append(_box(hop.end, 1, bottom, place == len(lane.hops), _CHAIN_WIDTH - 2))
    group = Group("against" if lane.is_against else "for", arrows, boxes)
    return Drawing(_CHAIN_WIDTH, boxes[-1].y + _BOX_HEIGHT + 1, [group])
