"""What a worn mat reads where nothing presses, found even if somebody is on it throughout."""

import math
from bisect import bisect
from typing import NamedTuple

import numpy as np

from somascope_matti.analysis.hidden import (
    BRIGHTEST,
    LEAST_HIDDEN,
    SETTLED,
    under_a_rising_foot,
    under_a_swaying_foot,
)
from somascope_matti.analysis.recording import Recording
from somascope_matti.analysis.sites import MARGIN_S, may_rest
from somascope_matti.analysis.survey import Survey
from somascope_matti.analysis.visits import DOUBTFUL, Visit, carried
from somascope_matti.feet import loads
from somascope_matti.feet.candidates import Pose
from somascope_matti.sensor.grid import PITCH_MM, Point
from somascope_shared.arrays import Floats, Mask

SAMPLES, SAMPLED_CELLS, LEAST_UNCOVERED = 240, 5_000_000, 3
TOGETHER, MOST_DEVIATION = 3.0, 8.0  # times the variance that noise gives a sum; and in counts
RESTING_SPREAD = 0.17  # of a foot's length: load at heel and ball, which no one smudge spans
RESTING_COUNTS = 0.2  # of the usual sum on the mat
PARTNER_MM = 480.0
LEAST_STOOD = 40  # samples
RELIEVING = 3.5  # standard errors of a spot's fall as the feet's load rises


class Smudges(NamedTuple):
    level: Floats
    """To take off every frame."""
    suspected: list[Point]
    """Where feet stood that may hide more."""


def find_smudges(recording: Recording, survey: Survey) -> Smudges:
    """Faint, steady spots, seen while no foot covers them or told apart under one."""
    times = recording.times_s
    samples = min(SAMPLES, SAMPLED_CELLS // math.prod(survey.grid) + 1)
    chosen = range(0, len(times), len(times) // samples + 1)
    levels = np.array([survey.level(index) for index in chosen])
    spans = times[[(visit.first, visit.last) for visit in survey.visits],].reshape(-1, 2)
    plain = np.array([x.certainty >= DOUBTFUL and not x.light for x in survey.visits])
    covered, most_feet = np.zeros(levels.shape, bool), 0
    for mask, t in zip(covered, times[chosen], strict=True):
        near = np.flatnonzero((spans[:, 0] - MARGIN_S <= t) & (t <= spans[:, 1] + MARGIN_S))
        places = [place for index in near for place in survey.visits[index].places]
        mask[:] = _inside([carried(x.pose, survey.belt_mm_s, t) for x in places], mask.shape)
        most_feet = max(most_feet, int(plain[near].sum()))
    low, usual = (_uncovered(levels, covered, share) for share in (0.2, 0.5))
    on_feet = (levels * covered).sum(axis=(1, 2))
    smudges = _steady_spots(usual, np.where(covered, 0, levels - usual), on_feet)
    typical = float(np.percentile(levels.sum(axis=(1, 2)), 90))
    for visit in survey.visits:
        if may_rest(visit, times):
            smudges[_may_be_a_foot(visit, low, typical, alone=most_feet < 2)] = 0
    is_smudged, suspected = smudges.max() > LEAST_HIDDEN, list[Point]()
    for visit in survey.visits:
        stood = slice(bisect(chosen, visit.first - 1), bisect(chosen, visit.last))
        if len(visit.places) == 1 and len(on_feet[stood]) >= LEAST_STOOD and not visit.light:
            own = levels[stood] * _inside([visit.places[0].pose], smudges.shape)
            smudges = np.maximum(smudges, under_a_rising_foot(own, on_feet[stood]))
            if is_smudged:
                hidden, is_suspect = under_a_swaying_foot((own - smudges).clip(0))
                smudges += hidden
                suspected += [visit.places[0].pose.center_mm] * is_suspect
    return Smudges(smudges, suspected)


def _inside(poses: list[Pose], grid: tuple[int, ...]) -> Mask:
    return loads.claim(np.ones(grid, np.float32), loads.outlines_of(poses))[0] >= 0


def _uncovered(levels: Floats, covered: Mask, share: float) -> Floats:
    """Each cell's quantile over the frames in which no foot is on it."""
    count, ranked = (~covered).sum(axis=0), np.sort(np.where(covered, np.inf, levels), axis=0)
    values = np.take_along_axis(ranked, (share * count).astype(int)[None], axis=0)[0]
    return np.where(count >= LEAST_UNCOVERED, values, 0).astype(np.float32)


def _steady_spots(usual: Floats, deviations: Floats, on_feet: Floats) -> Floats:
    """Noise moves a smudge's cells each its own way, and a load moves them together and slowly.

    A cane too faint for that to show still bears more whenever the feet bear less.
    """
    relief = np.median(on_feet) - on_feet
    relief *= np.abs(relief) < SETTLED * np.median(on_feet)
    owners = np.full(usual.shape, -1, np.int32)
    smudges = np.zeros_like(usual)
    for number in range(loads.gather(usual, owners, 0)):
        cells = owners == number
        own = deviations[:, cells].clip(-MOST_DEVIATION, MOST_DEVIATION)
        sums = own.sum(axis=1)
        noise = min(own.var(axis=0).sum(), np.diff(sums, prepend=sums[:1]).var() / 2)
        together = sums.var() > TOGETHER * noise
        relieves = (sums - sums.mean()) @ relief > RELIEVING * sums.std() * np.linalg.norm(relief)
        if usual[cells].max() <= BRIGHTEST and not (together or relieves):
            smudges[cells] = usual[cells] + own.std(axis=0)
    return smudges


def _may_be_a_foot(visit: Visit, low: Floats, typical: float, *, alone: bool) -> Mask:
    """Where a steady load may be this foot at rest or, if none was ever seen, the other foot."""
    kept = np.zeros(low.shape, bool)
    for pose in {visit.places[0].pose, visit.places[-1].pose}:
        outlines = loads.outlines_of([pose])
        (row,) = loads.weigh(low, loads.claim(low, outlines)[0], 1, outlines, 1.0)
        spread = row[loads.SPREAD] >= RESTING_SPREAD * pose.length_mm
        if spread or row[loads.COUNTS] >= RESTING_COUNTS * typical:
            kept |= _inside([pose], low.shape)
        if alone:
            y, x = (np.indices(low.shape) + 0.5) * PITCH_MM
            kept |= np.hypot(x - pose.center_mm[0], y - pose.center_mm[1]) < PARTNER_MM
    return kept
