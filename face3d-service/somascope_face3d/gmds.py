"""Generalised multidimensional scaling (Bronstein, Bronstein and Kimmel, 2006).

Farthest points of one face are moved continuously over another until their geodesic distances there
differ least from those at home. What difference remains is the stress.

Many faces are embedded in one target at once. The optimiser runs unchanged on numpy arrays and on
torch tensors; only reading the target's table has a version for each.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from somascope_face3d.geodesics import geodesic_table
from somascope_face3d.grid import (
    COLUMNS,
    NOSE_ROW,
    PITCH_MM,
    X_MM,
    Y_MM,
    Grid,
    mobility_mm2,
    to_nodes,
)
from somascope_shared.arrays import Floats, Mask
from somascope_shared.compiled import compiled

# The surface ends above the lips, so that no geodesic crosses or skirts a mouth that may be open.
ROWS = NOSE_ROW + 7
SAMPLED = ((np.hypot(X_MM / 60, (Y_MM - 28) / 52) < 1) & (np.abs(Y_MM - 29) < 42))[:ROWS]
POINTS = 48
LEVELS = ((12, 2), (24, 2), (POINTS, 4))  # coarse to fine: points, Gauss-Newton steps
GUIDES = np.array([17, 19, 21, 22, 24, 26, 27, 28, 30, 31, 35, 36, 39, 42, 45])  # landmarks
GUIDE_PAIRS = len(GUIDES) * (len(GUIDES) - 1) // 2
# Smooth faces slide over each other almost freely, and an eye mapped to a cheek explains nothing:
# straying 10 mm from where the landmarks put a point costs as much as this much stress.
TETHER_MM = 0.5
MOBILE_MM2, MOVED_MM2 = 10, 4  # each halves the weight of a distance
FEWEST_POINTS = 12

Array = Any
"""A numpy array or a torch tensor."""


@dataclass(frozen=True)
class Sample:
    """A face's farthest points. Any first few of them are themselves well spread."""

    nodes: Floats
    """(POINTS, 2) rows and columns."""
    distances_mm: Floats
    moved_mm2: Floats
    guides: Floats
    """Where its landmarks lie, as rows and columns."""
    pull: Floats
    """(POINTS, guides): how far each point follows each landmark, for a first correspondence."""


@dataclass(frozen=True)
class Embedding:
    """Of several samples in one target."""

    stress_mm: Floats
    """(samples,) RMS; NaN where the two scans share too little surface."""
    images: Floats
    """(samples, POINTS, 2) rows and columns on the target."""
    point_stress_mm: Floats
    """(samples, POINTS); NaN for a point whose place the target did not measure."""


class Table(Protocol):
    """A target's geodesic distances, held wherever the optimiser is to run."""

    xp: ModuleType
    batch: int
    """How many samples to embed at once."""

    def put(self, array: Floats) -> Array: ...

    def get(self, array: Array) -> Floats: ...

    def between(self, images: Array) -> tuple[Array, Array]:
        """Distances (B, n, n) among (B, n, 2) places, interpolated bilinearly at both ends, and
        their slopes (B, 2, n, n) as the first end moves by a row or a column."""
        ...


class NumpyTable:
    xp: ModuleType = np
    batch = 16

    def __init__(self, distances_mm: Floats) -> None:
        self.distances_mm = distances_mm

    def put(self, array: Floats) -> Floats:
        return array.astype(np.float32)

    def get(self, array: Floats) -> Floats:
        return array

    def between(self, images: Floats) -> tuple[Floats, Floats]:
        batch, count, _ = images.shape
        distances = np.zeros((batch, count, count), np.float32)
        slopes = np.zeros((batch, 2, count, count), np.float32)
        _interpolate(self.distances_mm, np.ascontiguousarray(images), distances, slopes)
        return distances, slopes


