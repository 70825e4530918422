"""Measures of standing. Each says what it needs of the account, and raises `Unmet` without it."""

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import scipy

from somascope_matti.analysis.account import Account, Need, Unmet
from somascope_matti.analysis.doubt import EVENED_ERROR, Unread, check_movement, trusted, unread_in
from somascope_matti.analysis.evening import Evened, by_weight, evened
from somascope_matti.analysis.footfalls import Contact
from somascope_matti.analysis.sway import Sway, measure_sway
from somascope_matti.feet.loads import CLEAR_MM
from somascope_matti.sensor.grid import edge_distance_mm, moved, turn
from somascope_shared.arrays import Floats, Indices

STANDING_S = 2.0  # a foot that is down for longer is not taking an ordinary step
LEAST_SINGLE_LEG_S = 0.8  # the other foot swings through an ordinary step in less
SLOWEST_SWING_S, STEP_MM = 2.5, 90.0  # a foot that lands so soon, and so far on, took a slow step
ALONE_SHARE = 0.7  # of the load on two feet: with less, the other foot is on the floor
SETTLING_S = 1.0  # left out after a landing and before a lifting, while weight is on the move
LEAST_SWAY_S, LEAST_SWAY_HZ = 3.0, 8.0
LEAN_SMOOTHING_S = 0.2
LIFTED_SHARE = 0.2  # of what a foot bears at its heavier times in the same stand

NEVER_ON_BOTH = f"The subject never stood on both feet for {STANDING_S:g} s."
NEVER_ON_ONE = "The subject never stood on one foot alone."
NEVER_STILL = (
    f"Sway needs {LEAST_SWAY_S:g} s of settled standing with the feet in place, "
    f"at {LEAST_SWAY_HZ:g} frames a second or more."
)


@dataclass(frozen=True)
class Limits:
    """How far the centre of pressure went from where it began."""

    trace_mm: Floats
    """(n, 2): ahead and to the right."""
    foot_mm: float

    @property
    def reach_mm(self) -> tuple[float, ...]:
        """Forwards, backwards, to the left and to the right."""
        (back, left), (forward, right) = self.trace_mm.min(axis=0), self.trace_mm.max(axis=0)
        return tuple(max(float(x), 0) for x in (forward, -back, -left, right))

    @property
    def area_mm2(self) -> float:
        return float(scipy.spatial.ConvexHull(self.trace_mm, qhull_options="QJ").volume)


def two_footed(account: Account, least_s: float = STANDING_S, *more: Need) -> list[slice]:
    """The stands in which both feet, and all of each, are weighed."""
    both = account.on_feet(2, NEVER_ON_BOTH)
    needs = account.within_edges, account.feet_clear, account.well_read, account.unsmudged
    return account.periods(least_s, both, *needs, *more)


def left_weight_share(account: Account) -> float:
    """The left foot's mean share over all the time spent upright on both."""
    times, shares, spans, used = account.recording.times_s, [], [], []
    for period in two_footed(account, STANDING_S, account.sided):
        frames = _settled(account, period)
        load = account.load[frames]
        if len(load) < 2:
            continue
        # A lifted foot can leave a smudge in its place, which passes for a light touch.
        bearing = load > LIFTED_SHARE * np.quantile(load, 0.8, axis=0)
        upright, (left, right) = account.upright.holds[frames] & bearing.all(axis=1), load.T
        if upright.all():
            shares.append(_evened(account, frames, unread_in(account, np.r_[frames])).left_share)
        else:
            shares.append(left[upright] / (left + right)[upright])
        spans.append(np.gradient(times[frames])[upright])
        used.append(np.r_[frames][upright])
    if not sum(map(len, spans)):
        raise Unmet(account.upright.otherwise)
    share = float(np.average(np.hstack(shares), weights=np.hstack(spans)))
    unread = unread_in(account, np.hstack(used))
    with suppress(Unmet):
        share = _by_single_leg(account, np.hstack(used), share, unread)
    return trusted(share, unread, EVENED_ERROR)


