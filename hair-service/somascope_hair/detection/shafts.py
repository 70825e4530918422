"""How wide shafts are, and how they stand out from the skin."""

from dataclasses import dataclass

import numpy as np

from somascope_hair.detection.hairs import PATH_POINTS, along_paths, path_lengths
from somascope_hair.detection.maps import Maps
from somascope_hair.detection.profiles import fit_bars, weighted_median
from somascope_hair.geometry.vectors import as_points, square_to, unit
from somascope_hair.photos.photo import Photo
from somascope_shared.arrays import Floats, Mask

MEASURED_UM = 1200
"""Of a longer hair only this much is measured, from its root: further on it may taper."""
STATIONS = np.linspace(0.16, 0.8, 16).reshape(4, 4)
"""Shares of that length. The shade across the shaft is averaged over each row, and fitted."""
SAMPLES = np.linspace(-1, 1, 33, dtype=np.float32)
SKIN_BESIDE_UM = 48
LENS_UM = 9
HAIRS_AT_ONCE = 2000
GUESS_ERROR = 0.22
"""Of the logarithm of the surveyor's width, which stands where no fit is surer."""
PAIRED, HALF_ERROR = 1.45, 0.2
"""A bar this many times the surveyor's width may be two hairs. Half of it has this error."""
GLOSS_NARROWS = (0.15, 0.5), (1, 1.35)
"""From this much gloss to this, the surveyor reads wide hairs narrower by up to this factor."""
ASTRAY = 0.17
"""A bar whose centre lies this share of its width off the hair's axis takes in a neighbour."""
ACROSS = np.array([-0.3, 0, 0.3])
"""Where a shaft's shade is read, in widths from its axis."""


@dataclass(frozen=True)
class Sections:
    width_um: Floats
    contrast: Floats
    gloss: float
    """What a line of gloss usually adds to a shaft here, as a share of the skin's shade."""


def skin_shade(photo: Photo, places_um: Floats) -> Floats:
    """The brightness of the skin around some places: a median, which passes over hair."""
    spiral = np.linspace(150, 400, 25) * np.exp(2.4j * np.arange(25))
    return np.asarray(np.median(photo.grey_at(places_um[:, None] + as_points(spiral)), axis=1))


def measure_sections(maps: Maps, paths_um: Floats, fitted: Mask) -> Sections:
    """The surveyor says roughly how wide each hair is, and the photograph itself says exactly."""
    shares = (
        np.minimum(MEASURED_UM / (path_lengths(paths_um) + 1e-6), 1)[:, None] * STATIONS.ravel()
    )
    points = along_paths(paths_um, shares * (PATH_POINTS - 1))
    width_um = weighted_median(maps.width_um_at(points), maps.axis_at(points) ** 2 + 1e-6)
    stretches = points.reshape(-1, *STATIONS.shape, 2)
    rows, glosses = np.flatnonzero(fitted), np.zeros(len(fitted))
    for start in range(0, len(rows), HAIRS_AT_ONCE):
        some = rows[start : start + HAIRS_AT_ONCE]
        width_um[some], glosses[some] = _fitted(maps.photo, stretches[some], width_um[some])
    gloss = float(glosses.sum()) / max(len(rows), 1)
    return Sections(width_um, _contrast(maps.photo, points[:, ::2], width_um), gloss)


def _fitted(photo: Photo, stretches_um: Floats, guess_um: Floats) -> tuple[Floats, float]:
    """The widths and the usual gloss, from (hairs, stretches, points, 2) along each axis."""
    points, guesses = (
        stretches_um.reshape(-1, *stretches_um.shape[2:]),
        guess_um.repeat(len(STATIONS)),
    )
    across = square_to(unit(points[:, -1] - points[:, 0]))
    offsets = (0.65 * guesses[:, None] + SKIN_BESIDE_UM).astype(np.float32) * SAMPLES
    shades = photo.grey_at(points[:, :, None] + (offsets[..., None] * across[:, None])[:, None])
    bars = fit_bars(offsets, shades.mean(axis=1), guesses, np.hypot(LENS_UM, photo.um_per_px / 2))
    guesses = guesses * np.interp(bars.gloss, *GLOSS_NARROWS)
    astray = (bars.centre_um / (ASTRAY * bars.width_um + 6)) ** 2
    wider = (np.log(bars.width_um / guesses).clip(0) / (1.3 * GUESS_ERROR)) ** 2
    trust = np.exp(-astray - wider**2) / (bars.error**2 + 0.03**2)
    # A bar that is off the axis and far too wide is two hairs, side by side.
    halves = bars.width_um / 2
    half_trust = -np.expm1(-astray) * (bars.width_um > PAIRED * guesses) / HALF_ERROR**2
    width_um = weighted_median(
        np.column_stack(
            [*(x.reshape(-1, len(STATIONS)) for x in (bars.width_um, halves)), guess_um]
        ),
        np.column_stack(
            [
                *(x.reshape(-1, len(STATIONS)) for x in (trust, half_trust)),
                np.full(len(guess_um), GUESS_ERROR**-2),
            ]
        ),
    )
    return width_um, bars.gloss


def _contrast(photo: Photo, points_um: Floats, width_um: Floats) -> Floats:
    aside = square_to(unit(points_um[:, -1] - points_um[:, 0])) * width_um[:, None]
    shades = photo.grey_at(points_um[:, :, None] + ACROSS[:, None] * aside[:, None, None])
    skin = skin_shade(photo, points_um.mean(axis=1))
    relief = np.log(np.maximum(np.median(shades, axis=1), 1) / np.maximum(skin, 1)[:, None])
    # A glossy hair is dark at its sides, however bright along its middle.
    darkest, palest = relief.min(axis=1), relief.max(axis=1)
    return np.asarray(np.where(darkest < -0.3 * np.abs(palest), darkest, palest))
