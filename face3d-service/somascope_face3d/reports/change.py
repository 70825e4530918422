"""A change as a colour map and as a coloured mesh."""

from collections.abc import Collection

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from somascope_face3d.change.pipeline import Change
from somascope_face3d.reports.pictures import LIGHT, UNMEASURED
from somascope_face3d.schemas.change import RegionChange
from somascope_face3d.surface.geometry import Pose, rasterise
from somascope_shared import pictures
from somascope_shared.arrays import Floats, Indices, Mask, Picture
from somascope_shared.pictures import BLUE, GREEN, INK, ORANGE, PAPER, SKY, VERMILION

UNCHANGED = (228, 228, 228)
RAMP = np.array([BLUE, SKY, UNCHANGED, ORANGE, VERMILION], np.float32)
FULL_SCALES_MM = (1, 2, 4, 6, 8, 10, 20, 30)
PX_PER_MM, HALF_WIDTH_MM, HALF_HEIGHT_MM = 2.1, 100, 112
VIEWS = {"Right side": 50, "Front, in mm from the nose tip": 0, "Left side": -50}
PIVOT_MM = np.array([0, 0, -55], np.float32)
VERTEX = np.dtype([("place", "<f4", 3), ("colour", "u1", 3), ("quality", "<f4")])
TRIANGLE = np.dtype([("size", "u1"), ("corners", "<i4", 3)])


def change_picture(change: Change, whole: RegionChange, drawn: Collection[Mask]) -> bytes:
    """The earlier face from three sides, coloured where it changed, over a scale."""
    skin, colours = change.before, _colours(change)
    for cells in drawn:
        colours[cells & (skin.chart.distance_mm(~cells) < 1.2)] = GREEN
    triangles = _triangles(change.anatomy.face)
    layers = np.dstack([skin.smooth_mm, skin.normals, colours]).reshape(-1, 9)
    panels = [_view(layers, triangles, turn_deg) for turn_deg in VIEWS.values()]
    panels[1] = _with_axes(panels[1])
    row = pictures.side_by_side(list(map(pictures.captioned, panels, VIEWS)))
    legend = [("no change", UNCHANGED), ("not measured", UNMEASURED)]
    legend += [("your outlines", GREEN)] if drawn else []
    picture = np.vstack([row, _scale(row.shape[1], _full_scale_mm(change))])
    return pictures.encode_png(pictures.captioned(picture, _title(whole), legend))


def change_mesh(change: Change, to_scan: Pose, mm_per_unit: float) -> bytes:
    """The later face as a PLY that lies on the earlier file. `quality` is the distance in mm."""
    triangles = _triangles(change.difference.measured)
    used = np.zeros(change.stable.size, bool)
    used[triangles] = True
    vertices, faces = np.empty(used.sum(), VERTEX), np.empty(len(triangles), TRIANGLE)
    vertices["place"] = to_scan.apply(change.after.points_mm.reshape(-1, 3)[used]) / mm_per_unit
    vertices["colour"] = _colours(change).reshape(-1, 3)[used]
    vertices["quality"] = change.difference.distance_mm.ravel()[used]
    faces["size"], faces["corners"] = 3, (np.cumsum(used) - 1)[triangles]
    full_mm = _full_scale_mm(change)
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment blue is -{full_mm} mm and red is +{full_mm} mm",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        "property float quality",
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    return "\n".join(header).encode() + vertices.tobytes() + faces.tobytes()


def _title(whole: RegionChange) -> str:
    limit = f"Limit {whole.limit_mm} mm." if whole.limit_mm else ""
    if not whole.changed:
        return f"{'No sure change' if whole.changed is None else 'No change'}. {limit}"
    volume = "" if whole.volume_ml is None else f", volume {whole.volume_ml:+.1f} ml"
    return f"Peak {whole.peak_mm:+.1f} mm{volume}. {limit}"


def _full_scale_mm(change: Change) -> int:
    peak_mm = np.abs(change.difference.distance_mm[change.detection.changed]).max(initial=0)
    return next((full for full in FULL_SCALES_MM if full >= peak_mm), FULL_SCALES_MM[-1])


def _ramp(shares: Floats) -> Floats:
    return np.stack([np.interp(shares, np.linspace(-1, 1, len(RAMP)), c) for c in RAMP.T], axis=-1)


def _colours(change: Change) -> Floats:
    shown_mm = change.difference.distance_mm * change.detection.extent
    colours = _ramp(shown_mm / _full_scale_mm(change)).astype(np.float32)
    colours[~change.difference.measured | change.detection.covered] = UNMEASURED
    return colours


def _triangles(cells: Mask) -> Indices:
    """Two for each square of these cells, facing outwards."""
    whole, width = np.zeros_like(cells), cells.shape[1]
    whole[:-1, :-1] = cells[:-1, :-1] & cells[1:, :-1] & cells[:-1, 1:] & cells[1:, 1:]
    corners = np.flatnonzero(whole)[:, None] + (0, width, 1, 1, width, width + 1)
    return corners.reshape(-1, 3).astype(np.int32)


def _pixels(places_mm: Floats) -> Floats:
    return np.asarray((places_mm * (1, -1) + (HALF_WIDTH_MM, HALF_HEIGHT_MM)) * PX_PER_MM)


def _view(layers: Floats, triangles: Indices, turn_deg: float) -> Picture:
    """`layers` holds each cell's point, normal and colour."""
    turn = Rotation.from_euler("y", turn_deg, degrees=True).as_matrix().astype(np.float32)
    points = (layers[:, :3] - PIVOT_MM) @ turn.T
    lit = 0.45 + 0.6 * (layers[:, 3:6] @ (LIGHT @ turn)).clip(0, 1)
    shape = round(2 * HALF_HEIGHT_MM * PX_PER_MM), round(2 * HALF_WIDTH_MM * PX_PER_MM)
    values = np.c_[points[:, 2], layers[:, 6:] * lit[:, None]]
    image = rasterise(_pixels(points[:, :2]), values, triangles, shape)
    picture = np.asarray(cv2.convertScaleAbs(image[..., 1:]), np.uint8)
    picture[np.isinf(image[..., 0])] = PAPER
    return picture


def _with_axes(panel: Picture) -> Picture:
    image, font = Image.fromarray(panel), ImageFont.load_default(11)
    draw = ImageDraw.Draw(image)
    for tick in range(-80, 81, 20):
        x, y = _pixels(np.array([tick, tick], float))
        draw.line((x, image.height - 5, x, image.height), INK)
        draw.text((x, image.height - 6), str(tick), INK, font, anchor="md")
        draw.line((22, y, 27, y), INK)
        draw.text((19, y), str(tick), INK, font, anchor="rm")
    return np.asarray(image)


def _scale(width: int, full_mm: int) -> Picture:
    image, font = Image.new("RGB", (width, 70), PAPER), ImageFont.load_default(16)
    left, length = width // 4, width // 2
    bar = _ramp(np.linspace(-1, 1, length))[None].repeat(20, axis=0).astype(np.uint8)
    image.paste(Image.fromarray(bar), (left, 16))
    draw = ImageDraw.Draw(image)
    for share in np.linspace(-1, 1, 5):
        x = left + (share + 1) / 2 * (length - 1)
        draw.line((x, 36, x, 41), INK)
        draw.text((x, 44), f"{share * full_mm:+g} mm" if share else "0", INK, font, anchor="ma")
    draw.text((left - 10, 26), "inwards", INK, font, anchor="rm")
    draw.text((left + length + 10, 26), "outwards", INK, font, anchor="lm")
    return np.asarray(image)
