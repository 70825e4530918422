"""Smudges that a foot never uncovers, told by the part of a reading that ignores its load."""

import math

import numpy as np

from somascope_matti.sensor.cleaning import box_sums
from somascope_shared.arrays import Floats

BRIGHTEST = 56.0  # counts: a steady spot above this is the tip of something
LIFTED, EASED = 0.08, 0.55  # a foot's least readings over its most
STILL_SHARE, LEAST_HIDDEN, LEAST_STILL = 0.75, 8.0, 3  # of a cell's level; counts; and cells
SETTLED = 0.3  # of a foot's usual load: a frame further from it is not quiet standing
MOSTLY, LEAST_CELLS = 0.8, 14
WIDTHS = (0.6, 0.9, 1.3)  # of a smudge, in cells
HEIGHTS, PATCHES, TERMS = np.linspace(LEAST_HIDDEN, BRIGHTEST, 17), 12, 5
PLAIN, LEAST_PLAIN = 4.5, 13.0  # standard errors, and counts


def under_a_rising_foot(levels: Floats, on_feet: Floats) -> Floats:
    """From the (n, rows, columns) readings in one outline, and the sum on all the feet."""
    order, fifth = np.argsort(on_feet), len(levels) // 5
    seated, standing = order[:fifth], order[-fifth:]
    if on_feet[seated].sum() > EASED * on_feet[standing].sum():
        return np.zeros(levels.shape[1:], np.float32)
    low, high = levels[seated].mean(axis=0), levels[standing].mean(axis=0)
    pressed = high > high.max() / 3
    kept = float(np.percentile(low[pressed] / high[pressed], 30)) if pressed.any() else 1.0
    if not LIFTED < kept < EASED:
        return np.zeros(low.shape, np.float32)
    rest = ((low - kept * high) / (1 - kept)).clip(0)
    still = (rest > STILL_SHARE * high) & (rest > LEAST_HIDDEN) & (rest <= BRIGHTEST)
    if still.sum() < LEAST_STILL:
        return np.zeros(low.shape, np.float32)
    return np.where(box_sums(still.astype(np.float32), 1) > 0, np.minimum(rest, low), 0)


def under_a_swaying_foot(levels: Floats) -> Floats:
    """Sway moves a little weight on and off a foot, and each cell follows in proportion.

    The foot may tilt as it does so, which varies the proportion smoothly over the whole sole. A
    smudge is a small, round patch that follows less.
    """
    found, sums = np.zeros(levels.shape[1:], np.float32), levels.sum(axis=(1, 2))
    settled = np.abs(sums - np.median(sums)) < SETTLED * np.median(sums)
    levels = levels[settled]
    loaded = levels.all(axis=0)
    if settled.mean() < MOSTLY or loaded.sum() < LEAST_CELLS:
        return found
    readings, places = levels[:, loaded].astype(float), np.argwhere(loaded).astype(float)
    usual = readings.mean(axis=0)
    places -= np.average(places, 0, usual)
    follows = _following(readings - usual, places, usual)
    smudges = (HEIGHTS[:, None, None] * _likely_patches(follows, usual, places)).reshape(
        -1, len(usual)
    )
    smudges = np.vstack([0 * usual, np.minimum(smudges, usual)])
    misfits = (_unexplained(follows[:, None], usual - smudges, places) ** 2).sum(axis=(1, 2))
    best = int(misfits.argmin())
    proof = math.sqrt((misfits[0] / max(misfits[best], 1e-12) - 1) * (len(usual) - TERMS - 1))
    if proof > PLAIN and smudges[best].max() > LEAST_PLAIN:
        found[loaded] = smudges[best]
    return found


def _following(changes: Floats, places: Floats, usual: Floats) -> Floats:
    """How much each cell's reading moves with the foot's load, at one lean from heel to toe."""
    along = np.linalg.eigh(np.cov(places.T, aweights=usual))[1][:, -1]
    causes = np.column_stack([changes.sum(axis=1), np.vander(changes @ places @ along, 3)])
    return np.asarray(np.linalg.lstsq(causes, changes)[0][0])


def _likely_patches(follows: Floats, usual: Floats, places: Floats) -> Floats:
    """(PATCHES, cells): the round patches that follow least, each of height 1."""
    centres = (places[:, None] + [(0, 0), (0, 0.5), (0.5, 0), (0.5, 0.5)]).reshape(-1, 2)
    apart = ((places[:, None] - centres) ** 2).sum(axis=2)
    patches = np.hstack([np.exp(-apart / (2 * width**2)) for width in WIDTHS])
    misses, *shapes = _unexplained(np.column_stack([follows, patches]), usual, places).T
    likeness = np.dot(shapes, misses) / (np.linalg.norm(shapes, axis=1) + 1e-9)
    return np.asarray(patches.T[np.argsort(likeness)[:PATCHES]])


def _unexplained(values: Floats, soles: Floats, places: Floats) -> Floats:
    """What is left of (cells, n) values, by each of (..., cells) soles that may tilt.

    A sensor's response bends, so the heaviest cells may follow less too.
    """
    terms = np.stack([*(soles * axis for axis in places.T), soles**2, soles, soles**0], axis=-1)
    basis = np.linalg.qr(terms)[0]
    return np.asarray(values - basis @ (basis.mT @ values))
