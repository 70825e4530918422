"""Naming the contacts that the method did not take for feet, by their size and their company."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from somascope_matti.analysis.footfalls import FAINT_FLICKER_S, FAINT_SHARE, SLIDE_MM, Contact
from somascope_matti.analysis.hidden import BRIGHTEST
from somascope_matti.analysis.recording import quantile
from somascope_matti.analysis.visits import LIGHT_SHARE
from somascope_matti.feet import loads
from somascope_matti.feet.finding import HAND_MM
from somascope_matti.sensor.grid import FULL_SCALE, Point

TOUCH_SHARE, BRIEF_S = 0.018, 0.12  # of body weight; and how long a faint touch must last
FRINGE_MM, FRINGE_SHARE = 25.0, 0.12  # beyond a foot's outline, and beside its load: a toe
TIP_SHARE = 0.55  # of body weight: what is as small but bears more is the ball of a foot
TIP_PEAK = 0.3  # beside the peak under the feet: what is as small but fainter is a resting heel
ONE_CELL_MM = 5.0  # the tip of an aid spills onto its neighbours
HANDOVER_FRAMES, HANDOVER_MM = 3, 70.0
HEEL_TO_BALL_MM = 215.0
WIDEST_FOOT_MM = 115.0  # the spread of a load that is all at the heel and the toes
SMUDGE_SPREAD_MM = 48.0  # a steady spot that is smaller than this is no resting foot


class Timeline:
    """Contacts, to be looked up by time."""

    def __init__(self, contacts: Sequence[Contact]) -> None:
        self._contacts = contacts
        self._starts, self._ends = (
            np.array([(x.start_s, x.end_s) for x in contacts]).reshape(-1, 2).T
        )

    def during(self, contact: Contact) -> list[Contact]:
        found = np.flatnonzero((self._starts < contact.end_s) & (self._ends > contact.start_s))
        return [self._contacts[index] for index in found.tolist()]


def is_fringe(stray: Contact, feet: Timeline) -> bool:
    """Whether it is a scrap of a foot that the foot's outline missed."""
    return any(
        foot.pose is not None
        and loads.covers(foot.pose, stray.center_mm, FRINGE_MM)
        and stray.typical[loads.LOAD] < FRINGE_SHARE * foot.typical[loads.LOAD]
        for foot in feet.during(stray)
    )


def is_hand(stray: Contact, hands: Sequence[tuple[int, Point]], looks: float) -> bool:
    """Whether the method called it one in a third of the `looks` that it had."""
    start, stop = stray.frames.start, stray.frames.stop
    seen = (start <= i < stop and math.dist(at, stray.center_mm) < HAND_MM for i, at in hands)
    return sum(seen) >= looks / 3


def is_tip(stray: Contact, foot_peak: float, weight: float) -> bool:
    """A tip at the edge may be all that is on the mat of a foot."""
    small = stray.typical[loads.SPREAD] <= loads.TIP_SPREAD_MM
    sharp = stray.typical[loads.PEAK] >= TIP_PEAK * foot_peak
    return small and sharp and stray.typical[loads.LOAD] < TIP_SHARE * weight and not stray.is_cut


def is_noise(stray: Contact, weight: float) -> bool:
    """Whether it is faint and brief, or one cell that is stuck at the top of its range."""
    alone = _is_steady(stray) and stray.typical[loads.SPREAD] < ONE_CELL_MM
    stuck = alone and stray.samples[:, loads.PEAK].min() > 0.97 * FULL_SCALE
    brief = stray.duration_s < BRIEF_S and stray.typical[loads.LOAD] < FAINT_SHARE * weight
    return bool(stuck or brief)


def is_smudge(stray: Contact, weight: float) -> bool:
    """Whether it is too light to be a touch, or small, dim and there unchanged throughout."""
    if quantile(stray.load, 0.75) < TOUCH_SHARE * weight:
        return quantile(stray.load, 0.95) < LIGHT_SHARE * weight  # or a foot has left a smudge
    jitter = np.diff(stray.load).var() / 2
    steady = _is_steady(stray) and stray.load.var() < 3 * jitter + (0.02 * stray.load.mean()) ** 2
    small = stray.typical[loads.SPREAD] < SMUDGE_SPREAD_MM
    dim = stray.typical[loads.PEAK] <= BRIGHTEST and stray.typical[loads.LOAD] < 0.25 * weight
    return steady and small and dim and not stray.is_cut and stray.pose is None


def may_be_partner(smudge: Contact, feet: list[Contact], weight: float) -> bool:
    """Whether it lies just where the other foot would, beside the only one that was ever seen."""
    sides = {foot.side for foot in feet if foot.load.max() > LIGHT_SHARE * weight}
    places = (place for foot in feet for place in foot.beside_mm)
    near = any(math.dist(place, smudge.center_mm) < HEEL_TO_BALL_MM / 2 for place in places)
    return len(sides) == 1 and near and smudge.typical[loads.LOAD] >= TOUCH_SHARE * weight