@compiled
def _interpolate(table: Floats, images: Floats, distances: Floats, slopes: Floats) -> None:
    for b in range(len(images)):
        for i in range(images.shape[1]):
            row, column = int(images[b, i, 0]), int(images[b, i, 1])
            p, u, v = row * COLUMNS + column, images[b, i, 0] - row, images[b, i, 1] - column
            own = ((1 - u) * (1 - v), (1 - u) * v, u * (1 - v), u * v)
            for j in range(i):
                row, column = int(images[b, j, 0]), int(images[b, j, 1])
                q, s, t = row * COLUMNS + column, images[b, j, 0] - row, images[b, j, 1] - column
                for k in range(4):
                    line = p + (k >> 1) * COLUMNS + (k & 1)
                    d00, d01 = table[line, q], table[line, q + 1]
                    d10, d11 = table[line, q + COLUMNS], table[line, q + COLUMNS + 1]
                    top, bottom = d00 + t * (d01 - d00), d10 + t * (d11 - d10)
                    d = top + s * (bottom - top)
                    distances[b, i, j] += own[k] * d
                    slopes[b, 0, i, j] += d * (v if k & 1 else 1 - v) * (1 if k >> 1 else -1)
                    slopes[b, 1, i, j] += d * (u if k >> 1 else 1 - u) * (1 if k & 1 else -1)
                    slopes[b, 0, j, i] += own[k] * (bottom - top)
                    slopes[b, 1, j, i] += own[k] * ((1 - s) * (d01 - d00) + s * (d11 - d10))
                distances[b, j, i] = distances[b, i, j]


def distance_table(grid: Grid) -> Floats:
    """13 MB, so it is made once for each target and never stored."""
    return geodesic_table(grid.points_mm()[:ROWS])


def sample(grid: Grid) -> Sample:
    """Farthest points of the measured upper face, from the nose tip on."""
    surface = grid.points_mm()[:ROWS]
    candidates = np.flatnonzero(SAMPLED & grid.measured[:ROWS])
    places = surface.reshape(-1, 3)[candidates]
    chosen = [int(np.linalg.norm(places, axis=1).argmin())]
    clearance = np.full(len(places), np.inf)
    while len(chosen) < POINTS:
        clearance = np.minimum(clearance, np.sum((places - places[chosen[-1]]) ** 2, axis=1))
        chosen.append(int(clearance.argmax()))
    distances = geodesic_table(surface, candidates[chosen])[candidates[chosen]]
    nodes = np.stack(np.divmod(candidates[chosen], COLUMNS), axis=1).astype(np.float32)
    guides = to_nodes(grid.landmarks_mm[GUIDES])
    moved = grid.moved_mm2.ravel()[candidates[chosen]]
    return Sample(nodes, (distances + distances.T) / 2, moved, guides, _pull(nodes, guides))


def between_guides(grid: Grid) -> Floats:
    """The geodesic distances among the guiding landmarks.

    Their difference between two faces is the stress of the landmarks' own correspondence, which
    needs no table and no optimising.
    """
    guides = _inside(to_nodes(grid.landmarks_mm[GUIDES]))
    corners = guides.astype(int)[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]
    shares = np.prod(1 - np.abs(corners - guides[:, None]), axis=2)
    nodes = (corners @ (COLUMNS, 1)).ravel()
    table = geodesic_table(grid.points_mm()[:ROWS], nodes)[nodes].reshape(*shares.shape * 2)
    distances: Floats = np.einsum("ia,iajb,jb->ij", shares, table, shares)
    return distances[np.triu_indices(len(GUIDES), 1)]


def _pull(nodes: Floats, leaders: Floats) -> Floats:
    """Weights that spread the leaders' movements to the nodes, by inverse distance."""
    nearness = 1 / (np.sum((nodes[..., None, :] - leaders[..., None, :, :]) ** 2, -1) + 1e-2) ** 1.5
    weights: Floats = nearness / nearness.sum(axis=-1, keepdims=True)
    return weights