def _by_single_leg(account: Account, frames: Indices, left: float, unread: Unread) -> float:
    """The left share in these frames, corrected by the longest stand of either foot alone."""
    alone = _settled(account, max(single_leg_stands(account), key=account.recording.seconds))
    slot = int(account.down[alone.start].argmax())
    in_place = account.down[frames, slot] == account.down[alone.start, slot]
    if not (in_place & account.unsupported.holds[frames]).all():
        return left
    own, weight = account.load[frames, slot].mean(), np.median(account.total[alone])
    share = by_weight(abs(slot - left), float(own / weight), unread.bridged_in_all)
    return abs(slot - share)


def single_leg_stands(account: Account) -> list[slice]:
    """The times on one foot with nothing else bearing weight, and not in the course of a walk."""
    holds, seen = np.zeros(len(account.down), bool), np.zeros(len(account.down), bool)
    on_both = account.total[(account.down >= 0).all(axis=1) & account.upright.holds]
    for period in account.periods(LEAST_SINGLE_LEG_S, account.on_feet(1, NEVER_ON_ONE)):
        (foot,) = account.contacts_in(period)
        holds[period] = foot.duration_s >= STANDING_S and not _is_a_swing(account, period, foot)
        if len(on_both):
            seen[period] = np.median(account.total[period]) >= ALONE_SHARE * np.median(on_both)
        else:
            seen[period] = all(edge_distance_mm(x, account.grid) > CLEAR_MM for x in foot.beside_mm)
    return account.periods(
        LEAST_SINGLE_LEG_S,
        Need(holds, NEVER_ON_ONE),
        account.unsupported,
        account.explained,
        Need(seen, "The other foot may have been on the floor, beyond the edge of the mat."),
    )


def quiet_stands(account: Account, quiet: Need, feet: tuple[int, ...] = (2, 1)) -> list[slice]:
    """The settled part of each stand on so many feet, the longest first."""
    stands, reasons = [], []
    for count in feet:
        try:
            allowed = np.zeros(len(account.down), bool)
            for period in single_leg_stands(account) if count == 1 else two_footed(account):
                allowed[period] = True
            needs = Need(allowed, NEVER_STILL), account.within_edges, account.upright, quiet
            stands += [_settled(account, x) for x in account.periods(LEAST_SWAY_S, *needs)]
        except Unmet as unmet:
            reasons += [str(unmet)] * (str(unmet) not in (NEVER_ON_BOTH, NEVER_ON_ONE))
    stands = [stand for stand in stands if _shows_sway(account, stand)]
    if not stands:
        raise Unmet([*reasons, NEVER_STILL][0])
    return sorted(stands, key=account.recording.seconds, reverse=True)


def sway_in(account: Account, frames: slice) -> Sway:
    if not _shows_sway(account, frames):
        raise Unmet(NEVER_STILL)
    sway = measure_sway(account.recording.times_s[frames], _cop_mm(account, frames))
    return replace(sway, facing_deg=facing_deg(account.contacts_in(frames)))


def romberg(account: Account, quiet: Need, eyes_closed_s: float | None) -> tuple[Sway, Sway]:
    """Sway with the eyes open and then closed.

    Unless the time of closing is given, these are two separate stands, or the halves of one.
    """
    recording, (longest, *others) = account.recording, quiet_stands(account, quiet, (2,))
    if eyes_closed_s is None:
        if others and recording.seconds(others[0]) > recording.seconds(longest) / 2:
            eyes_closed_s = recording.span_s(max(longest, others[0], key=lambda x: x.start))[0]
        else:
            eyes_closed_s = sum(recording.span_s(longest)) / 2
    split, halves = recording.between(0, eyes_closed_s).stop, []
    for start, stop in ((0, split), (split, len(account.down))):
        parts = (slice(max(x.start, start), min(x.stop, stop)) for x in (longest, *others))
        halves.append(max(parts, key=lambda part: part.stop - part.start))
    if not all(_shows_sway(account, half) for half in halves):
        raise Unmet(f"{NEVER_STILL} It needs that both before and after the eyes close.")
    return sway_in(account, halves[0]), sway_in(account, halves[1])