def may_be_a_foot(stray: Contact) -> bool:
    return stray.typical[loads.SPREAD] <= WIDEST_FOOT_MM


def mended(contacts: list[Contact]) -> list[Contact]:
    """With a load that only passed from one outline to another, or out of one, made one again."""
    done: list[Contact] = []
    going: list[list[Contact]] = []
    for new in sorted(contacts, key=lambda contact: contact.start_s):
        over = [parts for parts in going if parts[-1].end_s < new.start_s - FAINT_FLICKER_S]
        going = [parts for parts in going if parts[-1].end_s >= new.start_s - FAINT_FLICKER_S]
        done += map(as_one, over)
        parts = next((parts for parts in going if _continues(parts[-1], new)), None)
        if parts is None:
            going.append([new])
        else:
            parts.append(new)
    return done + list(map(as_one, going))


def is_same_place(old: Contact, new: Contact) -> bool:
    apart_mm = math.dist(old.center_mm, new.center_mm)
    if old.pose and new.pose:
        return min(apart_mm, math.dist(old.pose.center_mm, new.pose.center_mm)) < SLIDE_MM
    return apart_mm < HEEL_TO_BALL_MM / 2


def is_one_foot(old: Contact, new: Contact) -> bool:
    """In one place, or the heel and then the ball of a foot that was never seen whole."""
    rolls = old.pose is new.pose is None and old.overlap_s(new) > 0
    return is_same_place(old, new) or (
        rolls and math.dist(old.center_mm, new.center_mm) < HEEL_TO_BALL_MM
    )


def _continues(old: Contact, new: Contact) -> bool:
    if not -1 <= old.frames.stop - new.frames.start <= HANDOVER_FRAMES or not new.landed:
        return False
    if old.pose and new.pose and not is_same_place(old, new):
        return False  # a shuffled step
    handed = old.load[-min(len(old.load), HANDOVER_FRAMES + 1) :].max(), new.load[:3].max()
    abrupt = min(handed) > 0.4 * max(handed) and new.end_s > old.end_s
    return bool(abrupt and old.lifted and math.dist(old.cop_mm[-1], new.cop_mm[0]) < HANDOVER_MM)


def joined(strays: list[Contact]) -> Iterator[Contact]:
    """With the spots that come and go together within a foot's length made one: heel and ball."""
    groups: list[list[Contact]] = []
    open_groups: list[list[Contact]] = []
    for stray in sorted(strays, key=lambda stray: (stray.start_s, -stray.duration_s)):
        since_s = stray.start_s - FAINT_FLICKER_S
        open_groups = [x for x in open_groups if max(y.end_s for y in x) > since_s]
        group = next((x for x in open_groups if _goes_with(stray, x)), None)
        if group is None:
            groups.append(group := [])
            open_groups.append(group)
        group.append(stray)
    return map(as_one, groups)


def _goes_with(stray: Contact, group: list[Contact]) -> bool:
    near = all(math.dist(x.center_mm, stray.center_mm) < HEEL_TO_BALL_MM for x in group[-8:])
    alike = any(_is_steady(x) == _is_steady(stray) or _is_faint(x, stray) for x in group[-8:])
    return near and alike


def _is_steady(stray: Contact) -> bool:
    return not (stray.landed or stray.lifted)


def _is_faint(one: Contact, other: Contact) -> bool:
    return max(one.typical[loads.PEAK], other.typical[loads.PEAK]) < 20


def as_one(parts: list[Contact]) -> Contact:
    if len(parts) == 1:
        return parts[0]
    first, last = parts[0], max(parts, key=lambda part: part.end_s)
    frames = slice(first.frames.start, last.frames.stop)
    sums = np.zeros((frames.stop - frames.start, loads.COLUMNS))
    for part in parts:
        rows = sums[part.frames.start - frames.start :][: len(part.load)]
        own = part.samples.astype(float)
        own[:, loads.SPREAD] = own[:, loads.SPREAD] ** 2 + (own[:, loads.COP] ** 2).sum(axis=1)
        own[:, 1 : loads.COUNTS] *= part.load[:, None]
        rows[:, : loads.PEAK] += own[:, : loads.PEAK]
        rows[:, loads.PEAK] = np.maximum(rows[:, loads.PEAK], own[:, loads.PEAK])
    sums[:, 1 : loads.COUNTS] /= np.maximum(sums[:, :1], 1e-12)
    squares = sums[:, loads.SPREAD] - (sums[:, loads.COP] ** 2).sum(axis=1)
    sums[:, loads.SPREAD] = np.sqrt(squares.clip(0))
    best = max(parts, key=lambda part: (part.pose is not None, part.certainty * part.load.sum()))
    return replace(
        best,
        start_s=first.start_s,
        end_s=last.end_s,
        frames=frames,
        samples=sums,
        landed=first.landed,
        lifted=last.lifted,
    )
