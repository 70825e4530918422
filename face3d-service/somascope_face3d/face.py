"""From a scan to a measured face: the pipeline that every method starts with."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from somascope_face3d.arrays import Floats
from somascope_face3d.fit import Fit, fit
from somascope_face3d.geometry import unit
from somascope_face3d.grid import Grid, resample
from somascope_face3d.locate import locate
from somascope_face3d.model import LANDMARKS, face_model
from somascope_face3d.quality import Quality, assess, no_face
from somascope_face3d.scan import Scan

FITS_PER_SEARCH = 3


@dataclass(frozen=True)
class Face:
    unit: str
    """What the scan's coordinates turned out to be in."""
    fit: Fit
    quality: Quality
    grid: Grid
    viewpoint: Floats | None

    def landmarks_mm(self) -> dict[str, Floats]:
        """In the scan's own frame."""
        places = self.fit.vertices[face_model().landmarks[list(LANDMARKS.values())]]
        places[0] = self._most_forward(places[0])
        return dict(zip(LANDMARKS, self.fit.pose.inverse().apply(places), strict=True))

    def turn_deg(self) -> float | None:
        """The angle between where the face points and the camera, for a single view."""
        if self.viewpoint is None:
            return None
        return float(np.degrees(np.arccos(unit(self.fit.pose.apply(self.viewpoint))[2])))

    def _most_forward(self, nose: Floats) -> Floats:
        """The nose tip as anthropometry defines it, steadied by averaging the top millimetre."""
        near = self.fit.vertices[np.linalg.norm(self.fit.vertices - nose, axis=1) < 12]
        weights = np.exp((near[:, 2] - near[:, 2].max()) / 0.7)
        return np.append(weights @ near[:, :2] / weights.sum(), near[:, 2].max())


def find_face(scan: Scan) -> Face:
    """Find the face in a scan of any unit and orientation, or refuse the scan with the reason."""
    attempts = []
    for name, fitted in _fits(scan):
        quality = assess(fitted)
        attempts.append((name, fitted, quality))
        if quality.convincing:
            break
    if not attempts:
        raise no_face()
    name, fitted, quality = max(attempts, key=lambda attempt: _merit(attempt[2]))
    if refusal := quality.refusal():
        raise refusal
    return Face(name, fitted, quality, resample(fitted), scan.viewpoint)


def _fits(scan: Scan) -> Iterator[tuple[str, Fit]]:
    """Fits from the likeliest places first, and then from a search four times as wide."""
    for thorough in (False, True):
        for name in scan.possible_units():
            points = scan.surface_mm(name)
            for start in locate(points, thorough=thorough)[:FITS_PER_SEARCH]:
                if fitted := fit(points, start, scan.viewpoint):
                    yield name, fitted


def _merit(quality: Quality) -> tuple[bool, bool, float]:
    likeness = quality.likeness - quality.obstructed - 0.2 * quality.strain + 0.2 * quality.coverage
    return quality.convincing, quality.refusal() is None, likeness
