"""Measures of standing: how weight is shared, sway, time on one leg, and jumps."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from somascope_matti.analysis.footfalls import Footfall
from somascope_matti.analysis.recording import Recording
from somascope_matti.analysis.sway import Sway, measure_sway
from somascope_matti.analysis.weight import left_shares
from somascope_shared.arrays import Floats

STANDING_S = 2.0  # a foot that is down for longer is not taking a step
LEAST_SINGLE_LEG_S = 0.8  # the other foot swings through a step in less
SETTLING_S = 1.0  # left out after a landing and before a lifting, while weight is on the move
LEAST_SWAY_S, LEAST_SWAY_HZ = 3.0, 8.0
FLIGHT_S = (0.1, 1.0)  # a centimetre to over a metre
TOGETHER_S = 0.12  # two feet that land within this time land together
GRAVITY_MM_S2 = 9807.0


@dataclass(frozen=True)
class Phase:
    """A time in which no foot lands or lifts."""

    start_s: float
    end_s: float
    feet: tuple[Footfall, ...]

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    def settled(self, times: Floats) -> slice:
        """The frames, without the transfers of weight at either end."""
        first = max(foot.frames.start for foot in self.feet)
        last = min(foot.frames.stop for foot in self.feet)
        trim = min(SETTLING_S, self.duration_s / 4)
        opens = any(foot.landed or foot.start_s < self.start_s for foot in self.feet)
        closes = any(foot.lifted or foot.end_s > self.end_s for foot in self.feet)
        window = [self.start_s + trim * opens, self.end_s - trim * closes + 1e-9]
        return slice(*np.searchsorted(times, window).clip(first, last).tolist())


@dataclass(frozen=True)
class Jump:
    takeoff_s: float
    flight_s: float

    @property
    def height_mm(self) -> float:
        return GRAVITY_MM_S2 * self.flight_s**2 / 8


def find_phases(footfalls: list[Footfall]) -> list[Phase]:
    events = sorted(
        (t, lifts, index)
        for index, foot in enumerate(footfalls)
        for t, lifts in ((foot.start_s, False), (foot.end_s, True))
    )
    down: set[int] = set()
    phases = []
    for (t, _, index), (until, _, _) in itertools.pairwise(events):
        down ^= {index}
        if until > t:
            phases.append(Phase(t, until, tuple(footfalls[i] for i in sorted(down))))
    return phases


def left_weight_share(phases: list[Phase], times: Floats) -> float | None:
    """The left foot's mean share over all the time spent standing on both."""
    shares, spans = [], []
    for phase in phases:
        feet = sorted(phase.feet, key=lambda foot: foot.side)
        if phase.duration_s < STANDING_S or [foot.side for foot in feet] != ["left", "right"]:
            continue
        frames = phase.settled(times)
        if frames.stop - frames.start > 1:
            left, right = loads = [foot.load[foot.within(frames)] for foot in feet]
            leans = [foot.lean_mm[foot.within(frames)] for foot in feet]
            lean_mm = np.average(leans, axis=0, weights=np.mean(loads, axis=1) + 1e-9)
            shares.append(left_shares(left, right, lean_mm, float(np.ptp(times[frames]))))
            spans.append(np.gradient(times[frames]))
    return float(np.average(np.hstack(shares), weights=np.hstack(spans))) if shares else None


def quiet_sway(phases: list[Phase], times: Floats) -> Sway | None:
    """Sway over the longest stand, on two feet or on one."""
    stands = [phase for phase in phases if len(phase.feet) in (1, 2)]
    if not stands:
        return None
    stand = max(stands, key=lambda phase: phase.duration_s)
    frames = stand.settled(times)
    span = float(np.ptp(times[frames])) if frames.stop > frames.start else 0
    if span < LEAST_SWAY_S or frames.stop - frames.start < LEAST_SWAY_HZ * span:
        return None
    loads = np.array([foot.load[foot.within(frames)] for foot in stand.feet])[..., None] + 1e-9
    centers = np.array([foot.cop_mm[foot.within(frames)] for foot in stand.feet])
    return measure_sway(times[frames], (loads * centers).sum(axis=0) / loads.sum(axis=0))


def single_leg_stands(phases: list[Phase]) -> list[Phase]:
    return [
        phase
        for phase in phases
        if len(phase.feet) == 1
        and phase.duration_s >= LEAST_SINGLE_LEG_S
        and phase.feet[0].duration_s >= STANDING_S
    ]


def find_jumps(phases: list[Phase], recording: Recording) -> Iterator[Jump]:
    """Flights that begin or end on both feet, and hops. A runner's flights are neither."""
    gaps_s = recording.times_s[[stretch.start for stretch in recording.stretches()]]
    for index, flight in enumerate(phases):
        if flight.feet or not FLIGHT_S[0] <= flight.duration_s <= FLIGHT_S[1]:
            continue
        if ((flight.start_s < gaps_s) & (gaps_s <= flight.end_s)).any():
            continue
        nearby = phases[max(0, index - 2) : index + 3]
        before = [p for p in nearby if 0 <= flight.start_s - p.end_s <= TOGETHER_S]
        after = [p for p in nearby if 0 <= p.start_s - flight.end_s <= TOGETHER_S]
        on_both = any(len(phase.feet) > 1 for phase in before + after)
        if on_both or before[-1].feet[0].side == after[0].feet[0].side:
            yield Jump(flight.start_s, flight.duration_s)
