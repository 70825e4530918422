"""Measures of walking, from the order and places of the subject's footfalls."""

import itertools
import math
import statistics
from dataclasses import dataclass, replace

from somascope_matti.analysis.balance import STANDING_S, STEP_MM, facing_deg
from somascope_matti.analysis.footfalls import Contact
from somascope_matti.analysis.repetitions import TOGETHER_S
from somascope_matti.analysis.subject import Foot
from somascope_matti.sensor.grid import Point, bearing, moved, offset, turn

LONGEST_STEP_S, SLOWEST_STEP_S = 2.0, 5.0  # on the spot, and getting somewhere
PAUSE = 2.5  # times the usual step time
LEAST_BORNE = 0.25  # of body weight: a foot that takes less has tapped, and not stepped
UNBORNE = 0.12  # of the same: a smudge reads less
NEAR = 12  # contacts: a foot over the edge flickers beside one that stands
TURNING_DEG = 70.0  # between successive feet: more than toe-out explains
LEAST_STRIDE_MM = 120.0  # a shorter stride is stepping on the spot, and has no direction
TAIL_SHARE = 0.85  # of the usual stance
CLOSING_SHARE = 0.6  # of the usual length: a last step so short only brings the feet together
HEEL = 0.38  # of a foot's length behind its centre


@dataclass(frozen=True, kw_only=True)
class Step:
    """A footfall, and what it measures against the ones before it. None where it cannot."""

    footfall: Contact
    walked: bool
    """Whether the foot was seen to land, alone, and to take weight."""
    stance_s: float | None = None
    step_s: float | None = None
    stride_s: float | None = None
    swing_s: float | None = None
    double_s: float | None = None
    """From its landing until the other foot lifts."""
    length_mm: float | None = None
    width_mm: float | None = None
    toe_out_deg: float | None = None


def measure_steps(feet: list[Foot], weight: float) -> list[Step]:
    feet = _without_tails(feet)
    walked = [_is_walked(feet, index, weight) for index in range(len(feet))]
    walk = [foot for foot, is_step in zip(feet, walked, strict=True) if is_step]
    linked = _links(walk)
    steps = iter([_step(walk, linked, index) for index in range(len(walk))])
    return _without_closing([
        next(steps) if is_step else Step(footfall=foot.contact, walked=False)
        for foot, is_step in zip(feet, walked, strict=True)
    ])  # fmt: skip


def measure_strides(footfalls: list[Contact]) -> list[Step]:
    """For an insole, which never sees the steps in between."""
    feet = [foot.contact for foot in _without_tails([Foot(x, 0) for x in footfalls])]
    steps = []
    for last, foot in zip([None, *feet], feet, strict=False):
        brief = foot.complete and foot.duration_s < STANDING_S
        step = Step(footfall=foot, walked=foot.landed, stance_s=foot.duration_s if brief else None)
        if last and last.complete and foot.landed and last.duration_s < STANDING_S:
            stride_s = foot.start_s - last.start_s
            if stride_s <= 2 * LONGEST_STEP_S:
                step = replace(step, stride_s=stride_s, swing_s=foot.start_s - last.end_s)
        steps.append(step)
    return steps


def pair_toe_out_deg(first: Contact, second: Contact) -> float | None:
    """Half the angle between a left and a right foot, which needs no line of progression."""
    poses = {foot.side: foot.pose for foot in (first, second)}
    left, right = poses.get("left"), poses.get("right")
    return _between_axes(left.heading_deg, right.heading_deg) / 2 if left and right else None


def _step(walk: list[Foot], linked: list[bool], index: int) -> Step:
    foot, last = walk[index].contact, walk[index - 1].contact
    in_stride = foot.duration_s < STANDING_S or (linked[index + 1] and linked[index + 2])
    # Half a foot among whole ones may have had its other half off the mat.
    like_the_rest = foot.pose or not any(
        x.contact.pose for x in walk[max(index - 2, 0) : index + 3]
    )
    timed = foot.complete and in_stride and like_the_rest and not foot.slid
    step = Step(footfall=foot, walked=True, stance_s=foot.duration_s if timed else None)
    course = _course(walk, linked, index)
    if course is not None and foot.pose and foot.side != "unknown":
        turned = _between_axes(course, foot.pose.heading_deg)
        step = replace(step, toe_out_deg=turned if foot.side == "right" else -turned)
    if not linked[index]:
        return step
    step = replace(step, step_s=foot.start_s - last.start_s)
    if last.lifted and not (last.slid or last.overhangs) and last.end_s < foot.end_s:
        both_s = max(last.end_s - foot.start_s, 0)
        step = replace(step, double_s=both_s if both_s < foot.start_s - last.start_s else None)
    if linked[index - 1]:
        same = walk[index - 2].contact
        swing_s = None if same.slid or same.overhangs else foot.start_s - same.end_s
        step = replace(step, stride_s=foot.start_s - same.start_s, swing_s=swing_s)
    along = facing_deg([last, foot]) if course is None else course
    if along is not None and (places := _places(last, foot)):
        ahead, right = offset(places[0], along, places[1])
        width = {"left": -right, "right": right}.get(foot.side, abs(right))
        step = replace(step, length_mm=abs(ahead), width_mm=width if foot.pose else None)
    return step