def limits_of_stability(account: Account) -> Limits:
    stands = two_footed(account, LEAST_SWAY_S, account.upright, account.unsupported, account.sided)
    frames = _settled(account, max(stands, key=account.recording.seconds))
    feet, times = account.contacts_in(frames), account.recording.times_s[frames]
    facing = facing_deg(feet)
    if facing is None or len(times) < 10:
        raise Unmet("It needs a whole foot to be seen, to tell which way the subject faces.")
    width = max(1, round(LEAN_SMOOTHING_S / account.recording.interval_s))
    trace = scipy.ndimage.uniform_filter1d(_cop_mm(account, frames), width, axis=0)
    trace -= np.median(trace[times <= times[0] + SETTLING_S / 2], axis=0)
    axes = np.transpose([moved((0, 0), facing, 1), moved((0, 0), facing, 0, 1)])
    return Limits(trace @ axes, max(foot.pose.length_mm for foot in feet if foot.pose))


def facing_deg(feet: list[Contact]) -> float | None:
    """Between the feet's headings. A smooth sole may be read backwards: the sharper leads."""
    poses = sorted((x.pose for x in feet if x.pose), key=lambda pose: pose.heading_error_deg)
    if not poses:
        return None
    between = turn(poses[0].heading_deg, poses[-1].heading_deg)
    return poses[0].heading_deg + ((between + 90) % 180 - 90) / 2


def _cop_mm(account: Account, frames: slice) -> Floats:
    unread = unread_in(account, np.r_[frames])
    check_movement(unread)
    return _evened(account, frames, unread).cop_mm


def _evened(account: Account, frames: slice, unread: Unread) -> Evened:
    facing, seconds = facing_deg(account.contacts_in(frames)), account.recording.seconds(frames)
    aided = account.load_of("aid", "hand")[frames]
    return evened(account.samples(frames), facing, seconds, aided, unread.bridged_in_all)


def _shows_sway(account: Account, frames: slice) -> bool:
    times = account.recording.times_s[frames]
    span = float(np.ptp(times)) if len(times) else 0
    return span >= LEAST_SWAY_S and len(times) >= LEAST_SWAY_HZ * span


def _settled(account: Account, period: slice) -> slice:
    """The frames, without the transfers of weight at either end."""
    recording, feet = account.recording, account.contacts_in(period)
    (start_s, end_s), times = recording.span_s(period), recording.times_s
    trim = min(SETTLING_S, (end_s - start_s) / 4)
    opens = start_s < times[period.start] or any(foot.landed for foot in feet)
    closes = end_s > times[period.stop - 1] or any(foot.lifted for foot in feet)
    return recording.between(start_s + trim * opens, end_s - trim * closes + 1e-9)


def _is_a_swing(account: Account, period: slice, foot: Contact) -> bool:
    """Whether the other foot is on its way to a new place, or onto or off the mat."""
    if account.recording.seconds(period) > SLOWEST_SWING_S:
        return False
    slot = int(account.down[period.start, 0] >= 0)
    around = account.down[[max(period.start - 1, 0), min(period.stop, len(account.down) - 1)], slot]
    ends = [account.feet[index].contact for index in around if index >= 0]
    for old, new in itertools.pairwise(ends):
        bear = min(old.load.max(), new.load.max()) > 0.3 * account.weight
        places = (
            x.pose.center_mm if old.pose and new.pose and x.pose else x.center_mm for x in ends
        )
        return bool(bear and math.dist(*places) > STEP_MM)
    stepping_on = foot.landed and foot.frames.start >= period.start
    return stepping_on or (foot.lifted and foot.frames.stop <= period.stop)
