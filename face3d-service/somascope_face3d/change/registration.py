"""Lay one surface on another by the part of them that agrees.

Least squares would share a swelling out over the whole face. Least trimmed squares (Rousseeuw and
Van Driessen, 2006) fits the part that agrees best, and is started from many groups of patches.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from somascope_face3d.change.anatomy import Anatomy
from somascope_face3d.change.chart import sample
from somascope_face3d.change.difference import Difference
from somascope_face3d.change.skin import Skin
from somascope_face3d.surface.geometry import Pose
from somascope_shared.arrays import Floats, Mask

APPROACH_MM = (10.0, 6.0, 4.0, 2.5, 1.5, 1.0)
PATCH_MM, STARTS, PATCHES_A_START = 16.0, 64, 6
KEPT = 0.4
# Where all the skin differs a little, some part of it can be made to fit a little better by chance.
DECISIVE = 0.7
UPPER_FACE_MM = 10  # one start is the face above this, which jaw surgery leaves alone
# From one day to the next, the firm skin alone fits up to three times as well as the whole face.
FIRMER, LEAST_FIRM_MM2 = 3.3, 1500
# Median misfits: of firm skin within one sitting, and of a whole face then and on another day.
SAME_DAY_MM, SETTLED_MM, RESTING_MM = 0.065, 0.13, 0.52
SAMPLE_MM = 3.0
FEWEST_SAMPLES = 100
ERROR_PATCH_MM2 = 400  # the errors of skin this close together are one error
LEVER_MM = 50.0  # turns and growth are held as the movement that they give this far out


@dataclass(frozen=True)
class Alignment:
    motion: Pose
    """Its `rotation` holds any growth too."""
    misfit_mm: float
    """The median distance that is left; infinite if the surfaces hardly overlap."""

    @property
    def scale(self) -> float:
        return float(np.cbrt(abs(np.linalg.det(self.motion.rotation))))


class Anchoring(NamedTuple):
    step: Pose
    is_plain: bool
    """The firm skin fits as it does within one sitting, and the rest does not."""
    is_needed: bool
    """The whole face fits worse than it does from one day to the next."""


def spread_out(skin: Skin, cells: Mask, spacing_mm: float = SAMPLE_MM) -> Mask:
    """Few enough of the cells to fit a motion quickly."""
    step, chosen = max(round(spacing_mm / skin.chart.pitch_mm), 1), np.zeros_like(cells)
    chosen[::step, ::step] = cells[::step, ::step]
    return chosen


def align(
    points: Floats, skin: Skin, usable: Mask, start: Pose, *, scaling: bool = False
) -> Alignment:
    """The motion that puts most of the points on the usable cells of the skin."""
    layers = np.dstack([skin.radii_mm, skin.facing, usable & skin.measured]).astype(np.float32)

    def equations(motion: Pose) -> tuple[Floats, Floats, Floats]:
        moved = motion.apply(points)
        places, radii = skin.chart.project(moved)
        surface, facing, inside = sample(layers, places).T
        on = inside > 0.99
        rows = movements(moved[on], sample(skin.normals, places[on]), scaling=scaling)
        return rows, ((radii - surface) * facing)[on], moved[on]

    motion = start
    for tolerance_mm in APPROACH_MM:
        rows, gaps, _ = equations(motion)
        motion = motion.then(
            _as_pose(_solve(rows, gaps, 1 / (1 + (gaps / tolerance_mm) ** 2) ** 2))
        )
    whole, gaps = motion, equations(motion)[1]
    for _ in range(3):
        rows, left, moved = equations(motion)
        if len(left) < FEWEST_SAMPLES:
            return Alignment(motion, np.inf)
        step = _consensus(rows, left, moved)
        motion, left = motion.then(_as_pose(step)), left + rows @ step
    if np.quantile(np.abs(left), KEPT) > DECISIVE * np.quantile(np.abs(gaps), KEPT):
        motion, left = whole, gaps
    return Alignment(motion, float(np.median(np.abs(left))))


def refit(skin: Skin, difference: Difference, stable: Mask, limit_mm: float) -> Pose:
    """The small further motion that best closes the difference over the stable skin."""
    cells = spread_out(skin, stable & difference.measured)
    gaps = difference.even_mm[cells]
    rows = movements(skin.points_mm[cells], skin.normals[cells])
    return _as_pose(_solve(rows, gaps, 1 / (1 + (2 * gaps / limit_mm) ** 2)))


def anchored(skin: Skin, difference: Difference, anatomy: Anatomy) -> Anchoring | None:
    """The further motion onto the firm skin, if enough of it shows.

    A swelling of both cheeks, or growth, leaves too little skin unchanged for `align` to find.
    """
    firm = anatomy.firm & difference.measured
    if skin.areas_mm2[firm].sum() < LEAST_FIRM_MM2:
        return None
    cells = spread_out(skin, firm)
    gaps, weights = difference.even_mm[cells], np.ones(cells.sum(), np.float32)
    rows = movements(skin.points_mm[cells], skin.normals[cells])
    for _ in range(5):
        step = _solve(rows, gaps, weights)
        left = np.abs(gaps + rows @ step)
        weights = 1 / (1 + (left / (3 * np.median(left) + 1e-3)) ** 2) ** 2
    whole_mm = np.median(np.abs(difference.even_mm[anatomy.bare & difference.measured]))
    firm_mm = np.median(left)
    one_sitting = firm_mm < SAME_DAY_MM and whole_mm > max(FIRMER * firm_mm, SETTLED_MM)
    unrestful = whole_mm > np.hypot(RESTING_MM, difference.noise_mm)
    return Anchoring(_as_pose(step), bool(one_sitting), bool(unrestful))


def leverage(skin: Skin, stable: Mask) -> Floats:
    """The registration's error at each cell, for errors of one on the stable skin.

    It is small for the whole face, and large at the chin for the forehead alone.
    """
    every = movements(skin.points_mm.reshape(-1, 3), skin.normals.reshape(-1, 3))
    rows = every[stable.ravel()]
    patches = skin.areas_mm2[stable].sum() / ERROR_PATCH_MM2
    covariance = np.linalg.inv(rows.T @ rows / len(rows) * patches + 1e-4 * np.eye(6))
    spread = every @ np.linalg.cholesky(covariance).astype(np.float32)
    return np.asarray(np.sqrt(np.einsum("ni,ni->n", spread, spread)).reshape(stable.shape))


def movements(points: Floats, normals: Floats, *, scaling: bool = False) -> Floats:
    """(N, 6 or 7): how far each point moves outwards with a unit of each turn, shift and growth."""
    growth = [np.einsum("ni,ni->n", points, normals) / LEVER_MM] if scaling else []
    return np.column_stack([np.cross(points, normals) / LEVER_MM, normals, *growth])


def _solve(rows: Floats, gaps: Floats, weights: Floats) -> Floats:
    """The step that closes the gaps best. Weights of (K, N) give K steps."""
    size = rows.shape[1]
    products = (rows[:, :, None] * rows[:, None]).reshape(-1, size * size)
    systems = (weights @ products).reshape(*weights.shape[:-1], size, size) + 1e-3 * np.eye(size)
    return np.asarray(-np.linalg.solve(systems, ((weights * gaps) @ rows)[..., None])[..., 0], "f4")


def _as_pose(step: Floats) -> Pose:
    growth = 1 + step[6:].sum() / LEVER_MM
    return Pose(growth * Rotation.from_rotvec(step[:3] / LEVER_MM).as_matrix(), step[3:6])


def _consensus(rows: Floats, gaps: Floats, points: Floats) -> Floats:
    _, patch = np.unique(np.floor(points[:, :2] / PATCH_MM) @ (1, 1000), return_inverse=True)
    draws = np.random.default_rng(0).random((STARTS, patch.max() + 1))
    weights = (draws.argsort(axis=1) < PATCHES_A_START)[:, patch]
    weights[:2] = np.ones(len(gaps)), points[:, 1] > UPPER_FACE_MM
    kept = int(KEPT * len(gaps))
    for survivors in (STARTS // 4, 4, 2, 1, 1):
        steps = _solve(rows, gaps, weights.astype(np.float32))
        squares = (gaps + steps @ rows.T) ** 2
        least = np.partition(squares, kept, axis=1)[:, : kept + 1]
        best = least.sum(axis=1).argsort()[:survivors]
        weights = squares[best] <= least[best, -1:]
    return np.asarray(steps[best[0]])