def _between_axes(first_deg: float, second_deg: float) -> float:
    """A smooth sole may be read backwards, which leaves its axis as it was."""
    return (turn(first_deg, second_deg) + 90) % 180 - 90


def _without_tails(feet: list[Foot]) -> list[Foot]:
    """Leave out the end of a step that was taken before the recording began."""
    contacts = [foot.contact for foot in feet]
    stances = [x.duration_s for x in contacts if x.complete and x.duration_s < STANDING_S]
    shortest_s = TAIL_SHARE * statistics.median(stances) if stances else 0
    return [x for x in feet if x.contact.landed or x.contact.duration_s >= shortest_s]


def _without_closing(steps: list[Step]) -> list[Step]:
    lengths = [step.length_mm for step in steps if step.length_mm is not None]
    least_mm = CLOSING_SHARE * statistics.median(lengths) if lengths else 0
    return [
        replace(step, length_mm=None)
        if (later is None or later.step_s is None)
        and (not step.footfall.lifted or step.footfall.duration_s >= STANDING_S)
        and (step.length_mm or 0) < least_mm
        else step
        for step, later in itertools.zip_longest(steps, steps[1:])
    ]


def _is_walked(feet: list[Foot], index: int, weight: float) -> bool:
    foot, neighbours = feet[index].contact, feet[max(0, index - 1) : index + 2]
    together = sum(abs(x.contact.start_s - foot.start_s) < TOGETHER_S for x in neighbours)
    stands_by = [
        x.contact for x in feet[max(0, index - NEAR) : index] if x.slot != feet[index].slot
    ]
    together += any(_takes_weight_with(x, foot, weight) for x in stands_by)
    beside_a_stand = any(x.end_s >= foot.end_s and x.duration_s >= STANDING_S for x in stands_by)
    unweighed = (foot.is_cut or not foot.lifted) and not beside_a_stand
    borne = foot.load.max() >= LEAST_BORNE * weight or unweighed
    return foot.landed and together == 1 and bool(borne)


def _takes_weight_with(other: Contact, foot: Contact, weight: float) -> bool:
    """Whether the other foot lands too, though a smudge under it hid its flight."""
    at = foot.frames.start - other.frames.start
    span = round(TOGETHER_S * len(foot.load) / foot.duration_s) + 1
    before, after = other.load[max(at - span, 0) : at], other.load[at : at + span]
    return bool(at > span and len(after) and before.max() < UNBORNE * weight < after.max() / 2)


def _links(walk: list[Foot]) -> list[bool]:
    """Whether each is the next step of the same walk as the one before. Two falses follow."""
    times = [0.0, *(b.contact.start_s - a.contact.start_s for a, b in itertools.pairwise(walk))]
    linked = [index > 0 and _leads_to(walk[index - 1], x) for index, x in enumerate(walk)]
    usual_s = statistics.median(itertools.compress(times, linked)) if any(linked) else 0
    return [x and t <= PAUSE * usual_s for x, t in zip(linked, times, strict=False)] + [False] * 2


def _leads_to(first: Foot, second: Foot) -> bool:
    earlier, later = first.contact, second.contact
    if first.slot == second.slot or (not earlier.lifted and earlier.end_s < later.start_s):
        return False
    elapsed_s, one, other = later.start_s - earlier.start_s, earlier.pose, later.pose
    if one and other and TURNING_DEG < abs(turn(one.heading_deg, other.heading_deg)) < 150:
        return False
    if earlier.end_s < later.start_s - LONGEST_STEP_S / 4:  # it left the mat, and this came back
        return False
    if earlier.duration_s < STANDING_S:
        return elapsed_s <= LONGEST_STEP_S
    facing = facing_deg([earlier, later])
    ahead_mm = abs(offset(one.center_mm, facing or 0, other.center_mm)[0]) if one and other else 0
    moves_on = ahead_mm >= STEP_MM / 2 or (earlier.lifted and earlier.end_s < later.end_s)
    return elapsed_s <= SLOWEST_STEP_S and moves_on


def _course(walk: list[Foot], linked: list[bool], index: int) -> float | None:
    """The line of progression: the direction of the nearest stride that takes in this footfall."""
    for middle in (index, index - 1, index + 1):
        if 0 < middle < len(walk) - 1 and linked[middle] and linked[middle + 1]:
            feet = [foot.contact for foot in walk[middle - 1 : middle + 2]]
            places = _places(feet[0], feet[2])
            if places and math.dist(*places) >= LEAST_STRIDE_MM:
                course, facing = bearing(*places), facing_deg(feet[1:])
                # Walking backwards keeps the line; walking sideways has no use for it.
                askew = 0 if facing is None else abs(turn(course, facing))
                return course if askew < 60 else course + 180 if askew > 120 else None
    return None


def _places(*feet: Contact) -> list[Point]:
    """Like points of each: the heels, or the balls of a walk on the toes."""
    poses = [foot.pose for foot in feet if foot.pose]
    if len(poses) == len(feet):
        facing = facing_deg(list(feet)) or 0.0
        return [
            moved(x.center_mm, facing + _between_axes(facing, x.heading_deg), -HEEL * x.length_mm)
            for x in poses
        ]
    on_toes = not poses and not any(foot.overhangs or not foot.lifted for foot in feet)
    return [foot.ground_mm for foot in feet] if on_toes else []
