"""Smudges that a foot never uncovers, told by the part of a reading that ignores its load."""

import math

import numpy as np

from somascope_matti.sensor.cleaning import box_sums
from somascope_shared.arrays import Floats

BRIGHTEST = 56.0  # counts: a steady spot above this is the tip of something
LIFTED, EASED = 0.08, 0.55  # a foot's least readings over its most
STILL_SHARE, LEAST_HIDDEN, LEAST_STILL = 0.75, 8.0, 3  # of a cell's level; counts; and cells
SETTLED = 0.3  # of a foot's usual load: a frame further from it is not quiet standing
MOSTLY, LEAST_CELLS = 0.5, 14
WIDTHS = (0.6, 0.9, 1.3)  # of a smudge, in cells
HEIGHTS, TERMS = (7, 11, 16, 22, 30, 40, 52), 5
PLAIN, SUSPECT = 14.0, 6.3  # standard errors. A real sole departs from the model too
WEIGHTY = 0.09  # of a foot's readings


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


def under_a_swaying_foot(levels: Floats) -> tuple[Floats, bool]:
    """Sway moves a little weight on and off a foot, and each cell follows in proportion.

    The foot may tilt as it does so, which varies the proportion smoothly over the whole sole. A
    smudge is a small, round patch that follows less. Gives any that is plain, and whether a weighty
    one is only suspected.
    """
    found, sums = np.zeros(levels.shape[1:], np.float32), levels.sum(axis=(1, 2))
    settled = np.abs(sums - np.median(sums)) < SETTLED * np.median(sums)
    levels = levels[settled]
    loaded = levels.all(axis=0)
    if settled.mean() < MOSTLY or loaded.sum() < LEAST_CELLS:
        return found, False
    readings, places = levels[:, loaded].astype(float), np.argwhere(loaded).astype(float)
    usual = readings.mean(axis=0)
    places -= np.average(places, 0, usual)
    follows = _following(readings - usual, places, usual)
    smudges = np.vstack([0 * usual, np.minimum(_round_patches(places), usual)])
    misfits = (_unexplained(follows, usual - smudges, places) ** 2).sum(axis=(1, 2))
    best = int(misfits.argmin())
    proof = math.sqrt((misfits[0] / max(misfits[best], 1e-12) - 1) * 2 * (len(usual) - TERMS))
    if proof > PLAIN:
        found[loaded] = smudges[best]
    return found, bool(SUSPECT < proof <= PLAIN and smudges[best].sum() > WEIGHTY * usual.sum())


def _following(changes: Floats, places: Floats, usual: Floats) -> Floats:
    """(cells, 2): how each reading moves with the foot's load, and with its lean from heel to toe.

    Both are scaled so that their errors are alike.
    """
    along = np.linalg.eigh(np.cov(places.T, aweights=usual))[1][:, -1]
    load, lean = changes.sum(axis=1), changes @ places @ along
    causes = np.linalg.qr(np.column_stack([lean**0, lean, load]))[0]
    return np.asarray(changes.T @ causes[:, 1:])


def _round_patches(places: Floats) -> Floats:
    """(patches, cells): of every size and height, on each cell and at its corner."""
    apart = ((np.vstack([places, places + 0.5])[:, None] - places) ** 2).sum(axis=2)
    bells = [np.exp(-apart / (2 * width**2)) for width in WIDTHS]
    return np.vstack([height * bell for height in HEIGHTS for bell in bells])


def _unexplained(values: Floats, soles: Floats, places: Floats) -> Floats:
    """What is left of (cells, n) values, by each of (..., cells) soles that may tilt.

    A sensor's response bends, so the heaviest cells may follow less too.
    """
    terms = np.stack([*(soles * axis for axis in places.T), soles**2, soles, soles**0], axis=-1)
    basis = np.linalg.qr(terms)[0]
    return np.asarray(values - basis @ (basis.mT @ values))
