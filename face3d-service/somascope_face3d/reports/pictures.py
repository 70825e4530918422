"""Faces as they were compared: from the front, the person's right on the picture's left."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from somascope_face3d.comparison.evidence import Comparison
from somascope_face3d.surface.grid import PITCH_MM, Grid, to_nodes
from somascope_face3d.surface.model import LANDMARKS
from somascope_shared import pictures
from somascope_shared.arrays import Floats, Picture
from somascope_shared.pictures import BLUE, GREEN, ORANGE, PAPER, VERMILION, Colour

ZOOM = 6
FULL_GAP_MM = 5
STRESS_STEPS: tuple[tuple[float, str, Colour], ...] = (
    (0.6, "stress < 0.6 mm", GREEN),
    (1.2, "< 1.2", pictures.YELLOW),
    (np.inf, "more", VERMILION),
)
UNMEASURED: Colour = (226, 184, 214)
LIGHT = np.array([-0.35, 0.45, 0.82], np.float32)


def draw_comparison(comparison: Comparison, title: str, names: tuple[str, str]) -> Picture:
    """Both faces with GMDS's points on them, and the gap between their surfaces."""
    first, second = map(_shaded, comparison.grids)
    residual = _gap_picture(first, comparison.gap_map_mm)
    stresses = comparison.embedding.point_stress_mm[0]
    shared = np.isfinite(stresses)
    colours = [next(c for limit, _, c in STRESS_STEPS if s < limit) for s in stresses[shared]]
    _dots(first, comparison.sample.nodes[shared], colours)
    _dots(second, comparison.embedding.images[0][shared], colours)
    panels = [
        pictures.captioned(first, f"{names[0]}: farthest points"),
        pictures.captioned(second, f"{names[1]}: their images"),
        pictures.captioned(residual, "Residual"),
    ]
    legend = [
        *((label, colour) for _, label, colour in STRESS_STEPS),
        (f"{names[1]} {FULL_GAP_MM} mm behind", BLUE),
        (f"{FULL_GAP_MM} mm in front", ORANGE),
        ("not measured", UNMEASURED),
    ]
    row = pictures.captioned(pictures.side_by_side(panels), "", legend)
    return pictures.captioned(row, title)


def draw_faces(grids: Sequence[Grid], title: str) -> Picture:
    """Each face with its landmarks, four to a row."""
    panels = [_shaded(grid) for grid in grids]
    for panel, grid in zip(panels, grids, strict=True):
        nodes = to_nodes(grid.landmarks_mm[list(LANDMARKS.values())])
        _dots(panel, nodes, [GREEN] * len(nodes))
    panels += [np.full_like(panels[0], 255)] * (-len(panels) % min(len(panels), 4))
    rows = [pictures.side_by_side(panels[k : k + 4]) for k in range(0, len(panels), 4)]
    legend = [("landmark", GREEN), ("not measured", UNMEASURED)]
    return pictures.captioned(np.vstack(rows), title, legend)


def _enlarged(image: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
    return np.asarray(cv2.resize(image, None, fx=ZOOM, fy=ZOOM, interpolation=interpolation))


def _shaded(grid: Grid) -> Picture:
    down, across = np.gradient(grid.heights_mm, PITCH_MM)
    lit = (LIGHT[2] - LIGHT[0] * across + LIGHT[1] * down) / np.sqrt(1 + across**2 + down**2)
    skin = (40 + 200 * lit.clip(0, 1))[..., None].repeat(3, axis=2)
    colours = np.where(grid.measured[..., None], skin, 0.75 * np.array(UNMEASURED) + 0.25 * skin)
    return np.asarray(_enlarged(colours.astype(np.uint8), cv2.INTER_CUBIC), np.uint8)


def _gap_picture(face: Picture, gap_mm: Floats) -> Picture:
    scale = np.array([BLUE, PAPER, ORANGE]).T
    colours = np.dstack([np.interp(gap_mm, (-FULL_GAP_MM, 0, FULL_GAP_MM), c) for c in scale])
    colours[np.isnan(gap_mm)] = UNMEASURED
    tint = _enlarged(colours.astype(np.uint8))
    return np.asarray(cv2.addWeighted(tint, 0.75, face, 0.25, 0), np.uint8)


def _dots(picture: Picture, nodes: Floats, colours: Iterable[Colour]) -> None:
    for (row, column), colour in zip(nodes, colours, strict=True):
        centre = round((column + 0.5) * ZOOM), round((row + 0.5) * ZOOM)
        cv2.circle(picture, centre, 5, pictures.INK, -1, cv2.LINE_AA)
        cv2.circle(picture, centre, 4, colour, -1, cv2.LINE_AA)
