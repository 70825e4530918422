"""Movements that are counted: rising from a chair, raising the heels, and jumping."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from somascope_matti.analysis.account import Account, Need
from somascope_matti.analysis.balance import STANDING_S
from somascope_matti.analysis.doubt import BRIDGING_ERROR, trusted, unread_in
from somascope_matti.analysis.recording import runs
from somascope_matti.feet import loads
from somascope_matti.tracking.events import FLIGHT_S, HEELS_DOWN, HEELS_UP, HELD_S, SEATED, STANDING
from somascope_shared.arrays import Mask

ONSET = 0.1  # of the way from the seated load to the standing one
TOGETHER_S = 0.12  # two feet that land within this time land together
PUSH_S = 0.25  # before a flight, the feet bear the whole weight at some moment in this time
AIRBORNE_SHARE = 0.04  # of body weight: a smudge under a foot reads less
STEEP = 0.1  # of the load, from one frame to the next: with less, its end cannot be foreseen
GRAVITY_MM_S2 = 9807.0


@dataclass(frozen=True)
class Jump:
    takeoff_s: float
    flight_s: float

    @property
    def height_mm(self) -> float:
        return GRAVITY_MM_S2 * self.flight_s**2 / 8


def find_rises(account: Account) -> Iterator[slice]:
    """From when the load on two planted feet leaves its seated level until they bear it all."""
    share, both = account.total / max(account.weight, 1e-9), (account.down >= 0).all(axis=1)
    for seated, standing in _changes(account, both & (share < SEATED), share > STANDING):
        level = np.median(share[seated])
        resting = share[seated.start : standing.start] <= level + ONSET * (1 - level)
        onset = seated.start + int(np.flatnonzero(resting)[-1])
        risen = standing.start + int(np.argmax(share[standing] >= 1 - ONSET * (1 - level)))
        if (account.down[onset] == account.down[risen]).all():
            yield slice(onset, risen + 1)


def find_heel_raises(account: Account) -> Iterator[slice]:
    """The times on the toes of feet that were flat, and stay where they are."""
    on_heels = (account.load * account.column(loads.ON_HEEL)).sum(axis=1)
    stands = [
        x.contact.pose is not None and x.contact.duration_s >= STANDING_S for x in account.feet
    ]
    planted = np.array([*stands, True])[account.down].all(axis=1) & account.upright.holds
    flat, raised = on_heels > HEELS_DOWN * account.total, on_heels < HEELS_UP * account.total
    for before, up in _changes(account, planted & flat, planted & raised):
        stays = np.isin(account.down[up.stop - 1], [-1, *account.down[before.stop - 1]]).all()
        leaves = all(x.lifted and x.frames.stop < up.stop + 5 for x in account.contacts_in(up))
        if stays and not leaves:
            yield up


def outside(account: Account, movements: list[slice], otherwise: str) -> Need:
    holds = np.ones(len(account.down), bool)
    for movement in movements:
        holds[movement] = False
    return Need(holds, otherwise)


def left_share_during(account: Account, movements: list[slice]) -> float:
    """The left foot's share of the impulse. Raises `Unmet` unless both feet are wholly weighed."""
    during = Need(~outside(account, movements, "").holds, "No repetition was seen.")
    both = account.on_feet(2, "The repetitions were made on one foot.")
    needs = account.within_edges, account.feet_clear, account.well_read, account.sided
    frames = np.r_[*account.periods(0, during, both, *needs)]
    left, right = account.load[frames].sum(axis=0, dtype=float)
    return trusted(float(left / (left + right)), unread_in(account, frames), BRIDGING_ERROR)


def find_jumps(account: Account) -> Iterator[Jump]:
    """Unaided flights that begin or end on both feet, and hops. A runner's flights are neither."""
    recording, down = account.recording, account.load > AIRBORNE_SHARE * account.weight
    unborne = account.load_of("aid", "hand", "unexplained") < 0.25 * account.weight
    for stretch in recording.stretches():
        for run in runs(down[stretch].sum(axis=1) == 0):
            flight = slice(stretch.start + run.start, stretch.start + run.stop)
            start_s, end_s = recording.span_s(flight)
            inside = run.start > 0 and flight.stop < stretch.stop and unborne[flight].all()
            if not inside or not FLIGHT_S[0] <= end_s - start_s <= FLIGHT_S[1]:
                continue
            push = account.total[recording.between(start_s - PUSH_S, start_s)]
            around = down[recording.between(start_s - TOGETHER_S, end_s + TOGETHER_S)]
            hop = (down[flight.start - 1] == down[flight.stop]).all()
            pushed = push.max(initial=0) > STANDING * account.weight
            if pushed and (hop or around.all(axis=1).any()):
                takeoff_s = _unloaded_s(account, flight.start - 1, way=1)
                yield Jump(takeoff_s, _unloaded_s(account, flight.stop, way=-1) - takeoff_s)


def _unloaded_s(account: Account, frame: int, way: int) -> float:
    """When the load, which falls as time goes this `way`, reaches zero beyond this frame."""
    times, total = account.recording.times_s, account.total
    further = min(max(frame - way, 0), len(total) - 1)
    gap_s, fall = abs(times[frame + way] - times[frame]), total[further] - total[frame]
    if fall < STEEP * total[further]:
        return float(times[frame] + way * gap_s / 2)
    left_s = abs(times[further] - times[frame]) * total[frame] / fall
    return float(times[frame] + way * min(left_s, gap_s))


def _changes(account: Account, first: Mask, second: Mask) -> Iterator[tuple[slice, slice]]:
    """Each held run of the first state that the second state follows, and that run of it."""
    states = [(run, is_second) for is_second, x in enumerate((first, second)) for run in runs(x)]
    last = None
    for run, is_second in sorted(states, key=lambda state: state[0].start):
        if account.recording.seconds(run) < HELD_S:
            continue
        if is_second and last:
            yield last, run
        last = None if is_second else run
