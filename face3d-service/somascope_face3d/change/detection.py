"""Which differences are changes: those over their limit, unless hair or a collar made them."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from somascope_face3d.change.anatomy import Anatomy
from somascope_face3d.change.difference import Difference
from somascope_face3d.change.limits import Limits
from somascope_face3d.change.resting import surprise
from somascope_face3d.change.skin import Skin
from somascope_shared.arrays import Floats, Indices, Mask

LEAST_AREA_MM2 = 40.0
TELLING, SUGGESTIVE = 5.7, 3.8  # deviations of `resting.surprise`, and twice that at the lips
SKIRT_MM = 6.0  # a change fades out below the noise, and that part holds volume too
SLOPE_SHARE = 0.45  # of its width, a broad change may run on below its limit
STRANDS_MM = 3.0  # hair leaves gaps of twice this where it happens to lie as it did
EDGE_MM, EDGE_SHARE = 5.0, 0.4  # hair leaves the scan at this share of its height; a swelling fades
LOW_SHARE = 0.2  # of a patch of hair: more that is lower than hair hangs is a swelling beside it
HAIR_SLOPE, STEEP_SHARE = 0.2, 0.2  # growth reaches the edge too, but is nowhere this steep


@dataclass(frozen=True)
class Detection:
    limits: Limits
    changed: Mask
    """The cells that are over their limit."""
    extent: Mask
    """Those, and the skirts of each change."""
    doubtful: Mask
    """Over their limit too, but in a way that the face may move from one day to the next."""
    covered: Mask
    """Where hair or a collar seems to have moved, and not the skin."""


def detect(
    difference: Difference,
    limits: Limits,
    skin: Skin,
    anatomy: Anatomy,
    swelling: Mask | None = None,
) -> Detection:
    """`swelling` is where the shape of a broad one has already been seen."""
    distance, measured = difference.even_mm, difference.measured
    covered = _hair(difference, limits, skin, anatomy)
    changed, extent, doubtful = np.zeros((3, *measured.shape), bool)
    usable = measured & ~covered
    bumps = functools.cache(lambda: surprise(difference, skin, anatomy, usable & anatomy.bare))
    certain_mm = limits.certain_mm if swelling is None else limits.certain_mm * ~swelling
    for sign in (1, -1):
        signed = sign * distance
        patches, count = ndimage.label(usable & (signed > limits.cells_mm))
        cores, collar = _sorted_out(patches, count, signed, skin, anatomy)
        found = np.isin(patches, patches[cores & (signed > certain_mm)])
        if (cores & ~found).any():
            deviations = sign * bumps() / (1 + anatomy.lips)
            found |= np.isin(patches, patches[cores & (deviations > TELLING)])
            doubtful |= np.isin(patches, patches[cores & ~found & (deviations > SUGGESTIVE)])
        lidded = ~np.isin(patches, patches[cores & ~limits.by_lids])
        doubtful |= cores & found & lidded
        cores &= found & ~lidded
        changed |= cores
        extent |= _with_skirts(cores, signed > limits.usual_mm / 4, skin, SLOPE_SHARE)
        covered |= _with_skirts(collar, signed > limits.usual_mm, skin)
    if swelling is not None and (changed & swelling).any():
        extent |= swelling
    covered &= ~changed
    return Detection(limits, changed, extent & anatomy.face & ~covered, doubtful, covered)


def _hair(difference: Difference, limits: Limits, skin: Skin, anatomy: Anatomy) -> Mask:
    """What differs unevenly all the way to the top of the scan, and the skin that it cuts off."""
    chart, sizes_mm = skin.chart, np.abs(difference.even_mm)
    over = difference.measured & (sizes_mm > (limits.cells_mm + limits.certain_mm) / 2)
    inside = ndimage.binary_fill_holes(difference.measured)
    top = over & anatomy.scalp & (chart.distance_mm(~inside) < EDGE_MM)
    if not top.any():
        return top
    patches, count = ndimage.label(chart.distance_mm(over) < STRANDS_MM)
    peaks = _peaks(patches[over], count, sizes_mm[over], top[over])
    steep = np.hypot(*np.gradient(difference.even_mm, chart.pitch_mm)) > HAIR_SLOPE
    high = over & anatomy.scalp
    uneven = np.bincount(patches[high], steep[high] - STEEP_SHARE, count + 1) > 0
    hair = (uneven & (peaks[:, 1] > EDGE_SHARE * peaks[:, 0]))[patches]
    lower = np.bincount(patches[over], ~anatomy.under_hair[over] - LOW_SHARE, count + 1) > 0
    hair &= anatomy.under_hair | ~lower[patches]
    pieces, _ = ndimage.label(inside & ~hair)
    return np.asarray(inside & ~np.isin(pieces, pieces[inside & ~hair & ~anatomy.under_hair]))


def _sorted_out(
    patches: Indices, count: int, heights: Floats, skin: Skin, anatomy: Anatomy
) -> tuple[Mask, Mask]:
    """The cells of the numbered patches that are changes, and those that are a collar or posture.

    A patch that is highest on the fringe, and lies more there than deep in the face, loses its
    part there. If it hardly reaches the deep face, it loses all.
    """
    inside, fringe = patches > 0, anatomy.fringe
    peaks = _peaks(patches[inside], count, heights[inside], fringe[inside])
    whole, outer, deep = (
        np.bincount(patches[cells], skin.areas_mm2[cells], count + 1)
        for cells in (inside, inside & fringe, inside & anatomy.deep)
    )
    large = (whole >= LEAST_AREA_MM2)[patches]
    collar = ((peaks[:, 1] > peaks[:, 0]) & (outer > deep))[patches]
    collar &= fringe | (deep < LEAST_AREA_MM2)[patches]
    return large & ~collar, large & collar


def _peaks(patches: Indices, count: int, heights: Floats, marked: Mask) -> Floats:
    """(count + 1, 2): each patch's greatest height in its unmarked and its marked cells."""
    peaks = np.zeros((count + 1, 2), np.float32)
    np.maximum.at(peaks, (patches, marked.astype(int)), heights)
    return peaks


def _with_skirts(cores: Mask, raised: Mask, skin: Skin, reach_share: float = 0) -> Mask:
    if not cores.any():
        return cores
    reach_mm = max(2 * SKIRT_MM, reach_share * np.sqrt(skin.areas_mm2[cores].sum()))
    slopes, _ = ndimage.label(raised & (skin.chart.distance_mm(cores) < reach_mm))
    return np.asarray(skin.chart.distance_mm(np.isin(slopes, slopes[cores])) < SKIRT_MM)
