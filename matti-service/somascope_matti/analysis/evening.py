"""A stand's weight share and centre of pressure, on a mat that reads some places high.

Uneven sensors and dead lines scale the load by unknown factors. But sway moves weight from foot to
foot and from heel to toe while the total stays the same. If the total that is read rises as the
weight moves left, the left foot is being over-read by that slope, and likewise for the toes.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from somascope_matti.feet import loads
from somascope_matti.sensor.grid import moved
from somascope_shared.arrays import Floats

SWAY_HZ = (0.05, 1.5)  # slower than this, sensors creep
LEAST_TERMS = 10
FOOT_MM = 150.0  # from a heel to its ball
# Of the log of two factors' ratio, left to right and then ball to heel: its spread on worn mats,
# and how well a slope shows it.
USUAL_BIAS, LEAST_DOUBT = np.array([0.09, 0.18]), 0.04
BRIDGED_BIAS = np.array([0.5, 1.0])  # the further spread, if all of a foot's load were bridged
ALONE_DOUBT = 0.06  # of the log of a foot's load alone, which a rail or a slow sensor changes too
STEEPEST = 3.5  # times the usual. A steeper slope has another cause, such as a hand on a rail


class Evened(NamedTuple):
    left_share: Floats
    cop_mm: Floats


def evened(
    samples: Floats,
    facing_deg: float | None,
    duration_s: float,
    aided: Floats | float = 0.0,
    bridged: float = 0.0,
) -> Evened:
    """From (n, 2, loads.COLUMNS), left foot first. One of the two may be in the air throughout.

    `aided` is the load on aids and hands, and `bridged` the share of a foot's on dead lines.
    """
    samples = samples.astype(float)
    load, cop_mm = samples[..., loads.LOAD], samples[..., loads.COP]
    ahead = np.array((0, 0) if facing_deg is None else moved((0, 0), facing_deg, 1))
    leans = (cop_mm - cop_mm.mean(axis=0)) @ ahead / FOOT_MM
    total = np.maximum(load.sum(axis=1), 1e-9)
    lean = leans @ load.mean(axis=0) / total.mean()
    series = np.array([load[:, 0] / total, lean, aided / total, np.log(total)])
    left, toes = _biases(series, duration_s, np.hypot(USUAL_BIAS, BRIDGED_BIAS * bridged))
    load = load * np.exp(-toes * leans - (left, 0))
    # A gain that rises along a foot draws its centre of pressure by the load's variance.
    cop_mm = cop_mm - toes / FOOT_MM * samples[..., loads.SPREAD, None] ** 2 * ahead
    shares = load / np.maximum(load.sum(axis=1, keepdims=True), 1e-9)
    return Evened(shares[:, 0], (shares[..., None] * cop_mm).sum(axis=1))


def by_weight(share: float, of_alone: float, bridged: float) -> float:
    """A foot's share, drawn towards its load as a part of what it read when it stood alone.

    The foot's own bias cancels in that part, which is trusted as far as dead lines call for it.
    """
    spread = BRIDGED_BIAS[0] * bridged
    trust = spread**2 / (spread**2 + ALONE_DOUBT**2)
    likely = abs(of_alone - share) <= STEEPEST * spread * share * (1 - share)
    return float(share + trust * likely * (of_alone - share))


def _biases(series: Floats, duration_s: float, spreads: Floats) -> list[float]:
    """From the left share, the lean, the aids' load and the log of the feet's total."""
    terms = scipy.fft.dct(series, norm="ortho")
    half = series.shape[1] // 2
    low, high = (min(math.ceil(2 * duration_s * hertz), half) for hertz in SWAY_HZ)
    if high - low < LEAST_TERMS:
        return [0.0, 0.0]
    return [
        _slope(terms[order, low:high], terms[order, half:], usual)
        for order, usual in zip(([0, 3, 1, 2], [1, 3, 0, 2]), spreads, strict=True)
    ]


def _slope(sway: Floats, jitter: Floats, usual: float) -> float:
    """Of the second row on the first, with the rest held, shrunk as far as it is in doubt."""
    held = np.linalg.lstsq(sway[2:].T, sway[:2].T)[0].T
    sway, jitter = (part[:2] - held @ part[2:] for part in (sway, jitter))
    # The same noise is in both, and would pass for a slope.
    noise = jitter @ jitter[0] * sway.shape[1] / jitter.shape[1]
    shifted, together = sway @ sway[0] - noise
    if shifted <= max(noise[0], 1e-12):
        return 0.0
    slope = together / shifted
    misses = (sway[1] - slope * sway[0]) ** 2
    variance = sway[0] ** 2 @ np.maximum(misses, misses.mean()) / shifted**2 + LEAST_DOUBT**2
    trust = usual**2 / (usual**2 + variance)
    return float(trust * slope) if abs(slope) <= STEEPEST * usual else 0.0
