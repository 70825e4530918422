"""How far the skin of a face that did not change may seem to move between two scans."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import ndtri

from somascope_face3d.change.anatomy import Anatomy
from somascope_face3d.change.difference import Difference, deviation
from somascope_face3d.change.registration import leverage
from somascope_face3d.change.skin import Skin
from somascope_shared.arrays import Floats, Mask

# The section `face3d.change` of the benchmarks shows how these hold.
DEVIATIONS = 4.5  # a scanner's errors fall in some hundreds of spots, and none may pass by chance
LEAST_LIMIT_MM = 0.3  # no scanner repeats itself much better, whatever one pair suggests
ROUGHNESS_SHARE = 0.45  # of the local scatter, which survives smoothing where errors are shared
# Broad deviation beyond a studio scanner's is the face's own, from day to day, and greatest at the
# lips. Now and then a face rests far beyond its limit, so up to a further margin a patch's shape
# must tell as well.
SCANNERS_DEVIATION_MM, DAILY_DEVIATIONS, LIPS_DEVIATIONS = 0.11, 2.4, 2.0
DOUBTFUL_DEVIATIONS, MOST_DOUBTFUL_MM = 15.0, 2.5
MOST_DAILY_MM = 0.6  # a face that differs by more than this all over has changed all over
BLINK_MM, BLINK_REACH_MM = 3.0, 8.0  # how far lids move, and how that dies away in the skin
MOVED_LIDS_MM, SQUINT_REACH_MM = 1.2, 32.0
QUIET_SHARE = 0.3  # of the face, at least, is taken not to have changed
UNUSUAL = 3.3  # deviations
MARGIN_MM, MARGIN_SHARE = 6.0, 0.1  # around what is unusual, and more by this share of its width


@dataclass(frozen=True)
class Limits:
    usual_mm: float
    """The limit of detection on smooth, stable skin."""
    cells_mm: Floats
    """That of each cell: higher where the scans are rough, far from the stable skin, around lids
    that moved, and at the lips."""
    certain_mm: Floats
    """The distance beyond which a patch is a change, whatever its shape."""
    by_lids: Mask
    """The skin that a squint or a stare would move, if the lids were seen to."""
    daily_mm: float
    """The deviation of the face itself; 0 within one sitting."""
    still: Mask
    """The skin that shows no sign of a change, and so shows how large the errors are."""


def find_limits(
    difference: Difference, skin: Skin, anatomy: Anatomy, stable: Mask, anchor: Mask | None
) -> Limits:
    """`stable` is what the scans were registered on, and `anchor` any skin known to be still."""
    cells = anatomy.bare & difference.measured
    still = _still(np.abs(difference.even_mm), cells, skin, anchor)
    even, broad = (deviation(d[still]) for d in (difference.even_mm, difference.broad_mm))
    daily = np.sqrt(max(broad**2 - SCANNERS_DEVIATION_MM**2, 0))
    scanner = np.sqrt(max(even**2 - daily**2, 0))
    daily = min(daily, np.hypot(MOST_DAILY_MM, difference.noise_mm))
    usual_mm = max(np.hypot(DEVIATIONS * scanner, DAILY_DEVIATIONS * daily), LEAST_LIMIT_MM)
    rough = np.maximum(difference.roughness_mm - np.median(difference.roughness_mm[still]), 0)
    lids_mm, from_eyes_mm = _lids_mm(difference), skin.chart.distance_mm(anatomy.eyes)
    errors = (
        usual_mm + LIPS_DEVIATIONS * daily * anatomy.lips,
        DEVIATIONS * ROUGHNESS_SHARE * rough,
        DEVIATIONS * np.hypot(scanner, daily) * leverage(skin, stable),
        (BLINK_MM if lids_mm is None else lids_mm) * np.exp(-from_eyes_mm / BLINK_REACH_MM),
    )
    cells_mm = np.sqrt(sum(error**2 for error in errors))
    doubtful_mm = min(DOUBTFUL_DEVIATIONS * daily, MOST_DOUBTFUL_MM) * (1 + anatomy.lips)
    by_lids = (from_eyes_mm < SQUINT_REACH_MM) & ((lids_mm or 0) > MOVED_LIDS_MM)
    return Limits(float(usual_mm), cells_mm, cells_mm + doubtful_mm, by_lids, daily, still)


def _still(sizes_mm: Floats, cells: Mask, skin: Skin, anchor: Mask | None) -> Mask:
    """The cells that are clear of anything unusual. They and their deviation settle each other."""
    if anchor is None:
        still = cells & (sizes_mm <= np.quantile(sizes_mm[cells], QUIET_SHARE))
        usual = float(sizes_mm[still].max() / ndtri(0.5 + QUIET_SHARE / 2))
    else:
        still, usual = anchor, deviation(sizes_mm[anchor])
    fewest = still.sum() / 2
    for _ in range(3):
        over = sizes_mm > max(UNUSUAL * usual, LEAST_LIMIT_MM / 2)
        unusual = ndimage.binary_erosion(over) & cells
        margin_mm = MARGIN_MM + MARGIN_SHARE * np.sqrt(skin.areas_mm2[unusual].sum())
        clear = cells & (skin.chart.distance_mm(unusual) > margin_mm)
        if clear.sum() < fewest:
            break
        still, usual = clear, deviation(sizes_mm[clear])
    return still


def _lids_mm(difference: Difference) -> float | None:
    """How far the lids moved, which pull the skin around them along; None if a scan lacks them."""
    gaps_mm = difference.eyes_mm[np.isfinite(difference.eyes_mm)]
    seen = len(gaps_mm) > len(difference.eyes_mm) / 2
    return min(1.5 * float(np.quantile(np.abs(gaps_mm), 0.95)), BLINK_MM) if seen else None