def embed(samples: list[Sample], target: Grid, table: Table) -> Embedding:
    """Minimise each sample's stress on the target, coarse to fine."""
    guides = to_nodes(target.landmarks_mm[GUIDES])
    starts = np.stack([one.nodes + one.pull @ (guides - one.guides) for one in samples])
    starts = _inside(starts)
    places = tuple(np.rint(starts).astype(int).transpose(2, 0, 1))
    present = target.measured[places]
    moved = target.moved_mm2[places] + np.stack([one.moved_mm2 for one in samples])
    weights = _weights(present, moved, mobility_mm2()[places])
    wanted = np.stack([one.distances_mm for one in samples])

    images = starts
    for count, steps in LEVELS:
        pairs = np.s_[:, :count, :count]
        level = (images[:, :count], starts[:, :count], wanted[pairs], weights[pairs])
        moved, errors = map(table.get, _minimise(table, *map(table.put, level), steps=steps))
        following = _pull(starts[:, count:], starts[:, :count]) @ (moved - starts[:, :count])
        images = np.concatenate([moved, _inside(starts[:, count:] + following)], axis=1)

    with np.errstate(invalid="ignore"):
        by_point = np.sqrt(np.sum(errors**2, axis=2) / np.sum(weights**2, axis=2))
        stress = np.sqrt(np.sum(errors**2, axis=(1, 2)) / np.sum(weights**2, axis=(1, 2)))
    return Embedding(np.where(present.sum(1) < FEWEST_POINTS, np.nan, stress), images, by_point)


def _weights(present: Mask, moved_mm2: Floats, mobility_mm2: Floats) -> Floats:
    """What the error of each distance is multiplied by.

    Expressions do stretch skin, so a distance counts for less where its ends can move, and less
    again where they have.
    """

    def at_ends(values: Floats) -> Floats:
        return values[:, :, None] + values[:, None, :]

    counted = present[:, :, None] & present[:, None, :] & ~np.eye(POINTS, dtype=bool)
    slack = (1 + at_ends(mobility_mm2) / MOBILE_MM2) * (1 + at_ends(moved_mm2) / MOVED_MM2)
    return np.asarray(counted / np.sqrt(slack))


def _inside(images: Array, xp: ModuleType = np) -> Array:
    rows, columns = images[..., 0].clip(0, ROWS - 1.001), images[..., 1].clip(0, COLUMNS - 1.001)
    return xp.stack([rows, columns], -1)


def _minimise(
    table: Table, images: Array, starts: Array, wanted: Array, weights: Array, *, steps: int
) -> tuple[Array, Array]:
    """Levenberg-Marquardt on every sample at once. Returns the images and the distances' errors."""
    xp, (batch, count, _) = table.xp, images.shape
    weight = ((weights**2).sum((1, 2)) + 1e-3)[:, None, None] / count  # of one point's distances
    tether = (TETHER_MM * PITCH_MM / 10) ** 2 * weight / 2
    same_point, identity = table.put(np.eye(count)), table.put(np.eye(2 * count))

    def measure(images: Array) -> tuple[Array, Array, Array, Array]:
        distances, slopes = table.between(images)
        errors = (distances - wanted) * weights
        cost = (errors**2).sum((1, 2)) / 2 + (tether * (images - starts) ** 2).sum((1, 2))
        return cost, images, errors, slopes * weights[:, None]

    best, damping = measure(images), 0.02 * weight
    for _ in range(steps):
        cost, images, errors, slopes = best
        gradient = (slopes * errors[:, None]).sum(3) + (tether * (images - starts)).swapaxes(1, 2)
        # Unknowns are ordered (axis, point); a distance depends on its two ends alone.
        hessian = slopes[:, :, :, None, :] * xp.moveaxis(slopes, 3, 1)[:, None]
        own = xp.einsum("baij,bcij->baic", slopes, slopes)
        hessian = (hessian + own[..., None] * same_point[:, None]).reshape(batch, 2 * count, -1)
        hessian = hessian + (tether + damping) * identity
        step = xp.linalg.solve(hessian, gradient.reshape(batch, -1, 1)).reshape(batch, 2, count)
        trial = measure(_inside(images - step.swapaxes(1, 2), xp))
        better = trial[0] < cost
        best = tuple(
            xp.where(better.reshape(-1, *[1] * (new.ndim - 1)), new, old)
            for new, old in zip(trial, best, strict=True)
        )
        damping = xp.where(better[:, None, None], damping / 2, damping * 30)
    return best[1], best[2]
