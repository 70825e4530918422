"""Where a difference is of a shape that a face at rest does not take from one day to the next.

A day's difference is taken as Gaussian: a little of every expression, smooth fields, and any rigid
motion. A bump at each place is then a matched filter, and its response a number of deviations.
However the scans were registered, the responses are the same.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from somascope_face3d.change.anatomy import Anatomy
from somascope_face3d.change.difference import Difference, deviation
from somascope_face3d.change.registration import KEPT, movements, spread_out
from somascope_face3d.change.skin import Skin
from somascope_face3d.surface.model import face_model
from somascope_shared.arrays import Floats, Mask

SPACING_MM, BROAD_SPACING_MM = 6.0, 9.0
# Only the proportions of these matter, since the responses are scaled by their own spread.
EXPRESSION_WEIGHT, RIGID_MM, NOISE_MM, LIPS_MM = 0.05, 10.0, 0.12, 0.4
FIELDS_MM = ((0.4, 25.0), (0.2, 10.0))  # the deviation and the width of each
BUMP_WIDTHS_MM, SWELLING_WIDTHS_MM = (7.0, 11.0, 16.0), (21.0, 28.0)
JAW_TOPS_MM, JAW_FADE_MM = (-8.0, -16.0, -24.0, -32.0, -40.0, -48.0), 15.0
SWOLLEN, LEAST_SWELLING_MM = 5.0, 0.8  # deviations, and a height that no scanner's warp reaches
REGISTERED_MM = 0.09  # with the kept share of the face this close, the scans are well registered


@dataclass(frozen=True)
class _Day:
    """A difference at some cells, weighed against what a day does to them."""

    squared_mm2: Floats
    """The distances between the cells."""
    precision: Floats
    gaps_mm: Floats

    @classmethod
    def of(cls, gaps_mm: Floats, skin: Skin, anatomy: Anatomy, cells: Mask) -> Self:
        points, normals, model = skin.smooth_mm[cells], skin.normals[cells], face_model()
        squared = cdist(points, points, "sqeuclidean").astype(np.float32)
        moved = model.expression[:, model.nearest_to(anatomy.rest_mm[cells])]
        modes = np.c_[
            RIGID_MM * movements(points, normals),
            EXPRESSION_WEIGHT * np.einsum("mni,ni->nm", moved, normals),
        ]
        covariance = np.diag(NOISE_MM**2 + (LIPS_MM * anatomy.lips[cells]) ** 2) + modes @ modes.T
        covariance += sum(size**2 * _bell(squared, width) for size, width in FIELDS_MM)
        return cls(squared, linalg.inv(covariance.astype(float)).astype(np.float32), gaps_mm[cells])

    def matched(self, shapes: Floats) -> tuple[Floats, Floats]:
        """Each shape's response, and its likeliest height."""
        filters = shapes @ self.precision
        sums, energies = filters @ self.gaps_mm, np.sum(filters * shapes, axis=1)
        return sums / np.sqrt(energies), sums / energies

    def bumps(self, widths_mm: tuple[float, ...]) -> Floats:
        """(widths, cells) responses."""
        return np.array([self.matched(_bell(self.squared_mm2, width))[0] for width in widths_mm])


def surprise(difference: Difference, skin: Skin, anatomy: Anatomy, usable: Mask) -> Floats:
    """The signed deviations of the likeliest bump, at some of the usable cells, and 0 elsewhere."""
    cells = spread_out(skin, usable, SPACING_MM)
    responses = _Day.of(difference.even_mm, skin, anatomy, cells).bumps(BUMP_WIDTHS_MM)
    strongest = np.take_along_axis(responses, np.abs(responses).argmax(axis=0)[None], 0)[0]
    found = np.zeros(cells.shape, np.float32)
    found[cells] = strongest / deviation(responses.ravel())
    return found


def swollen(difference: Difference, skin: Skin, anatomy: Anatomy) -> Floats | None:
    """The likeliest heights of a change so broad that registration has taken it in: a swelling on
    one side or both, or jaws moved forwards or back."""
    cells = spread_out(skin, anatomy.bare & difference.measured, BROAD_SPACING_MM)
    if np.quantile(np.abs(difference.broad_mm[cells]), KEPT) < REGISTERED_MM:
        return None
    day, rest_mm = _Day.of(difference.even_mm, skin, anatomy, cells), anatomy.rest_mm[cells]
    own = np.arange(len(rest_mm))
    mirrored = cdist(rest_mm * (-1, 1, 1), rest_mm, "sqeuclidean").argmin(axis=1)
    kinds = [(width, other) for width in SWELLING_WIDTHS_MM for other in (own, mirrored)]
    shapes = [_bell(np.minimum(day.squared_mm2, day.squared_mm2[x]), width) for width, x in kinds]
    shapes += [_jaws(rest_mm, skin.normals[cells], top) for top in JAW_TOPS_MM]
    responses, heights_mm = day.matched(np.vstack(shapes))
    best, bumps = int(np.abs(responses).argmax()), day.bumps(BUMP_WIDTHS_MM[:2])
    least = max(SWOLLEN * deviation(bumps.ravel()), np.abs(bumps).max())
    if abs(responses[best]) < least or abs(heights_mm[best]) < LEAST_SWELLING_MM:
        return None
    kind, cell = divmod(best, len(own))
    if kind == len(kinds):
        return np.asarray(
            heights_mm[best] * _jaws(anatomy.rest_mm, skin.normals, JAW_TOPS_MM[cell])
        )
    centres = skin.smooth_mm[cells][[cell, kinds[kind][1][cell]]]
    squared = cdist(skin.smooth_mm.reshape(-1, 3), centres, "sqeuclidean").min(axis=1)
    return np.asarray(heights_mm[best] * _bell(squared, kinds[kind][0]), "f4").reshape(cells.shape)


def _jaws(rest_mm: Floats, normals: Floats, top_mm: float) -> Floats:
    """How far the skin moves outwards when all below some height moves forwards by one."""
    _, y, z = np.moveaxis(rest_mm, -1, 0)
    share = ((top_mm - y) / JAW_FADE_MM).clip(0, 1) * ((z + 105) / 45).clip(0, 1)
    return np.asarray(share * normals[..., 2], np.float32)


def _bell(squared_mm2: Floats, width_mm: float) -> Floats:
    return np.asarray(np.exp(-squared_mm2 / (2 * width_mm**2)))
